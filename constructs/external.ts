/** Things that exist already, and that no deploy writes to. */
import { Fn, type ITerraformDependable, Token } from "cdktf";
import { Construct } from "constructs";
import { constructError } from "./errors";
import type {
  DhcpNetworkOptions,
  DhcpReservationOptions,
  DnsRecordOptions,
  HaproxyServerOptions,
  ICluster,
  IDhcpServer,
  IDnsZone,
  ILoadBalancer,
  ILoadBalancerPool,
  IService,
  LoadBalancerPoolOptions,
} from "./interfaces";
import { addResource } from "./l1/resource";
import { keepSealed, unsealed } from "./l1/sealed";
import { TfData } from "./l1/terraform-data";
import { checkProps } from "./props";

/** A service that a person runs. It has no resource, and only lists the entries that the person must make. */
export abstract class ExternalService extends Construct implements IService {
  /** It is always empty. */
  readonly resources: readonly ITerraformDependable[] = [];
  /** It is always true. */
  readonly isManual: boolean = true;
}

/** A zone on someone else's DNS server. It is what `dns: external` makes. */
export class ExternalDnsZone extends ExternalService implements IDnsZone {
  /** The records that the server must hold, by name. */
  readonly records: Map<string, DnsRecordOptions> = new Map();

  /** Refers to the zone of a domain. */
  constructor(
    scope: Construct,
    id: string,
    /** The domain that the records' names are relative to. */
    readonly domain: string,
  ) {
    super(scope, id);
    checkProps(this, { domain: ["domain", domain] });
  }

  /** Lists an A record. */
  addRecord(name: string, options: DnsRecordOptions): void {
    this.records.set(name, options);
  }
}

/** Someone else's DHCP server. It is what `dhcp: external` makes. */
export class ExternalDhcpServer extends ExternalService implements IDhcpServer {
  /** What the server must tell the reserved machines. */
  network?: DhcpNetworkOptions;
  /** The reservations that the server must hold, by name. */
  readonly reservations: Map<string, DhcpReservationOptions> = new Map();

  /** Sets `network`. */
  serveNetwork(options: DhcpNetworkOptions): void {
    this.network = options;
  }

  /** Lists a reservation. */
  addReservation(name: string, options: DhcpReservationOptions): void {
    this.reservations.set(name, options);
  }
}

/** A pool that someone else's load balancer must hold. */
export interface ExternalPool extends LoadBalancerPoolOptions {
  /** Its members by name. */
  readonly servers: ReadonlyMap<string, HaproxyServerOptions>;
}

/** Someone else's load balancer. It is what `loadBalancer: external` makes. */
export class ExternalLoadBalancer extends ExternalService implements ILoadBalancer {
  /** The pools that it must hold, by name. */
  readonly pools: Map<string, ExternalPool> = new Map();

  /** Lists a listener and its pool. */
  addPool(name: string, options: LoadBalancerPoolOptions): ILoadBalancerPool {
    const servers = new Map<string, HaproxyServerOptions>();
    this.pools.set(name, { ...options, servers });
    return { addServer: (server, details) => void servers.set(server, details) };
  }
}

/** A cluster that another project has installed. */
export class ExternalCluster extends Construct implements ICluster {
  readonly ready: ITerraformDependable;
  readonly kubeconfig: string;

  constructor(scope: Construct, id: string, kubeconfig: string) {
    super(scope, id);
    if (!Token.isUnresolved(kubeconfig)) {
      throw constructError(
        this,
        "kubeconfig is plain text, which would put a secret into the synthesized output.",
        'Give a token, such as Fn.file("/path/to/kubeconfig") or a sensitive TerraformVariable.',
      );
    }
    // The token may be the sealed output of the other project.
    this.kubeconfig = unsealed(Token.asString(Fn.sensitive(keepSealed(kubeconfig))));
    this.ready = addResource(this, TfData, {});
  }
}
