/** DNS, DHCP and the load balancer of each site: on OPNsense, or on hosts that run on the rendered files. */
import { type ServiceKey, isBuiltIn } from "../../model/backends";
import { contains, toRange } from "../../model/ipv4";
import type { Topology } from "../../model/topology";
import { renderDnsmasqDhcp, renderHaproxy, renderUnbound } from "../../systems/external/instructions";
import { type DhcpOffer, Dnsmasq, Haproxy, Unbound } from "../daemons";
import type { DhcpClient } from "../machines/link";
import type { Network } from "../network";
import { dnsListener } from "../network/dns";
import { INTERNET_ADDRESS, type Internet } from "../network/internet";
import { HANGS_UP, type Host, type Listener, PLAIN_HTTP, type Resolver } from "../network/listeners";
import { NTP_PORT, timeListener } from "../network/time";
import type { Opnsense } from "../opnsense";

export class Services {
  readonly external = { dns: new Unbound(), dhcp: new Dnsmasq(), loadBalancer: new Haproxy() };
  /** Whether the resolvers get answers for names outside the site. */
  outsideDns = true;
  /** Whether the resolvers drop the external DNS server's addresses, as Unbound does with private ones by default. */
  rebindProtection = false;
  /** Domains under which a server upstream answers every name, with the address that it gives. */
  readonly wildcards = new Map<string, string>();
  private sites: readonly Topology[] = [];

  constructor(
    private readonly opnsense: Opnsense,
    private readonly network: Network,
    private readonly internet: Internet,
  ) {
    opnsense.memberHealth = (check) => network.passes("127.0.0.1", check);
    network.attach((ip) => this.resolverAt(ip));
    network.attach((ip) => {
      const holder = opnsense.holderOf(ip);
      return holder && this.balancer(holder.haproxy, ip);
    });
    network.attach((ip) => {
      const held = this.using("loadBalancer").some(({ apiVip, ingressVip }) => ip === apiVip || ip === ingressVip);
      return held ? this.balancer(this.external.loadBalancer, ip) : undefined;
    });
    // The gateway is the site's one time server.
    const gateway: Host = (port) => (port === NTP_PORT ? timeListener() : undefined);
    network.attach((ip) => (this.sites.some(({ site }) => site.network.gateway === ip) ? gateway : undefined));
  }

  async setSites(sites: readonly Topology[]): Promise<void> {
    this.sites = sites;
    const renderers = { dns: renderUnbound, dhcp: renderDnsmasqDhcp, loadBalancer: renderHaproxy };
    for (const service of ["dns", "dhcp", "loadBalancer"] as const) {
      const text = this.using(service).map(renderers[service]).join("");
      await (text ? this.external[service].start(text) : this.external[service].stop());
    }
  }

  offer({ site, backends }: Topology, client: DhcpClient): DhcpOffer | undefined {
    if (!backends.dhcp) return undefined;
    if (isBuiltIn(backends.dhcp)) return this.opnsense.master?.offer(site.opnsense?.interface ?? "", client);
    const network = `${site.network.gateway}/${toRange(site.network.cidr).prefix}`;
    return this.external.dhcp.offer({ ...client, network, device: "eth0" });
  }

  /** The firewall judges what a machine network sends to the firewall itself. Its web page is always let in. */
  permits(from: string, ip: string, port: number): boolean {
    const opnsense = this.opnsense.holderOf(ip);
    const key = this.sites.find(({ site }) => site.opnsense && contains(site.network.cidr, from))?.site.opnsense
      ?.interface;
    if (!key || !opnsense || opnsense.guiPorts.includes(port)) return true;
    if (port === NTP_PORT) return opnsense.permits(key, from, ip, port, "udp");
    // With external DNS, the resolver and the way to it are the operator's.
    if (port === 53 && this.using("dns").some(({ dnsServers }) => dnsServers.includes(ip))) return true;
    return opnsense.permits(key, from, ip, port) && (port !== 53 || opnsense.permits(key, from, ip, port, "udp"));
  }

  /** The lab cannot run what an app's own backend writes to, so the rendered files stand in for that too. */
  private using(service: ServiceKey): Topology[] {
    return this.sites.filter(({ backends }) => backends[service] && !isBuiltIn(backends[service]));
  }

  private balancer(haproxy: Haproxy, ip: string): Host {
    return (port, from): Listener | undefined => {
      const frontend = haproxy.frontends.find(({ binds }) =>
        binds.some((bind) => bind.port === port && [ip, "0.0.0.0"].includes(bind.ip)),
      );
      if (frontend?.mode !== "tcp") return frontend && PLAIN_HTTP;
      const member = haproxy.route(from, ip, port, (check) => this.network.passes(ip, check));
      const listener = member && this.network.open(ip, member.ip, member.port);
      return typeof listener === "object" ? listener : HANGS_UP;
    };
  }

  private resolverAt(ip: string): Host | undefined {
    const clients = this.sites.filter(({ dnsServers }) => dnsServers.includes(ip));
    if (clients.length === 0) return undefined;
    const firewall = this.opnsense.holderOf(ip) ?? this.opnsense.master;
    const daemons = [
      ...new Set(
        clients.flatMap(({ backends }) => (isBuiltIn(backends.dns) ? (firewall?.unbound ?? []) : this.external.dns)),
      ),
    ];
    const isStripped = (name: string): boolean => this.rebindProtection && this.external.dns.resolve(name).length > 0;
    const resolver: Resolver = {
      exists: isStripped,
      reverse: (address) => daemons.flatMap((daemon) => daemon.reverse(address)),
      resolve: (name) => {
        if (isStripped(name)) return [];
        const local = daemons.flatMap((daemon) => daemon.resolve(name));
        return local.length > 0 ? local : this.upstream(name, clients);
      },
    };
    return (port) => (port === 53 && daemons.some(({ running }) => running) ? dnsListener(resolver) : undefined);
  }

  private upstream(name: string, clients: readonly Topology[]): string[] | undefined {
    const own =
      this.network.names.get(name) ?? [...this.wildcards].find(([domain]) => name.endsWith(`.${domain}`))?.[1];
    if (own) return [own];
    const organisation = ({ site }: Topology): string => `.${site.baseDomain.split(".").slice(-2).join(".")}`;
    // A longer name lies under a cluster's own, which may be one that the lab has not been told of yet.
    const isHostLike =
      name.split(".").length <= 3 ||
      clients.some(({ site }) => site.network.ntpServers.includes(name)) ||
      name.endsWith(".ntp.org");
    const isPublic =
      isHostLike && /\.(com|org|net|io)$/.test(name) && !this.sites.some((site) => name.endsWith(organisation(site)));
    if (!isPublic && !this.internet.knows(name)) return [];
    if (!this.outsideDns) return undefined;
    return clients.every(({ site }) => site.proxy) ? [] : [INTERNET_ADDRESS];
  }
}
