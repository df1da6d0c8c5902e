/** Work on a running cluster, against a real API server that keeps its data in three real etcd members. */
import { randomUUID } from "node:crypto";
import { type Payload, readPayload } from "../../lab/cluster/payload";
import { filesIn } from "../../lab/ignition";
import { renderTaint } from "../../model/taints";
import type { OperationContext } from "../../operations/context";
import { checkHealth } from "../../operations/health";
import { awaitMembers } from "../../operations/members/join";
import { checkDeparture } from "../../operations/members/leave";
import { retireMember } from "../../operations/members/retire";
import { prepareNode, settleNodes } from "../../operations/node-settings/nodes";
import { RouterMove } from "../../operations/node-settings/routers";
import { type ClusterVersion, renderUpgradePatch, renderWithdrawalPatch } from "../../systems/okd/cluster-version";
import { ETCD_NAMESPACE, isMemberOn, listSecretPaths } from "../../systems/okd/etcd";
import { PATHS } from "../../systems/okd/kubernetes";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { readMembers, removeMember, removeOverride, setOverride } from "../../systems/okd/live/client/etcd";
import { ROUTER_PODS } from "../../systems/okd/live/client/routers";
import { readSettingsDrift } from "../../systems/okd/live/client/settings-drift";
import { resolveWanted } from "../../systems/okd/node-settings/declared";
import { isReserved } from "../../systems/okd/node-settings/node";
import { ByHand, startLab, stopLabs, withoutOpnsense } from "../lab/by-hand";
import type { Draft } from "../support/sites";
import { CRDS, readReleaseCrds, standInCrd } from "./support/crds";
import { Kubernetes } from "./support/kubernetes";
import { MemberMachine, etcdctl } from "./support/members";
import { eventually } from "./support/programs";

const KINDS = {
  Etcd: "operator.openshift.io",
  KubeAPIServer: "operator.openshift.io",
  ClusterVersion: "config.openshift.io",
  MachineConfigPool: "machineconfiguration.openshift.io",
};
const OVERRIDE = { useUnsupportedUnsafeNonHANonProductionUnstableEtcd: true };
const CONFIG = "rendered-master-1";
const REVISION = 7;

const releaseCrds = readReleaseCrds();
const machines = [0, 1, 2].map((at) => new MemberMachine(`master-${at}`, `127.0.0.1${at + 1}`));
const [first, second, third] = machines;
let api: Kubernetes;
let client: KubernetesClient;
let context: OperationContext;

const parent = (path: string): string => path.slice(0, path.lastIndexOf("/"));
const create = (path: string, object: Draft = {}) =>
  api.call("POST", parent(path), { ...object, metadata: { name: path.split("/").at(-1), ...object.metadata } });
const report = (path: string, status: object) => api.call("PATCH", `${path}/status`, { status });
const conditions = (states: Record<string, string>) => ({
  conditions: Object.entries(states).map(([type, status]) => ({ type, status, lastTransitionTime: new Date() })),
});
const departure = ({ name }: MemberMachine) => ({
  name,
  alsoLeaving: [],
  staying: machines.map((each) => each.name).filter((other) => other !== name),
});

async function generate(): Promise<{ payload: Payload; kubeconfig: string }> {
  const hand = new ByHand(await startLab(withoutOpnsense("opnsense-3x2")));
  await hand.generate();
  const payload = readPayload(filesIn(JSON.parse(hand.read("bootstrap.ign"))))!;
  const kubeconfig = hand.read("auth/kubeconfig");
  await stopLabs();
  delete process.env.OKD_SITE_CONNECT_TO;
  return { payload, kubeconfig };
}

async function addKinds(): Promise<void> {
  const standIns = Object.entries(KINDS).map(([kind, group]) => standInCrd(kind, group, { status: {} }));
  for (const crd of releaseCrds ?? standIns) await api.call("POST", CRDS, crd);
  const add = (kind: keyof typeof KINDS, path: string, spec: object) =>
    api.waitFor(`the kind ${kind}`, () => create(path, { apiVersion: `${KINDS[kind]}/v1`, kind, spec }));
  await add("Etcd", PATHS.etcd, { managementState: "Managed" });
  await add("KubeAPIServer", PATHS.apiServers, { managementState: "Managed" });
  await add("ClusterVersion", PATHS.version, { clusterID: randomUUID() });
  await add("MachineConfigPool", `${PATHS.pools}/master`, { configuration: { name: CONFIG } });
}

/** What a node's kubelet and OKD's operators make for it. */
async function register({ name, ip }: MemberMachine): Promise<void> {
  const config = { state: "Done", currentConfig: CONFIG, desiredConfig: CONFIG };
  const annotations = Object.entries(config).map(([key, value]) => [`${KINDS.MachineConfigPool}/${key}`, value]);
  await create(`${PATHS.nodes}/${name}`, {
    metadata: { labels: { "node-role.kubernetes.io/master": "" }, annotations: Object.fromEntries(annotations) },
    status: { ...conditions({ Ready: "True" }), addresses: [{ type: "InternalIP", address: ip }] },
  });
  for (const path of listSecretPaths(name)) await create(path);
}

async function addPods({ name }: MemberMachine): Promise<void> {
  for (const [pod, app, container] of [
    [`etcd-${name}`, "etcd", "etcdctl"],
    [`etcd-guard-${name}`, "guard", "guard"],
  ]) {
    const spec = { nodeName: name, containers: [{ name: container, image: "etcd" }] };
    await create(`${PATHS.etcdPods}/${pod}`, { metadata: { labels: { app } }, spec });
    await report(`${PATHS.etcdPods}/${pod}`, { phase: "Running", ...conditions({ Ready: "True" }) });
  }
}

/** As the operators report a settled control plane. OKD's schema lets a node's entry start only without a revision. */
async function reportSettled(on: readonly MemberMachine[]): Promise<void> {
  for (const path of [PATHS.etcd, PATHS.apiServers]) {
    const known = ((await api.call("GET", path)).status?.nodeStatuses ?? []).map(({ nodeName }: Draft) => nodeName);
    const statuses = (isInstalled: (name: string) => boolean) =>
      on.map(({ name }) => ({ nodeName: name, ...(isInstalled(name) && { currentRevision: REVISION }) }));
    await report(path, { latestAvailableRevision: REVISION, nodeStatuses: statuses((name) => known.includes(name)) });
    await report(path, { nodeStatuses: statuses(() => true) });
  }
  await report(PATHS.etcd, conditions({ EtcdMembersDegraded: "False", EtcdMembersProgressing: "False" }));
}

async function reportEndpoints(): Promise<void> {
  const members = await readMembers(client);
  const data = machines.map((machine) => [members.find((each) => isMemberOn(each, machine))!.id, machine.ip]);
  const metadata = { name: "etcd-endpoints" };
  await api.call("PUT", PATHS.etcdEndpoints, { metadata, data: Object.fromEntries(data) });
}

const describeMembers = async () =>
  (await readMembers(client))
    .map(({ name, isHealthy, isLearner }) => `${name} ${isLearner ? "learner" : isHealthy ? "healthy" : "down"}`)
    .sort();

beforeAll(async () => {
  const { payload, kubeconfig } = await generate();
  await Promise.all(machines.map((machine) => machine.start(machines, "new")));
  api = new Kubernetes(payload);
  await api.startOn(machines.map(({ clientUrl }) => clientUrl));
  client = new KubernetesClient(kubeconfig, "127.0.0.1");
  const proxmox = () => {
    throw new Error("These steps need no Proxmox.");
  };
  context = { client, proxmox, minutes: { drain: 2, ready: 2 }, signal: new AbortController().signal, report() {} };

  await addKinds();
  await create(`/api/v1/namespaces/${ETCD_NAMESPACE}`);
  await create(PATHS.etcdEndpoints);
  for (const machine of machines) await register(machine).then(() => addPods(machine));
  await create(PATHS.etcdBudget, { spec: { minAvailable: 2, selector: { matchLabels: { app: "guard" } } } });
  await reportSettled(machines);
  await reportEndpoints();
});

afterAll(() => Promise.all([api?.stop(), ...machines.map((machine) => machine.powerOff())]));

describe(releaseCrds ? "with OKD's own CRDs" : "with CRDs that accept anything", () => {
  test("the gate reads a healthy cluster, with the budget that Kubernetes works out", async () => {
    await api.waitFor("the budget", async () => (await api.call("GET", PATHS.etcdBudget)).status.disruptionsAllowed);
    expect(await checkHealth(client)).toEqual({ isHealthy: true, problems: [] });
    expect(await describeMembers()).toEqual(machines.map(({ name }) => `${name} healthy`));
    await checkDeparture(client, departure(first));
  });

  test("a tainted worker's Node is made first, and a pool's labels, taints and routers come and go", async () => {
    const [name, namespace] = ["infra-0", "openshift-ingress-operator"];
    const path = `${PATHS.nodes}/${name}`;
    const labels = { "node-role.kubernetes.io/infra": "" };
    const taints = ["dedicated=edge:NoExecute", "node-role.kubernetes.io/infra:NoSchedule"];
    const wanted = resolveWanted([name], { [name]: { pool: "infra", labels, taints, ingress: true } });
    const listTaints = async () => (await api.call("GET", path)).spec.taints.map(renderTaint).sort();
    // The API server puts this taint on every new Node.
    const notReady = "node.kubernetes.io/not-ready:NoSchedule";

    await prepareNode(client, name, wanted.nodes.get(name)!, true);
    expect(await listTaints()).toEqual([...taints, notReady]);
    expect(isReserved(await api.call("GET", path))).toBe(true);
    await report(path, { ...conditions({ Ready: "True" }), nodeInfo: { bootID: randomUUID() } });

    const standIn = standInCrd("IngressController", "operator.openshift.io");
    if (!releaseCrds) await api.call("POST", CRDS, { ...standIn, spec: { ...standIn.spec, scope: "Namespaced" } });
    for (const each of [namespace, "openshift-ingress"]) await create(`/api/v1/namespaces/${each}`);
    const controller = `/apis/operator.openshift.io/v1/namespaces/${namespace}/ingresscontrollers/default`;
    const { spec } = await api.waitFor("the kind IngressController", () =>
      create(controller, { apiVersion: "operator.openshift.io/v1", kind: "IngressController", spec: { replicas: 2 } }),
    );
    const router = `${ROUTER_PODS}/router-default-0`;
    await create(router, {
      metadata: { labels: { "ingresscontroller.operator.openshift.io/deployment-ingresscontroller": "default" } },
      spec: {
        nodeName: name,
        tolerations: [{ operator: "Exists" }],
        containers: [{ name: "router", image: "router" }],
      },
    });
    await report(router, { phase: "Running", ...conditions({ Ready: "True" }) });

    await new RouterMove(context, wanted.routers).run();
    expect((await api.call("GET", controller)).spec).toMatchObject({
      replicas: 1,
      nodePlacement: {
        nodeSelector: { matchLabels: labels },
        tolerations: [{ key: "dedicated" }, { effect: "NoSchedule" }],
      },
    });
    expect((await readSettingsDrift(client, wanted)).routers).toEqual([]);

    await settleNodes(context, resolveWanted([name], null));
    await new RouterMove(context, undefined).run();
    expect((await api.call("GET", controller)).spec).toEqual(spec);
    expect(await listTaints()).toEqual([notReady]);
    expect((await api.call("GET", path)).metadata.labels).toEqual({ "node-role.kubernetes.io/worker": "" });
    await api.call("DELETE", path);
  });

  test("the override is stored, and its removal leaves the operator's own ones", async () => {
    const overrides = async () => (await api.call("GET", PATHS.etcd)).spec.unsupportedConfigOverrides;
    await api.call("PATCH", PATHS.etcd, { spec: { unsupportedConfigOverrides: { theirs: 1 } } });
    await setOverride(client);
    expect(await overrides()).toEqual({ theirs: 1, ...OVERRIDE });
    await removeOverride(client);
    expect(await overrides()).toEqual({ theirs: 1 });
    await api.call("PATCH", PATHS.etcd, { spec: { unsupportedConfigOverrides: null } });
  });

  test("an upgrade's request keeps nothing of an earlier one, and is withdrawn only as it was read", async () => {
    const patch = (body: object) => client.request<ClusterVersion>("PATCH", PATHS.version, body);
    const request = { version: "4.21.0-okd-scos.1", image: `example.com/okd@sha256:${"1".repeat(64)}`, force: false };
    const earlier = await patch({ spec: { desiredUpdate: { version: "4.20.0", architecture: "Multi", force: true } } });

    const { spec, metadata } = await patch(renderUpgradePatch(request));

    expect(spec?.desiredUpdate).toEqual(request);
    await expect(patch(renderWithdrawalPatch(earlier.metadata.resourceVersion))).rejects.toMatchObject({ status: 409 });
    expect((await patch(renderWithdrawalPatch(metadata.resourceVersion))).spec).not.toHaveProperty("desiredUpdate");
  });

  test("a dead member stops a second from going, whatever the operator still reports", async () => {
    await first.powerOff();
    await eventually("a leader", async () => (await api.call("GET", PATHS.etcd)) && readMembers(client));
    await expect(checkDeparture(client, departure(second))).rejects.toThrow(
      /Without master-1, etcd would stop: it needs 2 healthy members, and would have 1/,
    );
  });

  test("it is removed with its Node and secrets, and a second removal is no error", async () => {
    const { id } = (await readMembers(client)).find((member) => isMemberOn(member, first))!;
    await report(`${PATHS.nodes}/${first.name}`, conditions({ Ready: "Unknown" }));
    await reportSettled([second, third]);

    await retireMember(context, first);

    expect(await describeMembers()).toEqual(["master-1 healthy", "master-2 healthy"]);
    for (const path of [`${PATHS.nodes}/${first.name}`, ...listSecretPaths(first.name)])
      expect(await client.find(path)).toBeUndefined();
    expect((await api.call("GET", PATHS.etcd)).spec.unsupportedConfigOverrides).toEqual(OVERRIDE);
    await removeMember(client, id);
  });

  test("a new member is known by its address, and the override goes once it votes", async () => {
    const asOperator = (...args: string[]) => eventually(args.join(" "), () => etcdctl(machines, ...args).result());
    await register(first);
    await asOperator("member", "add", first.name, "--learner", `--peer-urls=${first.peerUrl}`);
    const learner = (await readMembers(client)).find((member) => isMemberOn(member, first))!;
    expect(learner).toMatchObject({ name: "", isLearner: true, isHealthy: false });

    await first.start(machines, "existing");
    await eventually("the learner's start", async () => (await describeMembers()).includes("master-0 learner"));
    const brief = { ...context, minutes: { drain: 0, ready: 0 } };
    await expect(awaitMembers(brief, [first.name])).rejects.toThrow("etcd has no healthy voting member on master-0");

    await asOperator("member", "promote", learner.id);
    await reportSettled(machines);
    await reportEndpoints();
    await awaitMembers(context, [first.name]);

    expect(await describeMembers()).toEqual(machines.map(({ name }) => `${name} healthy`));
    const { metadata, spec } = await api.call("GET", PATHS.etcd);
    expect([metadata.annotations, spec.unsupportedConfigOverrides]).toEqual([undefined, undefined]);
  });
});
