/** The ingress operator, the routers' Deployment, and what taints do to pods. */
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type Json, valueAt } from "../../model/json";
import { type KubeNode, type Pod, condition, holds } from "./objects";
import type { Store } from "./store";

const NAMESPACE = "openshift-ingress";
const CONTROLLER = { name: "default", namespace: "openshift-ingress-operator" };
const LABELS = { "ingresscontroller.operator.openshift.io/deployment-ingresscontroller": "default" };
const REPLICAS = 2;

type Toleration = Partial<Record<"key" | "operator" | "value" | "effect", string>>;

interface Template {
  readonly nodeSelector: Json;
  readonly tolerations: readonly Toleration[];
}

export const ORDINARY: Template = { nodeSelector: { "node-role.kubernetes.io/worker": "" }, tolerations: [] };

function isRepelled(node: KubeNode, tolerations: readonly Toleration[], effects: readonly string[]): boolean {
  return (node.spec.taints ?? []).some(
    (taint) =>
      effects.includes(taint.effect) &&
      !tolerations.some(
        (each) =>
          [undefined, taint.key].includes(each.key) &&
          [undefined, taint.effect].includes(each.effect) &&
          (each.operator === "Exists" || (each.value ?? "") === (taint.value ?? "")),
      ),
  );
}

export function isSchedulable(node: KubeNode, { nodeSelector, tolerations }: Template): boolean {
  return (
    holds(node, "Ready") &&
    !node.spec.unschedulable &&
    Object.entries(nodeSelector).every(([key, value]) => node.metadata.labels?.[key] === value) &&
    !isRepelled(node, tolerations, ["NoSchedule", "NoExecute"])
  );
}

/** The pods of a DaemonSet and of the control plane tolerate everything. No disruption budget protects the others. */
export function isThrownOff(pod: Pod, node: KubeNode): boolean {
  const tolerations = (valueAt(pod, "spec.tolerations") ?? []) as Toleration[];
  const isMovable = ["ReplicaSet", "StatefulSet"].includes(pod.metadata.ownerReferences?.[0]?.kind ?? "");
  return isMovable && isRepelled(node, tolerations, ["NoExecute"]);
}

export class Routers {
  private replicas = REPLICAS;

  constructor(
    private readonly store: Store,
    private readonly terminate: (pod: Pod) => void,
  ) {}

  list(): Pod[] {
    return this.store
      .list("pods")
      .filter(({ metadata }) => metadata.namespace === NAMESPACE && !metadata.deletionTimestamp);
  }

  /** A rollout has no surge: it ends one old router at a time, and only while all replicas are there. */
  reconcile(isAlive: (node: string) => boolean): void {
    const { store } = this;
    const controller =
      store.get("ingresscontrollers", `${CONTROLLER.namespace}/${CONTROLLER.name}`) ??
      store.put("ingresscontrollers", { metadata: CONTROLLER, spec: { replicas: REPLICAS } });
    const replicas = Number(valueAt(controller, "spec.replicas") ?? REPLICAS);
    const template = {
      nodeSelector: valueAt(controller, "spec.nodePlacement.nodeSelector.matchLabels") ?? ORDINARY.nodeSelector,
      tolerations: valueAt(controller, "spec.nodePlacement.tolerations") ?? [],
    } as Template;
    const running = this.list().filter(({ spec }) => isAlive(spec.nodeName));
    const old = running.filter((pod) =>
      Object.entries(template).some(([field, value]) => !isDeepStrictEqual(valueAt(pod.spec, field), value)),
    );
    const surplus = replicas < this.replicas ? running.length - replicas : 0;
    this.replicas = replicas;
    if (surplus > 0) return [...new Set([...old, ...running])].slice(0, surplus).forEach(this.terminate);
    if (old[0] && running.length >= replicas) return this.terminate(old[0]);
    // A router binds its node's ports, so a node has room for one.
    const taken = running.map(({ spec }) => spec.nodeName);
    const free = store
      .list("nodes")
      .filter((node) => isSchedulable(node, template) && !taken.includes(node.metadata.name));
    for (const { metadata } of free.slice(0, Math.max(replicas - running.length, 0)))
      this.start(metadata.name, template);
  }

  private start(nodeName: string, template: Template): void {
    const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: "router-default", controller: true };
    const name = `${owner.name}-${randomBytes(3).toString("hex")}`;
    this.store.put("pods", {
      metadata: { name, namespace: NAMESPACE, labels: LABELS, ownerReferences: [owner] },
      spec: { nodeName, containers: [{ name: "router" }], ...template },
      status: { phase: "Running", conditions: [condition("Ready", true)] },
    });
  }
}
