/** The hosts that a site names by URL: Proxmox, OPNsense, its proxy and its mirrors. */
import type { RequestListener } from "node:http";
import { mirrorEntries } from "../../model/images";
import type { Topology } from "../../model/topology";
import type { Network } from "../network";
import { type ProxyLogEntry, forwardProxy } from "../network/forward-proxy";
import { type Internet, registry } from "../network/internet";
import { type Listener, handOver, portOf, serverFor, webListener } from "../network/listeners";
import type { Opnsense } from "../opnsense";
import { type Identity, issueServer } from "../pki";

export type Apis = Readonly<Record<"proxmox" | "opnsense" | "peer", RequestListener>>;

export function proxiesOf({ site }: Topology): URL[] {
  return [site.proxy?.httpProxy, site.proxy?.httpsProxy].flatMap((url) => (url ? new URL(url) : []));
}

export function mirrorsOf(topology: Topology): URL[] {
  return mirrorEntries(topology).flatMap(({ mirrors }) => mirrors.map((mirror) => new URL(`https://${mirror}`)));
}

export class Endpoints {
  readonly proxyLog: ProxyLogEntry[] = [];
  /** Gives the proxies an allow list. */
  allowedHosts?: readonly string[];
  private readonly hosts = new Map<string, Map<number, Listener>>();
  private webPages?: Readonly<Record<"opnsense" | "peer", Listener>>;

  constructor(
    private readonly network: Network,
    private readonly internet: Internet,
    private readonly authority: Identity,
    private readonly apis: Apis,
    opnsense: Opnsense,
  ) {
    network.attach((ip) => (this.hosts.has(ip) ? (port) => this.hosts.get(ip)?.get(port) : undefined));
    // The web page listens on every address of the firewall, VIPs too.
    network.attach((ip) => {
      const holder = opnsense.holderOf(ip);
      const page = this.webPages?.[holder === opnsense ? "opnsense" : "peer"];
      return holder && ((port) => (holder.guiPorts.includes(port) ? page : undefined));
    });
  }

  async setSites(sites: readonly Topology[]): Promise<void> {
    for (const topology of sites) {
      const { proxmox, opnsense } = topology.site;
      for (const api of ["proxmox", "opnsense", "peer"] as const) {
        const endpoint = { proxmox, opnsense, peer: opnsense?.peer }[api]?.endpoint;
        if (endpoint) await this.place(new URL(endpoint), (identity) => this.apiListener(api, identity));
      }
      for (const url of proxiesOf(topology)) {
        await this.place(url, (identity) => forwardProxy(this.internet, this, identity));
      }
      for (const url of mirrorsOf(topology)) await this.place(url, (identity) => webListener(registry, identity));
    }
    if (this.webPages) return;
    const identity = await issueServer(["OPNsense.internal"], this.authority);
    this.webPages = { opnsense: this.apiListener("opnsense", identity), peer: this.apiListener("peer", identity) };
  }

  private apiListener(api: keyof Apis, identity?: Identity): Listener {
    return { accept: handOver(serverFor(this.apis[api], identity)), certificate: identity?.cert };
  }

  private async place(url: URL, create: (identity?: Identity) => Listener): Promise<void> {
    const ip = this.network.register(url.hostname);
    const ports = this.hosts.get(ip) ?? new Map<number, Listener>();
    if (ports.has(portOf(url))) return;
    const identity =
      url.protocol === "https:" ? await issueServer([url.hostname, "127.0.0.1"], this.authority) : undefined;
    this.hosts.set(ip, ports.set(portOf(url), create(identity)));
  }
}
