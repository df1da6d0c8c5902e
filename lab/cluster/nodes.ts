/** Node objects, and the pods on them. */
import { randomBytes } from "node:crypto";
import { valueAt } from "../../model/json";
import type { Role } from "../../model/topology";
import type { Recorder } from "../events";
import { requireSpareGuard } from "./guard-budget";
import { type Condition, type KubeNode, type Pod, budgetRefusal, condition, hasRole, keyOf } from "./objects";
import { ORDINARY, Routers, isSchedulable, isThrownOff } from "./routers";
import type { Store } from "./store";

/** A machine that has booted into a cluster. */
export interface Member {
  readonly hostname: string;
  readonly ip: string;
  /** Its serving request names these too, as that of a kubelet may. */
  readonly furtherIps?: readonly string[];
  readonly role: Role;
  running: boolean;
  /** Ignition gave the installed system these. */
  readonly firstKernelArguments?: readonly string[];
  /** Another one after each restart. */
  bootId: string;
  readonly systemUuid?: string;
  /** The node on which a connection from this machine ends. */
  reaches(host: string, port: number): string | undefined;
}

export interface PodOptions {
  /** The node's name, short or full. */
  readonly node: string;
  readonly name: string;
  /** @default "default" */
  readonly namespace?: string;
  /** A PodDisruptionBudget refuses its eviction. @default false */
  readonly blockedByBudget?: boolean;
  /** `Node` makes a mirror pod, and `none` a pod without a controller. @default "ReplicaSet" */
  readonly owner?: "ReplicaSet" | "StatefulSet" | "DaemonSet" | "Node" | "none";
  /** @default "Running" */
  readonly phase?: string;
  /** @default - none */
  readonly labels?: Record<string, string>;
  /** @default "main" */
  readonly container?: string;
}

export const DAEMON = "machine-config-daemon";
const ROLE_LABEL = "node-role.kubernetes.io/";
const NO_CNI =
  "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error: no CNI configuration file in /etc/kubernetes/cni/net.d/. Has your network provider started?";

export class Nodes {
  /** The pods whose budget allows no disruption, as NAMESPACE/NAME. */
  readonly blocked = new Set<string>();
  /** The nodes whose kubelets have posted their status since the API last came up. */
  private readonly posted = new Set<string>();
  private readonly routers: Routers;

  constructor(
    private readonly store: Store,
    private readonly record: Recorder,
  ) {
    this.routers = new Routers(store, (pod) => this.terminate(pod));
  }

  /** A kubelet adopts a Node that someone has made for it, and then sets neither its roles nor its taints. */
  register({ hostname, ip, role, bootId, systemUuid }: Member, mastersSchedulable: boolean): void {
    const made = this.store.get("nodes", hostname);
    if (made?.status.nodeInfo.bootID) return;
    const tainted = role === "master" && !mastersSchedulable;
    const roles = [...(role === "master" ? ["control-plane", "master"] : []), ...(tainted ? [] : ["worker"])];
    const labels = Object.fromEntries(roles.map((name) => [ROLE_LABEL + name, ""]));
    this.store.put("nodes", {
      metadata: {
        ...made?.metadata,
        name: hostname,
        labels: { "kubernetes.io/hostname": hostname, ...(made ? made.metadata.labels : labels) },
      },
      spec: made?.spec ?? (tainted ? { taints: [{ key: `${ROLE_LABEL}master`, effect: "NoSchedule" }] } : {}),
      status: {
        conditions: this.store.dated([condition("Ready", false, "KubeletNotReady", NO_CNI)]),
        addresses: [
          { type: "InternalIP", address: ip },
          { type: "Hostname", address: hostname },
        ],
        nodeInfo: { architecture: "amd64", operatingSystem: "linux", bootID: bootId, systemUUID: systemUuid ?? "" },
      },
    });
    this.record("node-registered", hostname);
    const system = { node: hostname, namespace: "openshift-machine-config-operator" };
    this.addPod({
      ...system,
      name: `${DAEMON}-${suffix()}`,
      owner: "DaemonSet",
      labels: { "k8s-app": DAEMON },
      container: DAEMON,
    });
    this.addPod({ ...system, name: `kube-rbac-proxy-crio-${hostname}`, owner: "Node" });
  }

  addPod({
    node,
    name,
    namespace = "default",
    blockedByBudget,
    owner = "ReplicaSet",
    phase = "Running",
    labels,
    container = "main",
  }: PodOptions): void {
    const apiVersion = owner === "Node" ? "v1" : "apps/v1";
    const ownerName = owner === "Node" ? node : name.replace(/-[^-]*$/, "");
    if (blockedByBudget) this.blocked.add(keyOf({ namespace, name }));
    this.store.put("pods", {
      metadata: {
        name,
        namespace,
        labels,
        ...(owner === "Node" && { annotations: { "kubernetes.io/config.mirror": suffix() } }),
        ...(owner !== "none" && { ownerReferences: [{ apiVersion, kind: owner, name: ownerName, controller: true }] }),
      },
      spec: { nodeName: node, containers: [{ name: container }] },
      status: { phase },
    });
  }

  evict(pod: Pod): void {
    if (pod.metadata.deletionTimestamp) return;
    if (this.blocked.has(keyOf(pod.metadata))) throw budgetRefusal(pod.metadata.name, 1, 1);
    requireSpareGuard(this.store, pod, this.masters.length);
    this.record("evict", keyOf(pod.metadata));
    this.terminate(pod);
  }

  /** The pod goes once its kubelet has confirmed that it ended, or at once if it has no grace period. */
  terminate(pod: Pod): void {
    if (valueAt(pod, "spec.terminationGracePeriodSeconds") === 0) return this.store.delete("pods", keyOf(pod.metadata));
    this.store.put("pods", { ...pod, metadata: { ...pod.metadata, deletionTimestamp: this.store.now() } });
  }

  get masters(): KubeNode[] {
    return this.store.list("nodes").filter((node) => hasRole(node, "master"));
  }

  /** The nodes that run a router. */
  routerNodes(): string[] {
    return this.routers.list().map(({ spec }) => spec.nodeName);
  }

  /** How many nodes take ordinary pods. */
  get schedulableCount(): number {
    return this.store.list("nodes").filter((node) => isSchedulable(node, ORDINARY)).length;
  }

  reconcile(kubelets: readonly Member[]): void {
    const alive = new Map(kubelets.map((member) => [member.hostname, member]));
    const isAlive = (node: string): boolean => alive.has(node);
    for (const node of this.store.list("nodes")) this.report(node, alive.get(node.metadata.name));
    for (const { metadata, spec } of this.store.list("pods")) {
      // Only the kubelet can confirm that a pod has ended.
      const ended = metadata.deletionTimestamp && isAlive(spec.nodeName);
      if (ended || !this.store.get("nodes", spec.nodeName)) this.store.delete("pods", keyOf(metadata));
    }
    for (const pod of this.store.list("pods")) {
      const node = this.store.get("nodes", pod.spec.nodeName);
      if (node && !pod.metadata.deletionTimestamp && isThrownOff(pod, node)) this.terminate(pod);
    }
    this.routers.reconcile(isAlive);
  }

  noteOutage(): void {
    this.posted.clear();
  }

  private report(node: KubeNode, kubelet?: Member): void {
    const ready: Condition = kubelet
      ? condition("Ready", true, "KubeletReady", "kubelet is posting ready status")
      : {
          type: "Ready",
          status: "Unknown",
          reason: "NodeStatusUnknown",
          message: "Kubelet stopped posting node status.",
        };
    const nodeInfo = {
      ...node.status.nodeInfo,
      ...(kubelet && { bootID: kubelet.bootId, systemUUID: kubelet.systemUuid ?? "" }),
    };
    const isSame = node.status.conditions[0]?.status === ready.status;
    const isDue = kubelet !== undefined && !this.posted.has(node.metadata.name);
    if (isSame && !isDue && nodeInfo.bootID === node.status.nodeInfo.bootID) return;
    if (kubelet) this.posted.add(node.metadata.name);
    // Only a kubelet moves the heartbeat. The controller that marks a node as lost leaves it.
    ready.lastHeartbeatTime = kubelet ? this.store.now() : node.status.conditions[0]?.lastHeartbeatTime;
    if (!isSame) this.record(kubelet ? "node-ready" : "node-lost", node.metadata.name);
    const conditions = this.store.dated([ready], node.status.conditions);
    this.store.put("nodes", { ...node, status: { ...node.status, nodeInfo, conditions } });
  }
}

function suffix(): string {
  return randomBytes(3).toString("hex");
}
