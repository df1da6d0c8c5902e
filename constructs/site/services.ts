import { type ITerraformDependable, Token } from "cdktf";
import type { Construct } from "constructs";
import { isBuiltIn } from "../../model/backends";
import {
  type Pool,
  deriveDhcpNetwork,
  deriveReservation,
  isMember,
  listDnsEntries,
  listPools,
} from "../../model/services";
import { type Node, type Topology, countWorkers, schedulingFor } from "../../model/topology";
import { constructError } from "../errors";
import type { OkdInstallation } from "../installation";
import type { DnsRecordOptions, IDhcpServer, IDnsZone, ILoadBalancer, ILoadBalancerPool } from "../interfaces";

export interface Services {
  readonly dnsZone: IDnsZone;
  /** It is absent where the nodes have static addresses. */
  readonly dhcpServer?: IDhcpServer;
  readonly loadBalancer: ILoadBalancer;
}

/** Tells a site's services what they must hold. It knows them by their interfaces alone. */
export class ServiceEntries {
  private readonly pools: { readonly wanted: Pool; readonly pool: ILoadBalancerPool }[];
  /** What stands between a name in the cluster's domain and the zone's own domain. */
  private readonly subdomain: string;

  constructor(
    site: Construct,
    private readonly services: Services,
    private readonly topology: Topology,
    private readonly installation: OkdInstallation,
  ) {
    this.subdomain = findSubdomain(site, topology.domain, services.dnsZone);
    for (const { name, ip, ptr } of listDnsEntries({ ...topology, nodes: [] })) this.addRecord(name, { ip, ptr });
    services.dhcpServer?.serveNetwork(deriveDhcpNetwork(topology));

    const isAppsOwn = !isBuiltIn(topology.backends.loadBalancer) && !services.loadBalancer.isManual;
    // Where the site leaves it open, the installation decides whether the control plane is in the ingress pools.
    const { mastersSchedulable, isOnlyForInstall } = schedulingFor(topology.site, countWorkers(topology.workers));
    this.pools = listPools({ ...topology, mastersSchedulable: mastersSchedulable && !isOnlyForInstall }).map(
      (wanted) => {
        const { name, vip: ip, port, balance, check: healthCheck, idleTimeout, onlyFrom } = wanted;
        const allowFrom = onlyFrom === undefined ? undefined : [onlyFrom];
        const pool = services.loadBalancer.addPool(name, { ip, port, balance, healthCheck, idleTimeout, allowFrom });
        // A construct of the app's own is applied before the routers move, so it must keep every node that may run one.
        const isIngressOnly = wanted.isIngressOnly && !isAppsOwn;
        return { wanted: { ...wanted, isIngressOnly }, pool };
      },
    );
  }

  /** The resources of DNS and DHCP. A download must wait for them, since their restart interrupts name resolution. */
  get resolvers(): ITerraformDependable[] {
    const { dnsZone, dhcpServer } = this.services;
    return [...dnsZone.resources, ...(dhcpServer?.resources ?? [])];
  }

  get resources(): ITerraformDependable[] {
    return [...this.resolvers, ...this.services.loadBalancer.resources];
  }

  addNode(node: Node): void {
    const { name, ip, role } = node;
    const present = this.installation.presenceOf(role);
    this.addRecord(name, { ip, ptr: true, present });
    this.services.dhcpServer?.addReservation(name, { ...deriveReservation(this.topology, node), present });
    for (const { wanted, pool } of this.pools) {
      if (isMember(wanted, node)) pool.addServer(name, { ip, present, backup: role === "bootstrap" });
      // Routers that started on the control plane stay there when workers are added later.
      else if (role === "master" && !wanted.isIngressOnly)
        pool.addServer(name, { ip, present: this.installation.installedSchedulable });
    }
  }

  private addRecord(name: string, options: DnsRecordOptions): void {
    this.services.dnsZone.addRecord(name + this.subdomain, options);
  }
}

function findSubdomain(site: Construct, domain: string, zone: IDnsZone): string {
  const [cluster, parent] = [`.${domain}`, `.${zone.domain}`];
  if (cluster.endsWith(parent)) return cluster.slice(0, -parent.length);
  throw constructError(
    site,
    `the zone given as dns serves ${Token.isUnresolved(zone.domain) ? "a token" : zone.domain}, and the cluster's names lie under ${domain}.`,
    "Give a zone of that domain or of one above it, in lower case and without a trailing dot.",
  );
}
