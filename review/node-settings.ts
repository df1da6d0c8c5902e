/** What a plan does to the nodes' pools, labels, taints and kernel arguments, and to where the routers run. */
import { type Json, isJsonObject, valueAt } from "../model/json";
import { byName, groupBy, show } from "../model/review/values";
import { roleLabel } from "../model/taints";
import { cluster } from "../systems/okd/attributes";
import { ROUTERS } from "../systems/okd/node-settings/declared";
import { describeKernelChange } from "../systems/okd/node-settings/kernel";
import { shortName } from "../systems/okd/restart";
import type { Change } from "./change";
import type { ResourceChange } from "./plan";

export const SETTINGS_KINDS = ["change node settings", "repair node settings", "move routers"] as const;
const [CHANGE_KIND, REPAIR_KIND, MOVE_KIND] = SETTINGS_KINDS;

const MAX_NAMES = 6;

interface Settings {
  readonly pool?: string;
  readonly labels: readonly string[];
  readonly taints: readonly string[];
  readonly kernelArguments: readonly string[];
  readonly ingress: boolean;
}

const listEntries = (value: unknown): [string, unknown][] => (isJsonObject(value) ? Object.entries(value) : []);
const listNodes = (values: Json | undefined): string[] => listEntries(values?.nodes).map(([name]) => name);
const without = (items: readonly string[], others: readonly string[]): string[] =>
  items.filter((item) => !others.includes(item));

/** `values` are those of the wait for a cluster. The pool's own role label is left out, since the pool says it. */
function readSettings(values: Json | undefined, name: string): Settings {
  const read = (key: string): unknown => valueAt(values, ["node_settings", name, key]);
  const readList = (key: string): string[] => [read(key) ?? []].flat().map(String);
  const pool = read("pool") ? show(read("pool")) : undefined;
  const labels = listEntries(read("labels")).filter(([key]) => !pool || key !== roleLabel(pool));
  return {
    pool,
    labels: labels.map(([key, value]) => (value ? `${key}=${show(value)}` : key)).sort(),
    taints: readList("taints"),
    kernelArguments: readList("kernel_arguments"),
    ingress: read("ingress") === true,
  };
}

function formatNames(names: readonly string[]): string {
  const sorted = names.map(shortName).sort(byName);
  const more = sorted.length - MAX_NAMES;
  return more > 0 ? `${sorted.slice(0, MAX_NAMES).join(", ")} and ${more} more` : sorted.join(", ");
}

function describeKernel(old: Settings, fresh: Settings): string {
  const dropped = without(old.kernelArguments, fresh.kernelArguments);
  return describeKernelChange({ wanted: fresh.kernelArguments, dropped }, old.kernelArguments);
}

/** Says why a managed cluster restarts a node that it keeps, if its kernel arguments are a reason. */
export function listKernelCauses({ before, after }: Pick<ResourceChange, "before" | "after">, name: string): string[] {
  const change = describeKernel(readSettings(before, name), readSettings(after, name));
  if (change) return [`kernel arguments ${change}`];
  return valueAt(before, ["settings_drift", name, "needs_restart"]) === true ? ["kernel arguments"] : [];
}

type Words = Pick<Change, "risk" | "details"> & { readonly values: readonly string[] };

/** A new node starts with its settings, so they disturb nothing there. */
function describeNode({ before, after }: ResourceChange, name: string): Words {
  const isNew = !listNodes(before).includes(name);
  const [old, fresh] = [readSettings(before, name), readSettings(after, name)];
  const compare = (noun: string, key: "labels" | "taints"): string[] => [
    ...without(fresh[key], old[key]).map((each) => `adds the ${noun} ${each}`),
    ...without(old[key], fresh[key]).map((each) => `removes the ${noun} ${each}`),
  ];
  const kernel = describeKernel(old, fresh);
  const pool = isNew ? `pool ${fresh.pool}` : `pool ${old.pool ?? "workers"} → ${fresh.pool ?? "workers"}`;
  const values = [
    ...(old.pool === fresh.pool ? [] : [pool]),
    ...compare("label", "labels"),
    ...compare("taint", "taints"),
    ...(kernel ? [`kernel arguments ${kernel}`] : []),
  ];
  if (isNew) return { risk: "low", values, details: [] };
  const gets = (effect: string): boolean =>
    without(fresh.taints, old.taints).some((each) => each.endsWith(`:${effect}`));
  const details = [
    gets("NoExecute") &&
      "Pods that do not tolerate NoExecute are deleted at once, whatever their disruption budgets say.",
    gets("NoSchedule") && "Running pods stay. New ones that do not tolerate NoSchedule go elsewhere.",
    old.pool !== fresh.pool && "The move itself neither rebuilds nor drains a node.",
    kernel !== "" &&
      !valueAt(after, ["machines", name, "vm"]) &&
      "The kernel arguments take effect at the next restart.",
  ];
  return { risk: gets("NoExecute") ? "disruptive" : "low", values, details: details.filter((each) => each !== false) };
}

/** Nodes with the same change share a line. */
function describeNodes(resource: ResourceChange): Change[] {
  const changed = listNodes(resource.after)
    .map((name) => ({ name, words: describeNode(resource, name) }))
    .filter(({ words }) => words.values.length > 0);
  return [...groupBy(changed, ({ words }) => JSON.stringify(words)).values()].flatMap((alike): Change[] => {
    const subject = formatNames(alike.map(({ name }) => name));
    const { risk, values, details } = (alike[0] as (typeof alike)[number]).words;
    const summary = `configures ${subject}: ${values.join(", ")}`;
    return [{ risk, summary, details, group: "Nodes", subject, kind: CHANGE_KIND, drift: false }];
  });
}

function describeRouters({ before, after }: ResourceChange): Change[] {
  const [old, fresh] = [before, after].map((values) =>
    listNodes(values).filter((name) => readSettings(values, name).ingress),
  ) as [string[], string[]];
  const isLeaving = old.length === 0 || without(old, fresh).length > 0;
  if (without(fresh, old).length === 0 && without(old, fresh).length === 0) return [];
  const subject = fresh.length > 0 ? formatNames(fresh) : "the nodes that they ran on before";
  const isMove = before !== undefined && isLeaving;
  const details = [
    "The routers move one at a time, and their open connections drop.",
    "The site's HAProxy gets the new nodes first, and loses the old ones once the routers have left them.",
  ];
  const summary = `${isMove ? "moves the routers to" : "runs the routers on"} ${subject}`;
  const change = { summary, group: "Load balancer", subject, kind: MOVE_KIND, drift: false } as const;
  return [{ ...change, risk: isMove ? "disruptive" : "low", details: isMove ? details : [] }];
}

function describeRepairs({ before }: ResourceChange): Change[] {
  return listEntries(before?.settings_drift).flatMap(([name, drift]): Change[] => {
    const faults = [valueAt(drift, "faults") ?? []].flat().map(String).join(", and ");
    if (!faults) return [];
    const subject = name === ROUTERS ? "the routers" : shortName(name);
    const isHarsh = name === ROUTERS || /lacks the taint \S+:NoExecute/.test(faults);
    const group = name === ROUTERS ? "Load balancer" : "Nodes";
    const summary = `repairs ${subject}, which ${faults}`;
    return [
      { risk: isHarsh ? "disruptive" : "low", summary, details: [], group, subject, kind: REPAIR_KIND, drift: true },
    ];
  });
}

export function listSettingsChanges(resources: readonly ResourceChange[]): Change[] {
  return resources.flatMap((resource) => {
    if (resource.type !== cluster.type || !["add", "change", "replace"].includes(resource.action)) return [];
    const own = resource.action === "change" ? resource : { ...resource, before: undefined };
    return [...describeNodes(own), ...describeRouters(own), ...describeRepairs(own)];
  });
}

/** Returns each node's pool by its full name. A node that the plan removes has the pool that it had. */
export function findNodePools(resources: readonly ResourceChange[]): Map<string, string | undefined> {
  const sides = resources.flatMap(({ type, before, after }) => (type === cluster.type ? [before, after] : []));
  return new Map(sides.flatMap((values) => listNodes(values).map((name) => [name, readSettings(values, name).pool])));
}
