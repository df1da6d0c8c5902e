/** etcd's guard pods, whose disruption budget keeps a drain from taking a second member. */
import { ETCD_NAMESPACE, type Etcd } from "./etcd";
import { reportBudget } from "./guard-budget";
import { type KubeNode, condition, holds, keyOf } from "./objects";
import type { Store } from "./store";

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
  reportBudget(store, masters.length);
}
