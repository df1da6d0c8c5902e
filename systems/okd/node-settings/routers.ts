/** Where the default IngressController lets its routers run, and how to change that and change it back. */
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { type Json, isJsonObject, merge, valueAt } from "../../../model/json";
import { type Taint, identifyTaint, roleLabel } from "../../../model/taints";
import type { KubeNode, KubeObject } from "../kubernetes";
import type { WantedRouters } from "./declared";

export interface Toleration {
  readonly key?: string;
  readonly operator?: string;
  readonly value?: string;
  readonly effect?: string;
}

export interface IngressController {
  readonly metadata: Pick<KubeObject["metadata"], "annotations">;
  readonly spec?: {
    readonly replicas?: number;
    readonly nodePlacement?: { readonly nodeSelector?: Json; readonly tolerations?: readonly Toleration[] };
  };
}

export interface RouterPod extends KubeObject {
  readonly spec?: {
    readonly nodeName?: string;
    readonly nodeSelector?: Readonly<Record<string, string>>;
    readonly tolerations?: readonly Toleration[];
  };
}

export interface Placement {
  readonly labels: Readonly<Record<string, unknown>>;
  readonly tolerations: readonly Toleration[];
}

const RECORD = "okd-site.invalid/routers";
const DEFAULT_REPLICAS = 2;

/** The record holds the tolerations that are ours, and what the controller had before the site placed its routers. */
const record = z.object({
  tolerations: z.array(z.string()),
  nodeSelector: z.record(z.string(), z.unknown()).optional(),
  replicas: z.number().optional(),
});

function readRecord({ metadata }: IngressController): z.output<typeof record> | undefined {
  const text = metadata.annotations?.[RECORD];
  if (text === undefined) return undefined;
  try {
    return record.parse(JSON.parse(text));
  } catch {
    return { tolerations: [] };
  }
}

export function isPlacedBySite(controller: IngressController | undefined): boolean {
  return controller !== undefined && readRecord(controller) !== undefined;
}

export function tolerates(tolerations: readonly Toleration[], taint: Taint): boolean {
  return tolerations.some(
    ({ key, operator, value = "", effect }) =>
      (!key || key === taint.key) &&
      (!effect || effect === taint.effect) &&
      (operator === "Exists" || value === (taint.value ?? "")),
  );
}

/** Without a selector, the ingress operator puts the routers on the nodes that have the role `worker`. */
export function readPlacement(controller: IngressController | undefined): Placement {
  const { nodeSelector, tolerations } = controller?.spec?.nodePlacement ?? {};
  const labels = nodeSelector ? (valueAt(nodeSelector, "matchLabels") ?? {}) : { [roleLabel("worker")]: "" };
  return { labels: labels as Json, tolerations: tolerations ?? [] };
}

/** The taints that only repeat a node's condition or its cordon are left out, since they pass. */
export function admitsRouter(
  { metadata, spec }: Pick<KubeNode, "spec"> & { readonly metadata: Pick<KubeNode["metadata"], "labels"> },
  { labels, tolerations }: Placement,
): boolean {
  return (
    Object.entries(labels).every(([key, value]) => metadata.labels?.[key] === value) &&
    (spec?.taints ?? []).every(
      (taint) =>
        taint.effect === "PreferNoSchedule" ||
        taint.key.startsWith("node.kubernetes.io/") ||
        tolerates(tolerations, taint),
    )
  );
}

/** Returns the merge patch that turns `old` into `fresh`. */
function replaceWhole(old: unknown, fresh: unknown): unknown {
  if (!isJsonObject(old) || !isJsonObject(fresh)) return fresh ?? null;
  return Object.fromEntries(Object.keys({ ...old, ...fresh }).map((key) => [key, replaceWhole(old[key], fresh[key])]));
}

/**
 * Returns the merge patch that places the routers, or that gives back what the controller had if `wanted` is undefined.
 * While they are moving there are at least two, so that one always serves, and the record stays.
 */
export function renderRouterPatch(
  controller: IngressController,
  wanted: WantedRouters | undefined,
  isMoving = false,
): Json {
  const { replicas: running, nodePlacement: { nodeSelector, tolerations = [] } = {} } = controller.spec ?? {};
  const former = readRecord(controller) ?? { tolerations: [], nodeSelector, replicas: running };
  const theirs = tolerations.filter(
    ({ key, operator, effect }) => operator !== "Exists" || !former.tolerations.includes(`${key}:${effect}`),
  );
  const needed = (wanted?.taints ?? []).filter((taint) => !tolerates(theirs, taint));
  const all = [...theirs, ...needed.map(({ key, effect }) => ({ key, operator: "Exists", effect }))];
  const selector = wanted ? { matchLabels: { [wanted.label]: "" } } : former.nodeSelector;
  const replicas = wanted?.nodes.length ?? former.replicas ?? DEFAULT_REPLICAS;
  const kept = JSON.stringify({ ...former, tolerations: needed.map(identifyTaint) });
  return {
    metadata: { annotations: { [RECORD]: wanted || isMoving ? kept : null } },
    spec: {
      replicas: isMoving ? Math.max(replicas, running ?? 0, DEFAULT_REPLICAS) : replicas,
      nodePlacement:
        selector || all.length > 0
          ? { nodeSelector: replaceWhole(nodeSelector, selector), tolerations: all.length > 0 ? all : null }
          : null,
    },
  };
}

export function needsPatch(controller: IngressController, patch: Json): boolean {
  return !isDeepStrictEqual(merge({ ...controller }, patch), { ...controller });
}

export function predictPlacement(
  controller: IngressController | undefined,
  wanted: WantedRouters | undefined,
): Placement {
  const current = controller ?? { metadata: {} };
  const patched: unknown = merge({ ...current }, renderRouterPatch(current, wanted));
  return readPlacement(patched as IngressController);
}
