/** This module derives what DNS, DHCP and the load balancer must hold for a site, whoever runs them. */
import { isBuiltIn } from "./backends";
import { type Firmware, type Node, type Role, type Topology, needsChainloading } from "./topology";

/** DHCP hands this one iPXE script to every node. */
export const DISPATCHER = "boot.ipxe";

export interface DnsEntry {
  /** The name is relative to the cluster's domain. */
  readonly name: string;
  readonly ip: string;
  readonly ptr: boolean;
  readonly node?: Node;
}

export interface Pool {
  readonly name: "api" | "machine-config" | "http" | "https";
  readonly vip: string;
  readonly port: number;
  readonly balance: "roundrobin" | "source";
  readonly check: { readonly path: string; readonly tls: boolean; readonly port?: number };
  readonly idleTimeout: string;
  /** If this is set, only this network may connect. It is the machine network. */
  readonly onlyFrom?: string;
  readonly roles: readonly Role[];
  /** If this is true, only the nodes of the pools with `ingress` are members. */
  readonly isIngressOnly: boolean;
  readonly members: readonly Node[];
}

export interface DhcpNetwork {
  readonly cidr: string;
  readonly gateway: string;
  readonly dnsServers: readonly string[];
  /** Every node gets the iPXE script at this URL. */
  readonly bootUrl: string;
  readonly tftpServer?: string;
}

export interface Reservation {
  readonly ip: string;
  readonly mac: string;
  /** A node that must first fetch iPXE by TFTP has its firmware here. */
  readonly chainload?: Firmware;
}

/** A failing member leaves its pool within 15 s, inside the 30 s that OKD allows. */
export const HEALTH_CHECK = { intervalSeconds: 5, fall: 3, rise: 2 } as const;

export function listDnsEntries({ backends, apiVip, ingressVip, nodes }: Topology): DnsEntry[] {
  return [
    // Unbound on OPNsense keeps one PTR per address, and someone else's load balancer has a name of its own.
    { name: "api", ip: apiVip, ptr: isBuiltIn(backends.loadBalancer) },
    { name: "api-int", ip: apiVip, ptr: false },
    { name: "*.apps", ip: ingressVip, ptr: false },
    ...nodes.map((node) => ({ name: node.name, ip: node.ip, ptr: true, node })),
  ];
}

export function isMember({ roles, isIngressOnly }: Pick<Pool, "roles" | "isIngressOnly">, node: Node): boolean {
  return roles.includes(node.role) && (node.ingress || !isIngressOnly);
}

export function hasIngressPool({ site }: Topology): boolean {
  return Object.values(site.pools ?? {}).some(({ ingress }) => ingress);
}

export function listPools(topology: Topology): Pool[] {
  const { site, apiVip, ingressVip, nodes, mastersSchedulable } = topology;
  const servedBy = (roles: Role[], isIngressOnly = false): Pick<Pool, "roles" | "isIngressOnly" | "members"> => ({
    roles,
    isIngressOnly,
    members: nodes.filter((node) => isMember({ roles, isIngressOnly }, node)),
  });
  const control = { vip: apiVip, balance: "roundrobin", ...servedBy(["bootstrap", "master"]) } as const;
  const ingress = {
    vip: ingressVip,
    balance: "source",
    check: { path: "/healthz/ready", tls: false, port: 1936 },
    idleTimeout: "1h",
    ...servedBy(mastersSchedulable ? ["master", "worker"] : ["worker"], hasIngressPool(topology)),
  } as const;
  return [
    // The kubelet itself ends an idle `oc exec` after four hours.
    { ...control, name: "api", port: 6443, check: { path: "/readyz", tls: true }, idleTimeout: "4h" },
    // This port hands out node credentials to whoever asks.
    {
      ...control,
      name: "machine-config",
      port: 22623,
      check: { path: "/healthz", tls: true },
      idleTimeout: "5m",
      onlyFrom: site.network.cidr,
    },
    { ...ingress, name: "https", port: 443 },
    { ...ingress, name: "http", port: 80 },
  ];
}

export function deriveDhcpNetwork({ site, dnsServers, bootUrl, tftpServer }: Topology): DhcpNetwork {
  const { cidr, gateway } = site.network;
  return { cidr, gateway, dnsServers, bootUrl: `${bootUrl}/${DISPATCHER}`, tftpServer };
}

export function deriveReservation({ tftpServer }: Topology, node: Node): Reservation {
  return { ip: node.ip, mac: node.mac, chainload: tftpServer && needsChainloading(node) ? node.firmware : undefined };
}
