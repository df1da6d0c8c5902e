import type { ITerraformDependable } from "cdktf";
import type { Construct } from "constructs";
import { findOpnsenseServices } from "../../model/backends";
import type { Site } from "../../model/site/schema";
import type { Topology } from "../../model/topology";
import { haproxyPrefix, listPassRules, listVips, ownerMark } from "../../systems/opnsense/site";
import { DhcpSubnet } from "../dhcp";
import { DnsZone } from "../dns";
import { FirewallRule, FirewallRules } from "../firewall";
import { Haproxy } from "../haproxy";
import { Opnsense, type OpnsenseOptions } from "../opnsense";
import { VirtualIp } from "../virtual-ip";

/** The constructs that a site has on OPNsense. The services start empty, and the site fills them like any others. */
export interface OpnsenseParts {
  readonly opnsense?: Opnsense;
  readonly dnsZone?: DnsZone;
  readonly dhcpServer?: DhcpSubnet;
  readonly loadBalancer?: Haproxy;
  readonly virtualIps: readonly VirtualIp[];
  readonly firewallRules?: FirewallRules;
}

type Settings = NonNullable<Site["opnsense"]>;

export function addOpnsenseParts(
  scope: Construct,
  topology: Topology,
  dependsOn: readonly ITerraformDependable[],
): OpnsenseParts {
  const { site, domain } = topology;
  const { dns, dhcp, loadBalancer, any } = findOpnsenseServices(site);
  const settings = site.opnsense;
  if (!settings || !any) return { virtualIps: [] };
  const opnsense = new Opnsense(scope, "opnsense", settings);
  const options = (part: string): OpnsenseOptions => ({
    opnsense,
    owner: ownerMark(domain, part),
    adopt: settings.adopt,
    dependsOn,
  });
  const subnet = { interface: settings.interface, cidr: site.network.cidr };
  const virtualIps = (loadBalancer ? listVips(topology) : []).map(
    ({ part, ip }) => new VirtualIp(scope, part, { ...options(part), interface: settings.interface, ip }),
  );
  const balancer = {
    ...options("haproxy"),
    namePrefix: haproxyPrefix(domain),
    dependsOn: [...dependsOn, ...virtualIps],
  };
  return {
    opnsense,
    virtualIps,
    dnsZone: dns ? new DnsZone(scope, "dns", { ...options("dns"), domain }) : undefined,
    dhcpServer: dhcp && new DhcpSubnet(scope, "dhcp", { ...options("dhcp"), ...subnet, server: dhcp }),
    loadBalancer: loadBalancer ? new Haproxy(scope, "haproxy", balancer) : undefined,
    firewallRules: addFirewallRules(scope, topology, settings, options("firewall")),
  };
}

/** The set exists also without a rule, since it may have to keep one that the site no longer asks for. */
function addFirewallRules(
  scope: Construct,
  topology: Topology,
  settings: Settings,
  options: OpnsenseOptions,
): FirewallRules {
  const { site, domain } = topology;
  const rules = new FirewallRules(scope, "firewall", options);
  // Nodes keep the time servers of their install, and their name servers until a lease or a static address changes.
  const install = `${domain} ${site.network.cidr} attempt ${site.installAttempt}`;
  rules.lasting = { rules: ["dns", "ntp"], install, interface: settings.interface };
  for (const rule of listPassRules(topology)) new FirewallRule(rules, rule.name, { ...rule, rules });
  return rules;
}
