/**
 * This module says what a site puts on OPNsense, and under which names. The constructs and the live checks both use it.
 */
import { findOpnsenseServices } from "../../model/backends";
import { listPools } from "../../model/services";
import type { Topology } from "../../model/topology";
import type { SyncedService } from "./sync";

export interface PassRule {
  readonly name: string;
  readonly interface: string;
  readonly protocol: "TCP" | "UDP" | "TCP/UDP";
  readonly source: string;
  readonly destination: string;
  readonly port: number;
}

/** This owner marks the objects of one part of a site, such as its `dns`. */
export const ownerMark = (domain: string, part: string): string => `${domain}/${part}`;

export const haproxyPrefix = (domain: string): string => `${domain}-`;

export function listVips({ apiVip, ingressVip }: Topology): { part: string; ip: string }[] {
  return [{ part: "api-vip", ip: apiVip }, ...(ingressVip === apiVip ? [] : [{ part: "ingress-vip", ip: ingressVip }])];
}

/** Lists every part of OPNsense that the site writes to. */
export function listServices(topology: Topology): SyncedService[] {
  const { dns, dhcp, loadBalancer } = findOpnsenseServices(topology.site);
  return [
    ...(dns ? (["unbound"] as const) : []),
    ...(dhcp ? [dhcp] : []),
    ...(loadBalancer ? (["haproxy", "vip"] as const) : []),
    ...(listPassRules(topology).length > 0 ? (["filter"] as const) : []),
  ];
}

/** These rules open what the site puts on the firewall itself. Access to the Internet is the operator's policy. */
export function listPassRules(topology: Topology): PassRule[] {
  const { network, opnsense } = topology.site;
  const { dns, loadBalancer } = findOpnsenseServices(topology.site);
  if (!opnsense) return [];
  const machines = { interface: opnsense.interface, source: network.cidr };
  const toPools = (loadBalancer ? listPools(topology) : []).flatMap((pool) => {
    const target = { protocol: "TCP", destination: pool.vip, port: pool.port } as const;
    const clients = pool.onlyFrom ? [] : opnsense.clients;
    return [
      { name: pool.name, ...machines, ...target },
      ...clients.map(({ interface: from, cidr }) => ({
        name: `${pool.name}-from-${from}-${cidr}`,
        interface: from,
        source: cidr,
        ...target,
      })),
    ];
  });
  const toGateway = { ...machines, destination: network.gateway };
  return [
    ...toPools,
    ...(dns && topology.dnsServers.includes(network.gateway)
      ? [{ name: "dns", ...toGateway, protocol: "TCP/UDP", port: 53 } as const]
      : []),
    ...(network.ntpServers.includes(network.gateway)
      ? [{ name: "ntp", ...toGateway, protocol: "UDP", port: 123 } as const]
      : []),
  ];
}
