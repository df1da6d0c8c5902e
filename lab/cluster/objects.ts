/** The Kubernetes objects that the lab keeps, with the fields that it reads itself. */

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { apiVersion: string; kind: string; name: string; controller: boolean }[];
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  lastUpdateTime?: string;
  lastHeartbeatTime?: string;
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
}

export interface AnyObject extends KubeObject {
  [field: string]: unknown;
}

export interface KubeNode extends KubeObject {
  spec: { unschedulable?: boolean; taints?: { key: string; value?: string; effect: string }[] };
  status: {
    conditions: Condition[];
    addresses: { type: string; address: string }[];
    nodeInfo: { bootID: string; [field: string]: string };
  };
}

export interface Csr extends KubeObject {
  spec: { request: string; signerName: string; username: string; groups: string[]; usages: string[] };
  status: { conditions?: Condition[]; certificate?: string };
}

export interface Pod extends KubeObject {
  spec: { nodeName: string; containers: { name: string; image?: string }[] };
  status: { phase: string; conditions?: Condition[] };
}

export interface Reporting extends KubeObject {
  spec: object;
  status: { conditions: Condition[]; [field: string]: unknown };
}

export interface Objects {
  nodes: KubeNode;
  certificatesigningrequests: Csr;
  pods: Pod;
  configmaps: KubeObject & { data: Record<string, string> };
  secrets: KubeObject & { type?: string; data: Record<string, string> };
  poddisruptionbudgets: Reporting;
  etcds: Reporting;
  kubeapiservers: Reporting;
  machineconfigpools: Reporting;
  clusterversions: Reporting;
  clusteroperators: Reporting;
  namespaces: AnyObject;
  serviceaccounts: AnyObject;
  persistentvolumes: AnyObject;
  persistentvolumeclaims: AnyObject;
  storageclasses: AnyObject;
  clusterrolebindings: AnyObject;
  users: AnyObject;
  identities: AnyObject;
  oauthaccesstokens: AnyObject;
  authentications: AnyObject;
  apiservers: AnyObject;
  imagedigestmirrorsets: AnyObject;
  images: AnyObject;
  oauths: AnyObject;
  proxies: AnyObject;
  schedulers: AnyObject;
  configs: AnyObject;
  ingresscontrollers: AnyObject;
  machineconfigurations: AnyObject;
  machineconfigs: AnyObject;
}

export type Resource = keyof Objects;

export const RESOURCES: Readonly<Record<Resource, { apiVersion: string; kind: string; namespaced?: true }>> = {
  nodes: { apiVersion: "v1", kind: "Node" },
  certificatesigningrequests: { apiVersion: "certificates.k8s.io/v1", kind: "CertificateSigningRequest" },
  pods: { apiVersion: "v1", kind: "Pod", namespaced: true },
  configmaps: { apiVersion: "v1", kind: "ConfigMap", namespaced: true },
  secrets: { apiVersion: "v1", kind: "Secret", namespaced: true },
  poddisruptionbudgets: { apiVersion: "policy/v1", kind: "PodDisruptionBudget", namespaced: true },
  etcds: { apiVersion: "operator.openshift.io/v1", kind: "Etcd" },
  kubeapiservers: { apiVersion: "operator.openshift.io/v1", kind: "KubeAPIServer" },
  machineconfigpools: { apiVersion: "machineconfiguration.openshift.io/v1", kind: "MachineConfigPool" },
  clusterversions: { apiVersion: "config.openshift.io/v1", kind: "ClusterVersion" },
  clusteroperators: { apiVersion: "config.openshift.io/v1", kind: "ClusterOperator" },
  namespaces: { apiVersion: "v1", kind: "Namespace" },
  serviceaccounts: { apiVersion: "v1", kind: "ServiceAccount", namespaced: true },
  persistentvolumes: { apiVersion: "v1", kind: "PersistentVolume" },
  persistentvolumeclaims: { apiVersion: "v1", kind: "PersistentVolumeClaim", namespaced: true },
  storageclasses: { apiVersion: "storage.k8s.io/v1", kind: "StorageClass" },
  clusterrolebindings: { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRoleBinding" },
  users: { apiVersion: "user.openshift.io/v1", kind: "User" },
  identities: { apiVersion: "user.openshift.io/v1", kind: "Identity" },
  oauthaccesstokens: { apiVersion: "oauth.openshift.io/v1", kind: "OAuthAccessToken" },
  authentications: { apiVersion: "operator.openshift.io/v1", kind: "Authentication" },
  apiservers: { apiVersion: "config.openshift.io/v1", kind: "APIServer" },
  imagedigestmirrorsets: { apiVersion: "config.openshift.io/v1", kind: "ImageDigestMirrorSet" },
  images: { apiVersion: "config.openshift.io/v1", kind: "Image" },
  oauths: { apiVersion: "config.openshift.io/v1", kind: "OAuth" },
  proxies: { apiVersion: "config.openshift.io/v1", kind: "Proxy" },
  schedulers: { apiVersion: "config.openshift.io/v1", kind: "Scheduler" },
  configs: { apiVersion: "imageregistry.operator.openshift.io/v1", kind: "Config" },
  ingresscontrollers: { apiVersion: "operator.openshift.io/v1", kind: "IngressController", namespaced: true },
  machineconfigurations: { apiVersion: "operator.openshift.io/v1", kind: "MachineConfiguration" },
  machineconfigs: { apiVersion: "machineconfiguration.openshift.io/v1", kind: "MachineConfig" },
};

export function keyOf({ namespace, name }: Pick<Metadata, "name" | "namespace">): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function timestamp(time: Date): string {
  return time.toISOString().replace(/\.\d+Z$/, "Z");
}

export function condition(type: string, holds: boolean, reason = "AsExpected", message?: string): Condition {
  return { type, status: holds ? "True" : "False", reason, ...(message && { message }) };
}

export function holds(object: { status: { conditions?: Condition[] } } | undefined, type: string): boolean {
  return object?.status.conditions?.some((entry) => entry.type === type && entry.status === "True") ?? false;
}

export function hasRole(node: KubeNode, role: string): boolean {
  return node.metadata.labels?.[`node-role.kubernetes.io/${role}`] !== undefined;
}

/** A failure as the API server reports it. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    readonly reason: string,
    message: string,
    readonly details?: object,
  ) {
    super(message);
  }

  get status(): object {
    const { message, reason, details, code } = this;
    return { kind: "Status", apiVersion: "v1", metadata: {}, status: "Failure", message, reason, details, code };
  }
}

export function budgetRefusal(budget: string, needed: number, healthy: number): ApiError {
  const message = `The disruption budget ${budget} needs ${needed} healthy pods and has ${healthy} currently`;
  return new ApiError(429, "TooManyRequests", "Cannot evict pod as it would violate the pod's disruption budget.", {
    causes: [{ reason: "DisruptionBudget", message }],
  });
}
