/** What a change to an object does to the nodes, by the machine config operator's default policy. */
import { valueAt } from "../../model/json";
import type { ClusterObject } from "./cluster-object";
import { readGroup } from "./manifest";

/** `files` writes to each node and disturbs nothing, and `runtime` restarts CRI-O there. */
export type Effect = "none" | "files" | "runtime" | "drain" | "reboot";

export interface NodeEffect {
  readonly effect: Effect;
  /** The pools of these roles get a new config. That of the workers also reaches every custom pool. */
  readonly roles: readonly string[];
}

export const ALL_ROLES = ["master", "worker"];
export const NO_EFFECT: NodeEffect = { effect: "none", roles: [] };
export const ROLE_LABEL = "machineconfiguration.openshift.io/role";

const POOL_LABEL = "pools.operator.machineconfiguration.openshift.io/";
const EFFECTS = new Map<string, Effect>([
  ["MachineConfig.machineconfiguration.openshift.io", "reboot"],
  ["KubeletConfig.machineconfiguration.openshift.io", "reboot"],
  ["ContainerRuntimeConfig.machineconfiguration.openshift.io", "reboot"],
  ["PerformanceProfile.performance.openshift.io", "reboot"],
  ["FeatureGate.config.openshift.io", "reboot"],
  ["Node.config.openshift.io", "reboot"],
  ["Proxy.config.openshift.io", "reboot"],
  ["Image.config.openshift.io", "drain"],
  ["ImageDigestMirrorSet.config.openshift.io", "drain"],
  ["ImageTagMirrorSet.config.openshift.io", "drain"],
  ["ImageContentSourcePolicy.operator.openshift.io", "drain"],
]);

function listRoles(object: ClusterObject): string[] {
  if (object.kind === "MachineConfig") return [object.metadata.labels?.[ROLE_LABEL] ?? []].flat();
  const labels = Object.keys(valueAt(object, "spec.machineConfigPoolSelector.matchLabels") ?? {});
  const pools = labels.filter((label) => label.startsWith(POOL_LABEL)).map((label) => label.slice(POOL_LABEL.length));
  return pools.length > 0 ? pools : ALL_ROLES;
}

/** Takes an object as it is and as it will be. One of the two may be absent. */
export function findNodeEffect(...versions: readonly (ClusterObject | undefined)[]): NodeEffect {
  const given = versions.filter((version) => version !== undefined);
  const effect = given[0] && EFFECTS.get(`${given[0].kind}.${readGroup(given[0])}`);
  return effect ? { effect, roles: [...new Set(given.flatMap(listRoles))] } : NO_EFFECT;
}

/** Tells whether a change to these fields can reach a node. An annotation, or a label other than the role, cannot. */
export function reachesNodes(fields: readonly string[]): boolean {
  return fields.some(
    (field) => !field.startsWith("metadata.") || ["metadata.labels", `metadata.labels.${ROLE_LABEL}`].includes(field),
  );
}

export function isPoolReached(pool: string, roles: readonly string[]): boolean {
  return roles.includes(pool) || (pool !== "master" && roles.includes("worker"));
}

/** Completes "..., which ...". */
export function describeEffect({ effect, roles }: NodeEffect): string {
  const names = roles.map(
    (role) => ({ master: "control-plane node", worker: "worker" })[role] ?? `node of the pool ${role}`,
  );
  const nodes = `every ${ALL_ROLES.every((role) => roles.includes(role)) ? "node" : names.join(" and every ")}`;
  if (roles.length === 0 || effect === "none" || effect === "files") return "reboots no node";
  if (effect === "reboot") return `reboots ${nodes}`;
  return `${effect === "drain" ? "may drain" : "restarts CRI-O on"} ${nodes} and reboots none`;
}
