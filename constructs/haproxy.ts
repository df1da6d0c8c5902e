import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import type { haproxy } from "../systems/opnsense/attributes";
import { constructError } from "./errors";
import { ExternalLoadBalancer } from "./external";
import type {
  BalancingOptions,
  HaproxyServerOptions,
  ILoadBalancer,
  ILoadBalancerPool,
  LoadBalancerPoolOptions,
} from "./interfaces";
import { TfHaproxy } from "./l1/okdsite";
import { type Ordered, addResource } from "./l1/resource";
import { OpnsenseObjects, type OpnsenseOptions } from "./opnsense";
import { Entries, checkProps } from "./props";
import type { VirtualIp } from "./virtual-ip";

type Backend = typeof haproxy.attributes.backends.type.of.attributes;

/** The firewall of a `Haproxy`, and how its objects are named there. */
export interface HaproxyProps extends OpnsenseOptions {
  /** Starts the name of every object on the firewall, where all share one list. @default "" */
  readonly namePrefix?: string;
}

/** Frontends and backends of the os-haproxy plugin that change together, with one reload. */
export class Haproxy extends OpnsenseObjects implements ILoadBalancer {
  /** Refers to a load balancer that someone else runs. No deploy writes to it. */
  static fromExisting(scope: Construct, id: string): ExternalLoadBalancer {
    return new ExternalLoadBalancer(scope, id);
  }

  /** @internal */
  readonly backends = new Entries<() => Config<Backend>>();
  /** @internal */
  readonly frontends = new Entries<Config<typeof haproxy.attributes.frontends.type.of.attributes>>();
  protected readonly resource: TfHaproxy;

  /** Declares the set, with no frontend or backend yet. */
  constructor(scope: Construct, id: string, props: HaproxyProps = {}) {
    super(scope, id, props, "haproxy");
    checkProps(this, { namePrefix: ["name", props.namePrefix] });
    const backends = (): Record<string, Config<Backend>> =>
      Object.fromEntries(Object.entries(this.backends.toRecord()).map(([name, values]) => [name, values()]));
    this.resource = addResource(
      this,
      TfHaproxy,
      () => ({
        ...this.owned,
        name_prefix: props.namePrefix,
        backends: backends(),
        frontends: this.frontends.toRecord(),
      }),
      { dependsOn: props.dependsOn },
    );
    this.node.defaultChild = this.resource;
  }

  /** Adds a backend and its frontend. The firewall must have the address, for instance as a `VirtualIp`. */
  addPool(name: string, { ip, allowFrom, ...balancing }: LoadBalancerPoolOptions): HaproxyBackend {
    const backend = new HaproxyBackend(this, name, { ...balancing, haproxy: this });
    new HaproxyFrontend(backend, "frontend", { backend, bind: ip, allowFrom });
    return backend;
  }

  /** Applies the load balancer only after these. */
  addDependency(...dependencies: ITerraformDependable[]): void {
    this.resource.addDependency(...dependencies);
  }
}

/** A pool of servers, and the set that it joins. */
export interface HaproxyBackendProps extends OpnsenseOptions, BalancingOptions {
  /** The set that the backend joins; its OPNsense options then apply. @default - a set of its own */
  readonly haproxy?: Haproxy;
  /** Names the backend in plans and on the firewall. @default - the construct's id */
  readonly name?: string;
  /** The members by name. Each is an address, or its details. */
  readonly servers?: Readonly<Record<string, string | HaproxyServerOptions>>;
}

/** A pool of health-checked servers in TCP mode, without stickiness. */
export class HaproxyBackend extends Construct implements ILoadBalancerPool, ITerraformDependable {
  /** The set that writes the backend. */
  readonly haproxy: Haproxy;
  /** The backend's name in its set. */
  readonly name: string;
  /** The port of each server that names no other. */
  readonly port: number;
  /** How long a silent connection lives. Its frontends use the same time. */
  readonly idleTimeout: string;
  private readonly servers = new Entries<Config<Backend["servers"]["type"]["of"]["attributes"]>>();

  /** Adds the backend to its set, or makes a set for it. */
  constructor(scope: Construct, id: string, props: HaproxyBackendProps) {
    super(scope, id);
    const { name = id, port, balance = "roundrobin", healthCheck = {}, idleTimeout = "1h" } = props;
    checkProps(this, {
      name: ["name", name],
      port: ["port", port],
      balance: ["balance", balance],
      idleTimeout: ["duration", idleTimeout],
      "healthCheck.path": ["urlPath", healthCheck.path],
      "healthCheck.port": ["port", healthCheck.port],
    });
    this.haproxy = props.haproxy ?? new Haproxy(this, "Default", props);
    if (!props.haproxy) this.node.defaultChild = this.haproxy.node.defaultChild;
    this.haproxy.addDependency(...(props.dependsOn ?? []));
    this.name = name;
    this.port = port;
    this.idleTimeout = idleTimeout;
    const check = { path: healthCheck.path, tls: healthCheck.tls ?? false, port: healthCheck.port };
    this.haproxy.backends.add(this, name, () => ({
      balance,
      idle_timeout: idleTimeout,
      check,
      servers: this.servers.toRecord(),
    }));
    for (const [server, given] of Object.entries(props.servers ?? {}))
      this.addServer(server, typeof given === "string" ? { ip: given } : given);
  }

  /** Adds a member. */
  addServer(name: string, { ip, port = this.port, backup, present }: HaproxyServerOptions): void {
    checkProps(this, {
      "a server's name": ["name", name],
      [`the ip of ${name}`]: ["address", ip],
      [`the port of ${name}`]: ["port", port],
    });
    this.servers.add(this, name, { ip, port, backup: backup || undefined, present });
  }

  /** Lets other resources name this construct in `dependsOn`. */
  get fqn(): string {
    return this.haproxy.fqn;
  }
}

/** Where a `HaproxyFrontend` listens, and for whom. */
export interface HaproxyFrontendProps extends Ordered {
  /** The pool that gets the connections. */
  readonly backend: HaproxyBackend;
  /** Where to listen: a virtual IP, which is then applied first, or an address that the firewall has. */
  readonly bind: VirtualIp | string;
  /** The port to listen on. @default - the backend's port */
  readonly port?: number;
  /** Names the frontend in plans and on the firewall. @default - the backend's name */
  readonly name?: string;
  /** Networks that may connect. @default - all */
  readonly allowFrom?: readonly string[];
}

/** A TCP listener that passes connections, TLS included, on to a backend. */
export class HaproxyFrontend extends Construct implements ITerraformDependable {
  private readonly haproxy: Haproxy;

  /** Adds the frontend to the set of its backend. */
  constructor(scope: Construct, id: string, props: HaproxyFrontendProps) {
    super(scope, id);
    const { backend, bind, port = backend.port, name = backend.name, allowFrom } = props;
    const ip = typeof bind === "string" ? bind : bind.ip;
    checkProps(this, {
      name: ["name", name],
      bind: ["address", ip],
      port: ["port", port],
      allowFrom: ["cidr", allowFrom],
    });
    if (allowFrom?.length === 0)
      throw constructError(this, "allowFrom is empty, so nobody could connect.", "List a network, or leave it out.");
    this.haproxy = backend.haproxy;
    this.haproxy.addDependency(...(props.dependsOn ?? []), ...(typeof bind === "string" ? [] : [bind]));
    this.haproxy.frontends.add(this, name, {
      ip,
      port,
      backend: backend.name,
      idle_timeout: backend.idleTimeout,
      allow_from: allowFrom,
    });
  }

  /** Lets other resources name this construct in `dependsOn`. */
  get fqn(): string {
    return this.haproxy.fqn;
  }
}
