/** Compares a Node with its labels and taints in the site. Annotations on the Node list those that are ours. */
import type { Json } from "../../../model/json";
import { type Taint, identifyTaint, renderTaint, roleLabel } from "../../../model/taints";
import type { KubeNode } from "../kubernetes";
import type { WantedNode } from "./declared";

const OWNED = {
  labels: "okd-site.invalid/labels",
  taints: "okd-site.invalid/taints",
  kernelArguments: "okd-site.invalid/kernel-arguments",
} as const;

/** The kubelet sets this label only on a Node that it creates itself. */
const OS_LABEL = "node.openshift.io/os_id";

type Shape = Pick<KubeNode, "spec"> & { readonly metadata: Pick<KubeNode["metadata"], "labels" | "annotations"> };

export interface NodeChange {
  /** Each fault completes "The node ...". */
  readonly faults: readonly string[];
  /** This merge patch is absent if there is nothing to write. */
  readonly patch?: Json;
}

export function listOwned({ metadata }: Shape, kind: keyof typeof OWNED): string[] {
  return metadata.annotations?.[OWNED[kind]]?.split(" ").filter(Boolean) ?? [];
}

/** Returns the annotation that makes `items` ours, or nothing if the Node says so already. */
export function renderOwned(node: Shape, kind: keyof typeof OWNED, items: readonly string[]): Json {
  const text = [...new Set(items)].sort().join(" ");
  return text === listOwned(node, kind).join(" ") ? {} : { [OWNED[kind]]: text || null };
}

const renderLabel = (key: string, value = ""): string => (value ? `${key}=${value}` : key);

/** A label that someone else had set to the same value stays theirs, except a role: that one follows the pool. */
function compareLabels(node: Shape, wanted: WantedNode["labels"]): { faults: string[]; patch: Json; owned: string[] } {
  const current = new Map(Object.entries(node.metadata.labels ?? {}));
  const ours = listOwned(node, "labels");
  const missing = Object.entries(wanted).filter(([key, value]) => current.get(key) !== value);
  const stale = ours.filter((key) => !Object.hasOwn(wanted, key) && current.has(key));
  return {
    faults: [
      ...missing.map(([key, value]) => `lacks the label ${renderLabel(key, value)}`),
      ...stale.map((key) => `still has the label ${key}`),
    ],
    patch: { ...Object.fromEntries(missing), ...Object.fromEntries(stale.map((key) => [key, null])) },
    owned: Object.keys(wanted).filter(
      (key) => ours.includes(key) || current.get(key) !== wanted[key] || key.startsWith(roleLabel("")),
    ),
  };
}

function compareTaints(
  node: Shape,
  wanted: readonly Taint[],
  isDeferred: (taint: Taint) => boolean,
): { faults: string[]; taints: Taint[]; owned: string[] } {
  const current = node.spec?.taints ?? [];
  const ours = listOwned(node, "taints");
  const missing = wanted.filter(
    (taint) => !isDeferred(taint) && !current.some((each) => renderTaint(each) === renderTaint(taint)),
  );
  const [wantedIds, missingIds] = [wanted.map(identifyTaint), missing.map(identifyTaint)];
  const stale = current.filter(
    (each) => ours.includes(identifyTaint(each)) && !wantedIds.includes(identifyTaint(each)),
  );
  const kept = current.filter((each) => !stale.includes(each) && !missingIds.includes(identifyTaint(each)));
  return {
    faults: [
      ...missing.map((taint) => `lacks the taint ${renderTaint(taint)}`),
      ...stale.map((taint) => `still has the taint ${renderTaint(taint)}`),
    ],
    taints: [...kept, ...missing],
    owned: wantedIds.filter((id) => ours.includes(id) || missingIds.includes(id)),
  };
}

/** With `defersEviction`, a taint that would throw pods off the node is not added yet. */
export function compareNode(node: Shape, wanted: WantedNode, defersEviction = false): NodeChange {
  const labels = compareLabels(node, wanted.labels);
  const taints = compareTaints(node, wanted.taints, ({ effect }) => defersEviction && effect === "NoExecute");
  const annotations = {
    ...renderOwned(node, "labels", labels.owned),
    ...renderOwned(node, "taints", taints.owned),
    // An argument stays ours until the node has restarted without it.
    ...renderOwned(node, "kernelArguments", [...listOwned(node, "kernelArguments"), ...wanted.kernelArguments]),
  };
  const faults = [...labels.faults, ...taints.faults];
  if (faults.length === 0 && Object.keys(annotations).length === 0) return { faults };
  // The list of taints is replaced whole, so it is sent only when it changes.
  const spec = taints.faults.length > 0 && { taints: taints.taints.length > 0 ? taints.taints : null };
  return { faults, patch: { metadata: { labels: labels.patch, annotations }, ...(spec && { spec }) } };
}

/**
 * Renders a worker's Node before its kubelet may register. The kubelet adopts it, so the Node never exists without its
 * taints. It then leaves out the labels of its own command line, so those are set here. `peer` is any other Node.
 */
export function renderReservedNode(name: string, wanted: WantedNode, peer: KubeNode | undefined): Json {
  const system = peer?.metadata.labels?.[OS_LABEL];
  const labels = { [roleLabel("worker")]: "", ...(system && { [OS_LABEL]: system }) };
  const { patch = {} } = compareNode({ metadata: {} }, wanted);
  const { metadata } = patch as { metadata?: { labels: Json } };
  return { ...patch, metadata: { ...metadata, name, labels: { ...labels, ...metadata?.labels } } };
}

/** Tells whether a Node was made for a kubelet that has yet to report. */
export function isReserved(node: KubeNode): boolean {
  return listOwned(node, "taints").length > 0 && !node.status?.nodeInfo?.bootID;
}
