import { isLastRouterNode } from "../../operations/drain";
import { requireRouterNode } from "../../operations/guards/router-node";
import { listStagedKernels, stageKernels } from "../../operations/node-settings/kernels";
import { prepareNode, settleNodes } from "../../operations/node-settings/nodes";
import { RouterMove } from "../../operations/node-settings/routers";
import { readSettingsDrift } from "../../systems/okd/live/client/settings-drift";
import { resolveWanted } from "../../systems/okd/node-settings/declared";
import { isReserved } from "../../systems/okd/node-settings/node";
import { useInstalledSite } from "../support/installed";
import { until } from "../support/rig";
import type { Draft } from "../support/sites";

const site = useInstalledSite();
const CONTROLLER = "openshift-ingress-operator/default";
const full = (name: string) => `${name}.${site.topology.domain}`;
const cluster = () => site.lab.cluster().installation!;
const node = (name: string) => cluster().store.get("nodes", full(name))!;
const controller = (): Draft => cluster().store.get("ingresscontrollers", CONTROLLER);
const context = () => ({
  client: site.kubernetes,
  minutes: { drain: 0.01, ready: 0.5 },
  signal: new AbortController().signal,
  report: () => undefined,
});
const want = (settings: Draft = {}) =>
  resolveWanted(
    [...site.topology.masters, ...site.topology.workers].map(({ fqdn }) => fqdn),
    Object.fromEntries(Object.entries<Draft>(settings).map(([name, each]) => [full(name), each])),
  );
async function deploy(settings?: Draft) {
  const wanted = want(settings);
  await settleNodes(context(), wanted, true);
  await new RouterMove(context(), wanted.routers).run();
  await settleNodes(context(), wanted);
  return wanted;
}

test("a label or a taint that someone else set first stays when the site drops it", async () => {
  const theirs = { key: "shared", effect: "PreferNoSchedule" };
  const old = node("worker-0");
  const labels = { ...old.metadata.labels, shared: "1" };
  cluster().store.put("nodes", { ...old, metadata: { ...old.metadata, labels }, spec: { taints: [theirs] } });

  await deploy({
    "worker-0": { labels: { shared: "1", a: "1" }, taints: ["shared:PreferNoSchedule", "a=1:NoSchedule"] },
  });
  await deploy({ "worker-0": { labels: { a: "2" }, taints: ["a=2:NoSchedule"] } });
  expect(node("worker-0").spec.taints).toEqual([theirs, { key: "a", value: "2", effect: "NoSchedule" }]);
  expect(node("worker-0").metadata.labels).toEqual({ ...labels, a: "2" });

  await deploy();
  expect(node("worker-0").spec.taints).toEqual([theirs]);
  expect(node("worker-0").metadata.labels).toEqual(labels);
  expect(node("worker-0").metadata.annotations).toEqual(old.metadata.annotations);
});

test("only a tainted worker gets its Node before its kubelet registers", async () => {
  const tainted = want({ "worker-0": { taints: ["a:NoSchedule"] } }).nodes.get(full("worker-0"))!;
  await prepareNode(site.kubernetes, full("master-9"), tainted, false);
  await prepareNode(site.kubernetes, full("worker-8"), { ...tainted, taints: [], labels: { a: "b" } }, true);
  for (let run = 0; run < 2; run++) await prepareNode(site.kubernetes, full("worker-9"), tainted, true);

  expect([node("master-9"), node("worker-8")]).toEqual([undefined, undefined]);
  expect(isReserved(node("worker-9") as Draft)).toBe(true);
  cluster().store.delete("nodes", full("worker-9"));
});

test("the routers follow one node, then two pools, and the controller gets back what it had", async () => {
  const spec = {
    replicas: 2,
    nodePlacement: {
      nodeSelector: { matchLabels: { "node-role.kubernetes.io/worker": "" } },
      tolerations: [{ key: "theirs", operator: "Exists" }],
    },
  };
  cluster().store.put("ingresscontrollers", { ...controller(), spec });
  const edge = { pool: "edge", labels: { "node-role.kubernetes.io/edge": "" }, ingress: true, taints: ["a:NoExecute"] };

  for (const name of ["worker-0", "worker-1"]) {
    const wanted = await deploy({ [name]: edge });
    await until(() => cluster().nodes.routerNodes().join() === full(name));
    expect((await readSettingsDrift(site.kubernetes, wanted)).routers).toEqual([]);
  }
  expect(controller().spec).toEqual({
    replicas: 1,
    nodePlacement: {
      nodeSelector: { matchLabels: edge.labels },
      tolerations: [...spec.nodePlacement.tolerations, { key: "a", operator: "Exists", effect: "NoExecute" }],
    },
  });
  expect(await isLastRouterNode(site.kubernetes, full("worker-1"), [full("worker-0")])).toBe(true);

  await deploy({ "worker-0": { pool: "other", ingress: true }, "worker-1": edge });
  await until(() => cluster().nodes.routerNodes().length === 2);
  expect(controller().spec.nodePlacement.nodeSelector).toEqual({ matchLabels: { "okd-site.invalid/ingress": "" } });

  await deploy();
  expect(controller().spec).toEqual(spec);
});

test("the routers stay when their new nodes cannot take them, and a plan may not taint their last node", async () => {
  const before = controller();
  cluster().store.put("nodes", { ...node("worker-0"), spec: { unschedulable: true } });
  await expect(deploy({ "worker-0": { ingress: true } })).rejects.toThrow("The routers stay where they are");
  expect(controller()).toEqual(before);
  cluster().store.put("nodes", { ...node("worker-0"), spec: {} });
  await deploy();

  const tainted = { taints: ["a:NoSchedule"] };
  const ask = (second: object) => requireRouterNode(site.kubernetes, want({ "worker-0": tainted, "worker-1": second }));
  await expect(ask(tainted)).rejects.toThrow("[last-router-node]");
  await expect(ask({ ...tainted, ingress: true })).resolves.toBeUndefined();
});

test("kernel arguments are staged once, taken back before a restart, and never taken from a MachineConfig", async () => {
  const member = [...cluster().members.keys()].find(({ hostname }) => hostname === full("master-1"))!;
  const stage = async (...kernel_arguments: string[]) =>
    (await stageKernels(context(), await deploy({ "master-1": { kernel_arguments } }))).waiting;
  const next = () => cluster().kernels.read(member).next.slice(3);

  for (let run = 0; run < 2; run++) expect(await stage("a=1", "nosmt")).toEqual([member.hostname]);
  expect(site.lab.events.filter(({ kind }) => kind === "kernel-staged")).toHaveLength(1);
  const staged = await listStagedKernels(site.kubernetes, want({ "master-1": { kernel_arguments: ["a=1", "nosmt"] } }));
  expect([...staged.values()]).toEqual(["+a=1 +nosmt"]);

  await stage("a=2", "nosmt");
  expect(next()).toEqual(["a=2", "nosmt"]);

  const name = node("master-1").metadata.annotations!["machineconfiguration.openshift.io/currentConfig"];
  cluster().store.put("machineconfigs", { metadata: { name }, spec: { kernelArguments: ["nosmt"] } });
  expect(await stage()).toEqual([]);
  expect(next()).toEqual(["nosmt"]);
});

test("a daemon that fails is named, and reads as unknown and not as a difference", async () => {
  cluster().exec.programs.unshift(() => ({ exitCode: 1, stderr: "error: Transaction in progress" }));
  const wanted = await deploy({ "worker-1": { kernel_arguments: ["nosmt"] } });

  await expect(stageKernels(context(), wanted)).rejects.toThrow("Transaction in progress");
  const { nodes } = await readSettingsDrift(site.kubernetes, wanted);
  expect(nodes.get(full("worker-1"))).toMatchObject({ faults: [], failure: expect.any(Error) });
});
