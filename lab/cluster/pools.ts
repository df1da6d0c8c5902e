/** Machine config pools, and the annotations by which each node reports its config. */
import { randomBytes } from "node:crypto";
import { valueAt } from "../../model/json";
import type { Clock } from "../clock";
import { type KubeNode, condition, hasRole, holds } from "./objects";
import type { Store } from "./store";

const PREFIX = "machineconfiguration.openshift.io/";
type Field = "state" | "reason" | "currentConfig" | "desiredConfig";

const read = (node: KubeNode, field: Field): string | undefined => node.metadata.annotations?.[PREFIX + field];
const isDone = (node: KubeNode): boolean => read(node, "state") === "Done";
const isAvailable = (node: KubeNode): boolean => isDone(node) && holds(node, "Ready") && !node.spec.unschedulable;
const renderedName = (pool: string): string => `rendered-${pool}-${randomBytes(16).toString("hex")}`;

export class Pools {
  /** Why the daemon on a node fails, by the node's full name. The fault goes with that Node. */
  readonly degraded = new Map<string, string>();
  /** Each pool's rendered config. */
  private readonly configs = new Map(["master", "worker"].map((pool) => [pool, renderedName(pool)]));
  private readonly dueAt = new Map<string, number>();

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly stepMs: number,
    /** Called when a node starts to take a new config. */
    private readonly onUpdate: (node: string) => void,
  ) {}

  /** Gives a pool a new config, which its nodes take one at a time. A new name makes a custom pool. */
  render(pool: string): string {
    const name = renderedName(pool);
    this.configs.set(pool, name);
    return name;
  }

  reconcile(isHeld: boolean): void {
    for (const name of this.degraded.keys()) if (!this.store.get("nodes", name)) this.degraded.delete(name);
    for (const [pool, config] of this.configs) {
      for (const node of this.listNodes(pool)) this.runDaemon(node, config, isHeld);
      this.startNext(pool, config);
      this.report(pool, config);
    }
  }

  private listNodes(pool: string): KubeNode[] {
    const byRank = ["master", ...[...this.configs.keys()].slice(2), "worker"];
    return this.store.list("nodes").filter((node) => byRank.find((role) => hasRole(node, role)) === pool);
  }

  private runDaemon(node: KubeNode, config: string, isHeld: boolean): void {
    const { name } = node.metadata;
    const desiredConfig = read(node, "desiredConfig") ?? config;
    const reason = this.degraded.get(name);
    if (!holds(node, "Ready")) return;
    if (reason) {
      if (read(node, "reason") !== reason) this.annotate(node, { state: "Degraded", reason });
    } else if (!isDone(node) && !(this.dueAt.has(name) && (isHeld || this.now() < (this.dueAt.get(name) ?? 0)))) {
      this.dueAt.delete(name);
      this.annotate(node, { state: "Done", reason: "", currentConfig: desiredConfig, desiredConfig });
    }
  }

  /** A node that is down or cordoned uses up the pool's one place. */
  private startNext(pool: string, config: string): void {
    const nodes = this.listNodes(pool);
    const next = nodes.find((node) => read(node, "desiredConfig") !== config);
    const isPaused = valueAt(this.store.get("machineconfigpools", pool), "spec.paused") === true;
    if (!next || isPaused || !nodes.every(isAvailable)) return;
    this.dueAt.set(next.metadata.name, this.now() + this.stepMs);
    this.annotate(next, { state: "Working", desiredConfig: config });
    this.onUpdate(next.metadata.name);
  }

  private report(pool: string, config: string): void {
    const old = this.store.get("machineconfigpools", pool);
    const nodes = this.listNodes(pool);
    const updated = nodes.filter((node) => isDone(node) && read(node, "currentConfig") === config);
    const ready = updated.filter(isAvailable);
    const failing = nodes.filter((node) => read(node, "state") === "Degraded");
    const reports = failing.map((node) => `Node ${node.metadata.name} is reporting: "${read(node, "reason")}"`);
    const isUpdated = ready.length === nodes.length;
    const conditions = [
      condition("Updated", isUpdated, "", isUpdated ? `All nodes are updated with ${config}` : undefined),
      condition("Updating", !isUpdated, "", isUpdated ? undefined : `All nodes are updating to ${config}`),
      condition("RenderDegraded", false, ""),
      condition("NodeDegraded", failing.length > 0, "", reports.join(", ")),
      condition("Degraded", failing.length > 0, ""),
    ];
    const nodeSelector = { matchLabels: { [`node-role.kubernetes.io/${pool}`]: "" } };
    this.store.put("machineconfigpools", {
      metadata: old?.metadata ?? { name: pool },
      spec: { nodeSelector, ...old?.spec, configuration: { name: config } },
      status: {
        conditions: this.store.dated(conditions, old?.status.conditions),
        configuration: isUpdated || !old ? { name: config } : old.status.configuration,
        machineCount: nodes.length,
        updatedMachineCount: updated.length,
        readyMachineCount: ready.length,
        unavailableMachineCount: nodes.filter((node) => !isAvailable(node)).length,
        degradedMachineCount: failing.length,
      },
    });
  }

  private annotate(node: KubeNode, fields: Partial<Record<Field, string>>): void {
    const added = Object.fromEntries(Object.entries(fields).map(([field, value]) => [PREFIX + field, value]));
    const annotations = { ...node.metadata.annotations, ...added };
    this.store.put("nodes", { ...node, metadata: { ...node.metadata, annotations } });
  }

  private now(): number {
    return this.clock.now().getTime();
  }
}
