import type { State } from "../model/attributes";
import { SiteError } from "../model/errors";
import type { providerAttributes } from "../model/provider";
import type { Site } from "../model/site/schema";
import { type Topology, deriveTopology } from "../model/topology";
import type { Egress } from "../net/egress";
import { loadEgress } from "../project/egress";
import type { egressAttributes } from "../systems/boot-host/attributes";
import { KubernetesClient } from "../systems/okd/live/client/client";
import { requireAccess } from "../systems/opnsense/live/client/access";
import { OpnsenseClient } from "../systems/opnsense/live/client/client";
import type { Pair } from "../systems/opnsense/live/client/pair";
import { ProxmoxClient, type VmSummary } from "../systems/proxmox/live/client";
import { requireBpgTrust } from "../systems/proxmox/live/client/bpg-trust";
import { type Context, type Planned, UNKNOWN, isKnown } from "./protocol/types";

type Settings = State<typeof providerAttributes>;
type Entry<K extends keyof Settings> = NonNullable<Settings[K]> extends Record<string, infer E> ? E : never;

export type ClusterSettings = Entry<"clusters">;
export type SiteContext = Context<Session>;

/** A session holds the provider's configuration and the clients made from it. It lives as long as its process. */
export class Session {
  readonly projectDir: string;
  private readonly made = new Map<string, unknown>();

  constructor(
    private readonly config: Planned<Settings>,
    readonly engineVersion?: string,
  ) {
    this.projectDir = typeof config.project_dir === "string" ? config.project_dir : process.cwd();
  }

  /** Fails once for each firewall that cannot be used, where otherwise each of its resources would. */
  async checkFirewalls(): Promise<void> {
    for (const key of Object.keys(this.section("opnsense"))) {
      const client = this.opnsense(key);
      if (!client) continue;
      await requireAccess(client, (this.section("opnsense")[key] as Entry<"opnsense">).services);
    }
  }

  /** Fails before any write where bpg/proxmox would fail at the first VM. */
  async checkProxmoxTrust(): Promise<void> {
    for (const key of Object.keys(this.section("proxmox"))) {
      const { endpoint, ca_file, insecure } = this.entry("proxmox", key) ?? {};
      if (ca_file && !insecure) await requireBpgTrust({ endpoint, caFile: ca_file }, this.projectDir);
    }
  }

  /** Returns undefined while the settings depend on something that is not applied yet. */
  opnsense(key: string): OpnsenseClient | undefined {
    const settings = this.entry("opnsense", key);
    return settings && this.firewall(settings, false);
  }

  /** Returns undefined for a single firewall. `service` is added to those that the configuration uses. */
  pair(key: string, service: string): Pair | undefined {
    const settings = this.entry("opnsense", key);
    if (!settings?.peer) return undefined;
    return {
      primary: this.firewall(settings, false),
      peer: this.firewall(settings.peer, true),
      vhid: settings.vhid ?? undefined,
      services: [...new Set([...settings.services, service])].sort(),
    };
  }

  /** Lists the declared owners by construct. An owner that is still unknown is left out. */
  owners(): [string, Entry<"owners">][] {
    return Object.entries(this.section("owners")).flatMap(([construct, each]) =>
      isKnown<Entry<"owners">>(each) ? [[construct, each]] : [],
    );
  }

  proxmox(key: string): ProxmoxClient | undefined {
    const settings = this.entry("proxmox", key);
    const connect = (): ProxmoxClient => new ProxmoxClient({ ...settings, caFile: settings?.ca_file }, this.projectDir);
    return settings && this.once(["proxmox", settings], connect);
  }

  /** Lists Proxmox's VMs. The answer is kept until this run moves one. */
  vms(key: string): Promise<VmSummary[]> | undefined {
    return this.once(["vms", key], () => this.proxmox(key)?.vms());
  }

  kubernetes(
    { kubeconfig, api_address }: { kubeconfig: string; api_address: string | null },
    impatientMs?: number,
  ): KubernetesClient {
    return this.once(
      [kubeconfig, api_address, impatientMs],
      () => new KubernetesClient(kubeconfig, api_address, impatientMs),
    );
  }

  /** Returns undefined when the cluster has left the configuration. */
  cluster(key: string): Omit<ClusterSettings, "site" | "settings"> | undefined {
    const settings = this.section("clusters")[key];
    if (typeof settings !== "object") return undefined;
    const plain = { ...settings, site: null, settings: null };
    if (isKnown<ClusterSettings>(plain)) return plain;
    throw new SiteError(
      "allowDestroy, manageCluster, upgrade and the timeouts must be known when planning.",
      "Give them as plain values or variables.",
    );
  }

  /** Returns what a managed cluster is to follow, or undefined while a value of it is unknown. */
  clusterSettings(key: string): ClusterSettings["settings"] | undefined {
    const entry = this.section("clusters")[key];
    const settings = typeof entry === "object" ? entry.settings : null;
    return settings === null || isKnown<NonNullable<ClusterSettings["settings"]>>(settings) ? settings : undefined;
  }

  clusterKeys(): string[] {
    return Object.keys(this.section("clusters"));
  }

  /** Lists every cluster that the configuration declares. */
  clusters(): Omit<ClusterSettings, "site" | "settings">[] {
    return this.clusterKeys().flatMap((key) => this.cluster(key) ?? []);
  }

  /** Returns the topology of the site that a cluster belongs to, if it belongs to one. */
  topology(key: string): Topology | undefined {
    const settings = this.section("clusters")[key];
    const site = typeof settings === "object" ? settings.site : undefined;
    return typeof site === "string"
      ? this.once(["site", key], () => deriveTopology(JSON.parse(site) as Site))
      : undefined;
  }

  egress(settings: State<typeof egressAttributes> | null): Egress {
    const { http_proxy, https_proxy, no_proxy, trust_bundle_file } = settings ?? {};
    const given = {
      httpProxy: http_proxy ?? undefined,
      httpsProxy: https_proxy ?? undefined,
      noProxy: no_proxy ?? undefined,
    };
    return loadEgress({ ...given, trustBundleFile: trust_bundle_file ?? undefined }, this.projectDir);
  }

  once<T>(key: readonly unknown[], make: () => T): T {
    const name = JSON.stringify(key);
    if (!this.made.has(name)) this.made.set(name, make());
    return this.made.get(name) as T;
  }

  /** Tells whether `once` has been called with this key. */
  knows(key: readonly unknown[]): boolean {
    return this.made.has(JSON.stringify(key));
  }

  /** Makes the next `once` with this key ask again. */
  forget(key: readonly unknown[]): void {
    this.made.delete(JSON.stringify(key));
  }

  private firewall(settings: NonNullable<Entry<"opnsense">["peer"]>, isPeer: boolean): OpnsenseClient {
    const { endpoint, ca_file: caFile, fingerprint, insecure } = settings;
    const access = { endpoint, caFile, fingerprint, insecure, isPeer };
    return this.once(["opnsense", access], () => new OpnsenseClient(access, this.projectDir));
  }

  private section<K extends "opnsense" | "owners" | "proxmox" | "clusters">(
    name: K,
  ): Record<string, Planned<Entry<K>> | typeof UNKNOWN> {
    const section: unknown = this.config[name];
    return (section === UNKNOWN ? {} : (section ?? {})) as Record<string, Planned<Entry<K>>>;
  }

  /**
   * The state can name a connection that has left the configuration. It then gets the only one left, or else the
   * environment's.
   */
  private entry<K extends "opnsense" | "proxmox">(name: K, key: string): Entry<K> | undefined {
    const section = this.section(name);
    const distinct = new Map(
      Object.values(section).map((each) => [
        typeof each === "object" ? (each as { endpoint: unknown }).endpoint : each,
        each,
      ]),
    );
    const settings =
      section[key] ?? (distinct.size > 1 ? undefined : ([...distinct.values()][0] ?? ({} as Planned<Entry<K>>)));
    if (!settings)
      throw new SiteError(
        `The state uses the ${name} connection ${key}, which the stack no longer has.`,
        "Put it back until its resources are destroyed.",
      );
    return isKnown<unknown>(settings) ? (settings as Entry<K>) : undefined;
  }
}

/** During an apply every setting is known. */
export function known<T>(client: T | undefined): T {
  if (client) return client;
  throw new SiteError("The provider's configuration is still unknown.", "Apply what its endpoints depend on first.");
}
