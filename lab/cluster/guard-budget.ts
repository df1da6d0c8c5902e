/** The disruption budget of etcd's guard pods. */
import { type Pod, budgetRefusal, holds } from "./objects";
import type { Store } from "./store";

const BUDGET = { name: "etcd-guard-pdb", namespace: "openshift-etcd" };

const isGuard = ({ metadata }: Pod): boolean =>
  metadata.namespace === BUDGET.namespace && metadata.labels?.app === "guard";
const counts = (pod: Pod): boolean => isGuard(pod) && holds(pod, "Ready") && !pod.metadata.deletionTimestamp;

/** The budget follows the Nodes, not the members: it does not know of a member whose Node was deleted. */
function countGuards(store: Store, masters: number): { currentHealthy: number; desiredHealthy: number } {
  return { currentHealthy: store.list("pods").filter(counts).length, desiredHealthy: masters - 1 };
}

export function reportBudget(store: Store, masters: number): void {
  const guards = countGuards(store, masters);
  const disruptionsAllowed = Math.max(guards.currentHealthy - guards.desiredHealthy, 0);
  store.put("poddisruptionbudgets", {
    metadata: { ...BUDGET, generation: masters },
    spec: { minAvailable: guards.desiredHealthy, selector: { matchLabels: { app: "guard" } } },
    status: { conditions: [], ...guards, disruptionsAllowed, observedGeneration: masters },
  });
}

/** Refuses the eviction of a guard that the budget needs. One that is not Ready may always go. */
export function requireSpareGuard(store: Store, pod: Pod, masters: number): void {
  if (!counts(pod)) return;
  const { currentHealthy, desiredHealthy } = countGuards(store, masters);
  if (currentHealthy <= desiredHealthy) throw budgetRefusal(BUDGET.name, desiredHealthy, currentHealthy);
}
