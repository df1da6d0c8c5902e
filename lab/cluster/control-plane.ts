/** What the operators of etcd and of the API servers keep in the API for each control-plane node. */
import { ETCD_NAMESPACE, type Etcd } from "./etcd";
import type { Member } from "./nodes";
import { type Condition, type KubeNode, condition, holds, keyOf } from "./objects";
import type { Revisions } from "./revisions";
import type { Store } from "./store";

const SECRETS = ["etcd-peer", "etcd-serving", "etcd-serving-metrics"];
const ETCD_IMAGE = `quay.io/okd/scos-content@sha256:${"e7cd".repeat(16)}`;

/** Writes the status of `etcds/cluster` or `kubeapiservers/cluster`, and leaves its spec to the user. */
export function reportOperand(
  store: Store,
  resource: "etcds" | "kubeapiservers",
  revisions: Revisions,
  conditions: readonly Condition[] = [],
): void {
  const old = store.get(resource, "cluster");
  store.put(resource, {
    metadata: old?.metadata ?? { name: "cluster" },
    spec: old?.spec ?? { managementState: "Managed" },
    status: { conditions: store.dated(conditions, old?.status.conditions), ...revisions.status },
  });
}

export function reportEndpoints(store: Store, etcd: Etcd): void {
  store.put("configmaps", {
    metadata: { name: "etcd-endpoints", namespace: ETCD_NAMESPACE },
    data: Object.fromEntries(etcd.voters.map(({ id, ip }) => [id, ip])),
  });
}

/** Makes the secrets that a Node lacks. They outlive it. */
export function issueSecrets(store: Store, node: KubeNode): void {
  for (const prefix of SECRETS) {
    const metadata = { name: `${prefix}-${node.metadata.name}`, namespace: ETCD_NAMESPACE };
    if (!store.get("secrets", keyOf(metadata))) store.put("secrets", { metadata, type: "kubernetes.io/tls", data: {} });
  }
}

/** The mirror of etcd's static pod. */
export function reportEtcdPod(store: Store, etcd: Etcd, nodeName: string, machine?: Member): void {
  const name = `etcd-${nodeName}`;
  const old = store.get("pods", keyOf({ name, namespace: ETCD_NAMESPACE }));
  const isReady = etcd.members.some((member) => member.machine === machine && etcd.isHealthy(member));
  if (old ? holds(old, "Ready") === isReady : !machine || !etcd.isInstalledOn(machine)) return;
  store.put("pods", {
    metadata: old?.metadata ?? {
      name,
      namespace: ETCD_NAMESPACE,
      labels: { app: "etcd", etcd: "true", "k8s-app": "etcd" },
      annotations: { "kubernetes.io/config.mirror": name },
      ownerReferences: [{ apiVersion: "v1", kind: "Node", name: nodeName, controller: true }],
    },
    spec: { nodeName, containers: ["etcdctl", "etcd"].map((container) => ({ name: container, image: ETCD_IMAGE })) },
    status: { phase: "Running", conditions: store.dated([condition("Ready", isReady)]) },
  });
}
