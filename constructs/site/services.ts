import type { ITerraformDependable } from "cdktf";
import type { Construct } from "constructs";
import { DISPATCHER } from "../../model/render/boot";
import { type Pool, dnsEntriesOf, passRulesOf, poolsOf } from "../../model/services";
import { type Node, type Topology, needsChainloading, schedulingFor, usesOpnsense } from "../../model/topology";
import { DhcpSubnet } from "../dhcp";
import { DnsZone } from "../dns";
import { FirewallRule, FirewallRules } from "../firewall";
import { Haproxy, HaproxyBackend, HaproxyFrontend } from "../haproxy";
import type { OkdInstallation } from "../installation";
import { Opnsense, type OpnsenseOptions } from "../opnsense";
import { VirtualIp } from "../virtual-ip";

/** The part of a site that lives on OPNsense. */
export class SiteServices {
  readonly dns?: DnsZone;
  readonly dhcp?: DhcpSubnet;
  readonly haproxy?: Haproxy;
  readonly firewall?: FirewallRules;
  private readonly backends: { pool: Pool; backend: HaproxyBackend }[] = [];

  constructor(
    scope: Construct,
    private readonly topology: Topology,
    private readonly installation: OkdInstallation,
    dependsOn: readonly ITerraformDependable[],
  ) {
    const { site, domain } = topology;
    if (!site.opnsense || !usesOpnsense(site)) return;
    const opnsense = new Opnsense(scope, "opnsense", site.opnsense);
    const options = (part: string): OpnsenseOptions => ({
      opnsense,
      owner: `${domain}/${part}`,
      adopt: site.opnsense?.adopt,
      dependsOn,
    });

    if (site.dns === "opnsense") {
      this.dns = new DnsZone(scope, "dns", { ...options("dns"), domain });
      for (const { name, ip, ptr } of dnsEntriesOf({ ...topology, nodes: [] })) this.dns.addRecord(name, { ip, ptr });
    }
    if (site.dhcp === "dnsmasq" || site.dhcp === "kea") {
      this.dhcp = new DhcpSubnet(scope, "dhcp", {
        ...options("dhcp"),
        server: site.dhcp,
        interface: site.opnsense.interface,
        cidr: site.network.cidr,
        gateway: site.network.gateway,
        dnsServers: topology.dnsServers,
        bootUrl: `${topology.bootUrl}/${DISPATCHER}`,
        tftpServer: topology.tftpServer,
      });
    }
    if (site.loadBalancer === "opnsense") this.haproxy = this.balance(scope, site.opnsense.interface, options);
    const rules = passRulesOf(topology);
    if (rules.length > 0) {
      this.firewall = new FirewallRules(scope, "firewall", options("firewall"));
      // Nodes keep the time servers of their install, and their name servers until a lease or a static address changes.
      const install = `${domain} ${site.network.cidr} attempt ${site.installAttempt}`;
      this.firewall.lasting = { rules: ["dns", "ntp"], install, interface: site.opnsense.interface };
      for (const rule of rules) new FirewallRule(this.firewall, rule.name, { ...rule, rules: this.firewall });
    }
  }

  get all(): ITerraformDependable[] {
    return [this.dns, this.dhcp, this.haproxy, this.firewall].filter((service) => service !== undefined);
  }

  /** What a download must wait for: a restart of Unbound or Dnsmasq interrupts DNS, and a pass rule opens it. */
  get resolvers(): ITerraformDependable[] {
    return [this.dns, this.dhcp, this.firewall].filter((service) => service !== undefined);
  }

  addNode(node: Node): void {
    const { name, ip, mac, role } = node;
    const present = this.installation.presenceOf(role);
    this.dns?.addRecord(name, { ip, present });
    this.dhcp?.addReservation(name, {
      ip,
      mac,
      present,
      chainload: this.topology.tftpServer && needsChainloading(node) ? node.firmware : undefined,
    });
    for (const { pool, backend } of this.backends) {
      if (pool.roles.includes(role)) backend.addServer(name, { ip, present, backup: role === "bootstrap" });
      // Routers that started on the control plane stay there when workers are added later.
      else if (role === "master") backend.addServer(name, { ip, present: this.installation.installedSchedulable });
    }
  }

  private balance(scope: Construct, onInterface: string, options: (part: string) => OpnsenseOptions): Haproxy {
    const { site, domain, apiVip, ingressVip, workers } = this.topology;
    const vip = (id: string, ip: string): VirtualIp =>
      new VirtualIp(scope, id, { ...options(id), interface: onInterface, ip });
    const api = vip("api-vip", apiVip);
    const ingress = ingressVip === apiVip ? api : vip("ingress-vip", ingressVip);
    const haproxy = new Haproxy(scope, "haproxy", { ...options("haproxy"), namePrefix: `${domain}-` });
    const { mastersSchedulable, isOnlyForInstall } = schedulingFor(site, workers.length);
    // Where the site leaves it open, the installation decides whether the control plane is in the ingress pools.
    for (const pool of poolsOf({ ...this.topology, mastersSchedulable: mastersSchedulable && !isOnlyForInstall })) {
      const { name, port, balance, check, idleTimeout, onlyFrom } = pool;
      const backend = new HaproxyBackend(haproxy, name, { haproxy, port, balance, healthCheck: check, idleTimeout });
      new HaproxyFrontend(backend, "frontend", {
        backend,
        bind: pool.vip === apiVip ? api : ingress,
        allowFrom: onlyFrom ? [onlyFrom] : undefined,
      });
      this.backends.push({ pool, backend });
    }
    return haproxy;
  }
}
