/** etcd's guard pods, whose disruption budget keeps a drain from taking a second member. */
import { ETCD_NAMESPACE, type Etcd } from "./etcd";
import { type KubeNode, type Pod, budgetRefusal, condition, holds, keyOf } from "./objects";
import type { Store } from "./store";

const BUDGET = { name: "etcd-guard-pdb", namespace: ETCD_NAMESPACE };

const isGuard = ({ metadata }: Pod): boolean =>
  metadata.namespace === ETCD_NAMESPACE && metadata.labels?.app === "guard";
const counts = (pod: Pod): boolean => isGuard(pod) && holds(pod, "Ready") && !pod.metadata.deletionTimestamp;

/** The budget follows the Nodes, not the members: it does not know of a member whose Node was deleted. */
function countGuards(store: Store, masters: number): { currentHealthy: number; desiredHealthy: number } {
  return { currentHealthy: store.list("pods").filter(counts).length, desiredHealthy: masters - 1 };
}

/** A guard is Ready while the member beside it is healthy. None is made on a cordoned node. */
export function reconcileGuards(store: Store, etcd: Etcd, masters: readonly KubeNode[]): void {
  for (const node of masters) {
    const nodeName = node.metadata.name;
    const metadata = { name: `etcd-guard-${nodeName}`, namespace: ETCD_NAMESPACE, labels: { app: "guard" } };
    const old = store.get("pods", keyOf(metadata));
    if (!old && (node.spec.unschedulable || !holds(node, "Ready"))) continue;
    const isReady = holds(node, "Ready") && etcd.voters.some((each) => each.name === nodeName && etcd.isHealthy(each));
    if (old && holds(old, "Ready") === isReady) continue;
    store.put("pods", {
      metadata: old?.metadata ?? metadata,
      spec: { nodeName, containers: [{ name: "guard" }] },
      status: { phase: "Running", conditions: store.dated([condition("Ready", isReady)]) },
    });
  }
  const guards = countGuards(store, masters.length);
  const disruptionsAllowed = Math.max(guards.currentHealthy - guards.desiredHealthy, 0);
  store.put("poddisruptionbudgets", {
    metadata: { ...BUDGET, generation: masters.length },
    spec: { minAvailable: guards.desiredHealthy, selector: { matchLabels: { app: "guard" } } },
    status: { conditions: [], ...guards, disruptionsAllowed, observedGeneration: masters.length },
  });
}

/** Refuses the eviction of a guard that the budget needs. One that is not Ready may always go. */
export function requireSpareGuard(store: Store, pod: Pod, masters: number): void {
  if (!counts(pod)) return;
  const { currentHealthy, desiredHealthy } = countGuards(store, masters);
  if (currentHealthy <= desiredHealthy) throw budgetRefusal(BUDGET.name, desiredHealthy, currentHealthy);
}
