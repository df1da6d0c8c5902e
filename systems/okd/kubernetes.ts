/** These types cover the parts of Kubernetes' objects that this project reads. */
import type { Taint } from "../../model/taints";

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
  readonly lastUpdateTime?: string;
  readonly lastHeartbeatTime?: string;
}

export interface KubeObject {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly creationTimestamp: string;
    readonly deletionTimestamp?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
    readonly ownerReferences?: readonly { readonly kind: string }[];
  };
  readonly status?: {
    readonly conditions?: readonly Condition[];
    readonly phase?: string;
    readonly certificate?: string;
  };
}

export interface KubeNode extends KubeObject {
  readonly spec?: { readonly unschedulable?: boolean; readonly taints?: readonly Taint[] };
  readonly status?: KubeObject["status"] & {
    readonly addresses?: readonly { readonly type: string; readonly address: string }[];
    readonly nodeInfo?: { readonly bootID?: string; readonly systemUUID?: string };
  };
}

export interface Csr extends KubeObject {
  readonly spec: {
    /** The request is PEM, in base64. */
    readonly request: string;
    readonly signerName: string;
    readonly username: string;
    readonly groups?: readonly string[];
    readonly usages?: readonly string[];
  };
}

export const PATHS = {
  nodes: "/api/v1/nodes",
  csrs: "/apis/certificates.k8s.io/v1/certificatesigningrequests",
  bootstrap: "/api/v1/namespaces/kube-system/configmaps/bootstrap",
  routerAuthority: "/api/v1/namespaces/openshift-config-managed/configmaps/default-ingress-cert",
  etcd: "/apis/operator.openshift.io/v1/etcds/cluster",
  etcdEndpoints: "/api/v1/namespaces/openshift-etcd/configmaps/etcd-endpoints",
  etcdBudget: "/apis/policy/v1/namespaces/openshift-etcd/poddisruptionbudgets/etcd-guard-pdb",
  etcdPods: "/api/v1/namespaces/openshift-etcd/pods",
  apiServers: "/apis/operator.openshift.io/v1/kubeapiservers/cluster",
  pools: "/apis/machineconfiguration.openshift.io/v1/machineconfigpools",
  version: "/apis/config.openshift.io/v1/clusterversions/version",
  operators: "/apis/config.openshift.io/v1/clusteroperators",
} as const;

export function findCondition(object: Pick<KubeObject, "status"> | undefined, type: string): Condition | undefined {
  return object?.status?.conditions?.find((condition) => condition.type === type);
}

export function holds(object: Pick<KubeObject, "status"> | undefined, type: string): boolean {
  return findCondition(object, type)?.status === "True";
}

export function isControlPlane({ metadata: { labels = {} } }: KubeNode): boolean {
  return "node-role.kubernetes.io/master" in labels || "node-role.kubernetes.io/control-plane" in labels;
}

/** A kubelet's user name and its certificate's subject put this prefix before the node's name. */
export const NODE_PREFIX = "system:node:";
export const CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client-kubelet";
export const SERVING_SIGNER = "kubernetes.io/kubelet-serving";

export function isKubeletRequest({ spec }: Csr): boolean {
  return spec.signerName === CLIENT_SIGNER || spec.signerName === SERVING_SIGNER;
}

export function isPending(csr: Csr): boolean {
  return !csr.status?.conditions?.length;
}

const STABLE_MS = 30_000;

/** `openshift-install wait-for install-complete` makes this test of each operator at the very end. */
export function isStable(operator: KubeObject, now: Date): boolean {
  const { status, lastTransitionTime = "" } = findCondition(operator, "Progressing") ?? {};
  return status === "False" && now.getTime() - Date.parse(lastTransitionTime) > STABLE_MS;
}

/** `openshift-install wait-for install-complete` makes this test of the cluster version. */
export function isInstalled(version: KubeObject | undefined): boolean {
  return holds(version, "Available") && !holds(version, "Failing") && !holds(version, "Progressing");
}
