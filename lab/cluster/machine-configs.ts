/** Renders each pool's config from the cluster's objects, and does to a node what taking that config does. */
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { itemsAt, valueAt } from "../../model/json";
import type { Clock } from "../clock";
import type { Recorder } from "../events";
import { type IgnitionConfig, filesIn, toIgnitionFiles } from "../ignition";
import type { InstallConfig } from "../installer/install-config";
import type { Member } from "./nodes";
import type { AnyObject } from "./objects";
import { type Payload, ROLE_FILE } from "./payload";
import type { Pools } from "./pools";
import type { Store } from "./store";

const PREFIX = "machineconfiguration.openshift.io/";
const NO_KEY =
  "ignition passwd user section contains unsupported changes: user must be core and have 1 or more sshKeys";

type Egress = Pick<InstallConfig, "proxy" | "additionalTrustBundle" | "pullSecret" | "imageDigestSources">;

export interface NodeConfig extends Egress {
  readonly sshKeys: readonly string[];
  /** A config that names the user core must give it a key. */
  readonly hasUser: boolean;
  readonly files: Readonly<Record<string, string>>;
  /** The rest of the MachineConfigs, such as units and kernel arguments, and the configs that become one. */
  readonly rest: readonly unknown[];
}

const pickRebooting = ({ proxy, files, rest }: NodeConfig): unknown => [proxy, files, rest];

export class MachineConfigs {
  /** While this is true, the operator renders nothing new. */
  isHeld = false;
  private readonly rendered = new Map<string, NodeConfig>();
  private readonly running = new WeakMap<Member, NodeConfig>();
  /** A render comes a while after the write that causes it, and the pool reads as updated until then. */
  private readonly dueAt = new Map<string, number>();
  private seenRevision = 0;

  constructor(
    private readonly store: Store,
    private readonly pools: Pools,
    private readonly around: { clock: Clock; record: Recorder; stepMs: number },
  ) {}

  /** The config that a node runs, or undefined before it has reported one. */
  find(machine: Member): NodeConfig | undefined {
    return this.running.get(machine);
  }

  /** What a new node of a role pulls its images with. */
  follow(payload: Payload, role: string): Payload {
    const { proxy, additionalTrustBundle, pullSecret, imageDigestSources } = this.findServed(role);
    const egress = { proxy, additionalTrustBundle, pullSecret, imageDigestSources };
    return { ...payload, installConfig: { ...payload.installConfig, ...egress } };
  }

  /** What the machine config server hands to a role. */
  serve(payload: Payload, role: string): IgnitionConfig {
    const own = { [ROLE_FILE]: filesIn(payload.machineConfig(role))[ROLE_FILE] ?? "" };
    return {
      ignition: { version: "3.2.0" },
      storage: { files: toIgnitionFiles({ ...this.findServed(role).files, ...own }) },
    };
  }

  reconcile(kubelets: readonly Member[]): void {
    if (this.seenRevision === this.store.revision && this.dueAt.size === 0) return;
    this.seenRevision = this.store.revision;
    for (const { metadata, spec } of this.store.list("machineconfigpools"))
      this.renderPool(metadata.name, String(valueAt(spec, "configuration.name")));
    for (const machine of kubelets) this.runDaemon(machine);
  }

  /** The server hands out a new config once a node of the pool has taken it. */
  private findServed(role: string): NodeConfig {
    const pool = this.store.get("machineconfigpools", role);
    const side = Number(valueAt(pool, "status.updatedMachineCount")) > 0 ? "spec" : "status";
    return this.rendered.get(String(valueAt(pool, `${side}.configuration.name`))) ?? this.merge(role);
  }

  private renderPool(pool: string, name: string): void {
    const { clock, stepMs } = this.around;
    const [config, now] = [this.merge(pool), clock.now().getTime()];
    if (!this.rendered.has(name)) this.rendered.set(name, config);
    if (isDeepStrictEqual(this.rendered.get(name), config)) return void this.dueAt.delete(pool);
    const dueAt = this.dueAt.get(pool) ?? now + 3 * stepMs;
    this.dueAt.set(pool, dueAt);
    if (now < dueAt || this.isHeld) return;
    this.rendered.set(this.pools.render(pool), config);
  }

  private runDaemon(machine: Member): void {
    const { hostname } = machine;
    const read = (field: string): NodeConfig | undefined =>
      this.rendered.get(this.store.get("nodes", hostname)?.metadata.annotations?.[PREFIX + field] ?? "");
    const [before, current, desired] = [this.running.get(machine), read("currentConfig"), read("desiredConfig")];
    if (desired?.hasUser && desired.sshKeys.length === 0 && before?.sshKeys.length)
      this.pools.degraded.set(hostname, NO_KEY);
    if (!current || current === before) return;
    this.running.set(machine, current);
    if (!before || isDeepStrictEqual(pickRebooting(before), pickRebooting(current))) return;
    machine.bootId = randomUUID();
    this.around.record("node-rebooted", hostname);
  }

  private merge(pool: string): NodeConfig {
    const { store } = this;
    const roles = pool === "master" ? [pool] : ["worker", pool];
    const configs = store
      .list("machineconfigs")
      .filter(({ metadata }) => roles.includes(metadata.labels?.[`${PREFIX}role`] ?? ""))
      .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    const users = configs.flatMap((config) => itemsAt(config, "spec.config.passwd.users"));
    const kubeletConfigs = store.kinds
      .list(`${PREFIX}v1`)
      .filter(({ kind }) => ["KubeletConfig", "ContainerRuntimeConfig"].includes(kind))
      .flatMap(({ resource }) => store.list(resource) as AnyObject[])
      .filter(
        (config) =>
          valueAt(config, ["spec", "machineConfigPoolSelector", "matchLabels", `pools.operator.${PREFIX}${pool}`]) ===
          "",
      );
    return {
      ...this.readEgress(),
      sshKeys: users.flatMap((user) => itemsAt(user, "sshAuthorizedKeys")).flatMap((keys) => String(keys).split("\n")),
      hasUser: users.length > 0,
      files: Object.fromEntries(
        configs.flatMap((config) => Object.entries(filesIn(valueAt(config, "spec.config") ?? {}))),
      ),
      rest: [
        ...configs.flatMap((config) =>
          ["config.systemd.units", "kernelArguments", "extensions", "kernelType"].flatMap((path) =>
            itemsAt(config.spec, path),
          ),
        ),
        ...kubeletConfigs.map(({ spec }) => spec),
      ],
    };
  }

  private readEgress(): Egress {
    const { store } = this;
    const spec = store.get("proxies", "cluster")?.spec as
      (Egress["proxy"] & { trustedCA?: { name?: string } }) | undefined;
    const { httpProxy, httpsProxy, noProxy, trustedCA } = spec ?? {};
    const bundles = [...new Set(["user-ca-bundle", trustedCA?.name])].map(
      (name) => store.get("configmaps", `openshift-config/${name}`)?.data?.["ca-bundle.crt"] ?? "",
    );
    const pullSecret = store.get("secrets", "openshift-config/pull-secret")?.data[".dockerconfigjson"] ?? "";
    return {
      proxy: httpProxy || httpsProxy ? { httpProxy, httpsProxy, noProxy } : undefined,
      additionalTrustBundle: bundles.join(""),
      pullSecret: Buffer.from(pullSecret, "base64").toString(),
      imageDigestSources: store
        .list("imagedigestmirrorsets")
        .flatMap((set) => itemsAt(set, "spec.imageDigestMirrors")) as Egress["imageDigestSources"],
    };
  }
}
