import type { Site } from "../site/schema";
import { parseSshTarget } from "../ssh-target";

export interface Server {
  readonly path: string;
  /** A name or an address. */
  readonly host: string;
  /** Whether the cluster itself connects to it. */
  readonly forPods: boolean;
}

/** The hosts that a site names and that exist before it does. */
export function listServers({ proxmox, opnsense, bootHost, network, proxy, imageDigestSources }: Site): Server[] {
  const hostOf = (url: string | undefined): string | undefined => url && new URL(url).hostname;
  const listed = (forPods: boolean, hosts: Record<string, readonly string[] | string | undefined>): Server[] =>
    Object.entries(hosts).flatMap(([path, each]) => [each ?? []].flat().map((host) => ({ path, host, forPods })));
  return [
    ...listed(false, {
      "proxmox.endpoint": hostOf(proxmox?.endpoint),
      "opnsense.endpoint": hostOf(opnsense?.endpoint),
      "bootHost.url": hostOf(bootHost.url),
      "bootHost.ssh": bootHost.ssh && parseSshTarget(bootHost.ssh).host,
      "bootHost.tftpServer": bootHost.tftpServer,
    }),
    ...listed(true, {
      "network.dnsServers": network.dnsServers,
      "network.ntpServers": network.ntpServers,
      "proxy.httpProxy": hostOf(proxy?.httpProxy),
      "proxy.httpsProxy": hostOf(proxy?.httpsProxy),
      imageDigestSources: imageDigestSources.flatMap(({ mirrors }) =>
        mirrors.map((each) => each.replace(/[:/].*/, "")),
      ),
    }),
  ];
}
