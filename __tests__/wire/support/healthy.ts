/** Plays the operators that the health gate asks. The guards' budget is left to the real disruption controller. */
import { type KubeNode, PATHS, isControlPlane } from "../../../systems/okd/kubernetes";
import { CRDS, standInCrd } from "./crds";
import type { Kubernetes } from "./kubernetes";

const NAMESPACE = "/namespaces/openshift-etcd";
const ANNOTATION = "machineconfiguration.openshift.io";

async function addKind(api: Kubernetes, kind: string, group: string, objects: readonly object[]): Promise<void> {
  await api.call("POST", CRDS, standInCrd(kind, group));
  for (const object of objects) {
    const body = { apiVersion: `${group}/v1`, kind, ...object };
    await api.waitFor(`the kind ${kind}`, () => api.call("POST", `/apis/${group}/v1/${kind.toLowerCase()}s`, body));
  }
}

async function addGuards(api: Kubernetes, masters: readonly string[]): Promise<void> {
  const labels = { app: "guard" };
  for (const nodeName of masters) {
    const name = `etcd-guard-${nodeName}`;
    const spec = { nodeName, containers: [{ name: "guard", image: "guard" }] };
    await api.call("POST", PATHS.etcdPods, { metadata: { name, labels }, spec });
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    await api.call("PATCH", `${PATHS.etcdPods}/${name}/status`, { status });
  }
  await api.call("POST", `/apis/policy/v1${NAMESPACE}/poddisruptionbudgets`, {
    metadata: { name: "etcd-guard-pdb" },
    spec: { minAvailable: masters.length - 1, selector: { matchLabels: labels } },
  });
  await api.waitFor(
    "the guards' budget",
    async () => (await api.call("GET", PATHS.etcdBudget)).status.disruptionsAllowed,
  );
}

/** Reports the nodes that have joined so far as up to date, and each control-plane node as a member of etcd. */
export async function reportHealthy(api: Kubernetes): Promise<void> {
  const nodes = (await api.list(PATHS.nodes)) as KubeNode[];
  const masters = nodes.filter(isControlPlane);
  const names = masters.map(({ metadata }) => metadata.name);
  const revisions = {
    latestAvailableRevision: 1,
    nodeStatuses: names.map((nodeName) => ({ nodeName, currentRevision: 1 })),
  };
  const conditions = [
    { type: "EtcdBootstrapMemberRemoved", status: "True" },
    ...["EtcdMembersDegraded", "EtcdMembersProgressing"].map((type) => ({ type, status: "False" })),
  ];
  await api.call("PATCH", PATHS.etcd, { status: { conditions, ...revisions } });
  await addKind(api, "KubeAPIServer", "operator.openshift.io", [{ metadata: { name: "cluster" }, status: revisions }]);

  await api.call("POST", "/api/v1/namespaces", { metadata: { name: "openshift-etcd" } });
  const data = Object.fromEntries(masters.map(({ status }, index) => [`a${index}`, status!.addresses![0].address]));
  await api.call("POST", `/api/v1${NAMESPACE}/configmaps`, { metadata: { name: "etcd-endpoints" }, data });
  await addGuards(api, names);

  const pools = ["master", "worker"].map((name) => ({
    metadata: { name },
    spec: { configuration: { name: `rendered-${name}-1` } },
  }));
  await addKind(api, "MachineConfigPool", ANNOTATION, pools);
  for (const node of nodes) {
    const config = `rendered-${isControlPlane(node) ? "master" : "worker"}-1`;
    const annotations = {
      [`${ANNOTATION}/state`]: "Done",
      [`${ANNOTATION}/currentConfig`]: config,
      [`${ANNOTATION}/desiredConfig`]: config,
    };
    await api.call("PATCH", `${PATHS.nodes}/${node.metadata.name}`, { metadata: { annotations } });
  }
}
