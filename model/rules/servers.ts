import type { Site } from "../site/schema";
import { parseSshTarget } from "../ssh-target";

export interface Server {
  readonly path: string;
  /** The host is a name or an address. */
  readonly host: string;
  /** The flag is true if the cluster itself connects to the server. */
  readonly forPods: boolean;
}

/** Lists the servers that a site names but does not create. */
export function listServers({ proxmox, opnsense, bootHost, network, proxy, imageDigestSources }: Site): Server[] {
  const parseHost = (url: string | undefined): string | undefined => url && new URL(url).hostname;
  const listed = (forPods: boolean, hosts: Record<string, readonly string[] | string | undefined>): Server[] =>
    Object.entries(hosts).flatMap(([path, each]) => [each ?? []].flat().map((host) => ({ path, host, forPods })));
  return [
    ...listed(false, {
      "proxmox.endpoint": parseHost(proxmox?.endpoint),
      "opnsense.endpoint": parseHost(opnsense?.endpoint),
      "opnsense.peer.endpoint": parseHost(opnsense?.peer?.endpoint),
      "bootHost.url": parseHost(bootHost.url),
      "bootHost.ssh": bootHost.ssh && parseSshTarget(bootHost.ssh).host,
      "bootHost.tftpServer": bootHost.tftpServer,
    }),
    ...listed(true, {
      "network.dnsServers": network.dnsServers,
      "network.ntpServers": network.ntpServers,
      "proxy.httpProxy": parseHost(proxy?.httpProxy),
      "proxy.httpsProxy": parseHost(proxy?.httpsProxy),
      imageDigestSources: imageDigestSources.flatMap(({ mirrors }) =>
        mirrors.map((each) => each.replace(/[:/].*/, "")),
      ),
    }),
  ];
}
