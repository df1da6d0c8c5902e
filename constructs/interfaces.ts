/** What a site asks of its DNS, its DHCP and its load balancer, whoever runs them. */
import type { ITerraformDependable } from "cdktf";
import type { Presence } from "./l1/resource";

/** What a site needs to know of each of its services. */
export interface IService {
  /** The resources that write the entries so far. No node starts before they are applied. */
  readonly resources: readonly ITerraformDependable[];
  /**
   * Whether a person makes the entries. A deploy then looks for them before it writes anything.
   * @default false
   */
  readonly isManual?: boolean;
}

/** One A record, without its name. */
export interface DnsRecordOptions {
  /** The address that the name resolves to. */
  readonly ip: string;
  /**
   * Whether the address resolves back to this name. Only one name per address can.
   * @default - true, except for a wildcard
   */
  readonly ptr?: boolean;
  /**
   * How long a resolver may keep the answer.
   * @default - the server's own, which is one hour for Unbound
   */
  readonly ttlSeconds?: number;
  /**
   * Whether the record exists. Bootstrap's record goes away when bootstrap is done.
   * @default true
   */
  readonly present?: Presence;
}

/** Serves the names under one domain. */
export interface IDnsZone extends IService {
  /** The domain that the records' names are relative to. For a site, it is the cluster's domain or one above it. */
  readonly domain: string;
  /** Adds an A record. The name is relative to the zone, such as `api` or `*.apps`. */
  addRecord(name: string, options: DnsRecordOptions): void;
}

/** What a DHCP server tells the machines that have a reservation. */
export interface DhcpNetworkOptions {
  /** The network, such as `192.168.50.0/24`. */
  readonly cidr: string;
  /**
   * The machines' router.
   * @default - what the server tells everyone
   */
  readonly gateway?: string;
  /**
   * The machines' resolvers.
   * @default - what the server tells everyone
   */
  readonly dnsServers?: readonly string[];
  /**
   * The iPXE script for these machines. Other DHCP clients never see it.
   * @default - no network boot
   */
  readonly bootUrl?: string;
  /** The server that offers ipxe.efi and undionly.kpxe to machines with `chainload`. */
  readonly tftpServer?: string;
}

/** One reservation, without its name. */
export interface DhcpReservationOptions {
  /** The address that the machine gets. */
  readonly ip: string;
  /** The MAC address of the machine's network port. */
  readonly mac: string;
  /**
   * The firmware of a machine that must first fetch iPXE by TFTP.
   * @default - its network port runs iPXE
   */
  readonly chainload?: "bios" | "uefi";
  /**
   * Whether the reservation exists.
   * @default true
   */
  readonly present?: Presence;
}

/** Hands out addresses and the boot URL. */
export interface IDhcpServer extends IService {
  /** Sets what the reserved machines are told. A site calls it once, before it adds a reservation. */
  serveNetwork(options: DhcpNetworkOptions): void;
  /** Reserves an address for a MAC. */
  addReservation(name: string, options: DhcpReservationOptions): void;
}

/** How a load balancer tells whether a server is healthy. */
export interface HaproxyHealthCheck {
  /**
   * Asks for this path with GET.
   * @default - only connects
   */
  readonly path?: string;
  /**
   * Speaks TLS, without verifying the certificate.
   * @default false
   */
  readonly tls?: boolean;
  /**
   * The port that is checked.
   * @default - the server's port
   */
  readonly port?: number;
}

/** One member of a pool, without its name. */
export interface HaproxyServerOptions {
  /** An address, never a name: HAProxy does not start while a name fails to resolve. */
  readonly ip: string;
  /**
   * The port that the server listens on.
   * @default - the pool's port
   */
  readonly port?: number;
  /**
   * Gets traffic only while no other server is healthy.
   * @default false
   */
  readonly backup?: boolean;
  /**
   * Whether the server is in the pool.
   * @default true
   */
  readonly present?: Presence;
}

/** How a pool shares connections among its servers. */
export interface BalancingOptions {
  /** The servers' port. */
  readonly port: number;
  /**
   * How a new connection picks its server.
   * @default "roundrobin"
   */
  readonly balance?: "roundrobin" | "source" | "leastconn";
  /**
   * The check that takes a failing server out.
   * @default - a plain connect check
   */
  readonly healthCheck?: HaproxyHealthCheck;
  /**
   * How long a silent connection lives, such as `4h`.
   * @default "1h"
   */
  readonly idleTimeout?: string;
}

/** A TCP listener and its pool, which share one port number. */
export interface LoadBalancerPoolOptions extends BalancingOptions {
  /** The address to listen on. */
  readonly ip: string;
  /**
   * The networks that may connect.
   * @default - all
   */
  readonly allowFrom?: readonly string[];
}

/** The servers behind one listener. */
export interface ILoadBalancerPool {
  /** Adds a member. */
  addServer(name: string, options: HaproxyServerOptions): void;
}

/** Passes TCP connections on to pools of servers, TLS included. */
export interface ILoadBalancer extends IService {
  /** Adds a listener with an empty pool. */
  addPool(name: string, options: LoadBalancerPoolOptions): ILoadBalancerPool;
}

/** A cluster to build on: an `OkdSite`, an `OkdInstallation`, or what `OkdSite.fromKubeconfig` returns. */
export interface ICluster {
  /** For `dependsOn`: the cluster can be used. */
  readonly ready: ITerraformDependable;
  /** An admin's kubeconfig, as a sensitive token. */
  readonly kubeconfig: string;
}
