import { listPools } from "../../model/services";
import { checkSite, resolveSite } from "../../model/site/check";
import { renderTaint } from "../../model/taints";
import { renderHaproxy, renderRouterTable } from "../../systems/external/instructions";
import { INFRA_TAINT, withInfraPool } from "../support/pools";
import { type Edits, METAL, brief, findingsWith, siteWith } from "./support";

const GPU = { nodes: { "gpu-0": "192.168.50.41" } };
const gpu = (pool: object): Edits => ({ "pools.gpu": { ...GPU, ...pool } });

test("a node adds to its pool's labels, taints and kernel arguments, and replaces its other settings", () => {
  const shared = { cores: 8, datastore: "fast", dataDisksGiB: [100], kernelArguments: "nosmt console=ttyS0,115200" };
  const own = {
    ip: "192.168.50.42",
    dataDisksGiB: [],
    labels: { a: true, b: null },
    taints: "x=2:noschedule",
    kernelArguments: ["nosmt", "iommu=pt"],
  };
  const nodes = { ...GPU.nodes, "GPU-1": own, metal: METAL };
  const { workers } = resolveSite(
    siteWith(gpu({ ...shared, labels: { a: 1 }, taints: ["x=1:NoSchedule", "y=:NoExecute"], nodes })),
  );

  expect(workers.map(({ name }) => name)).toEqual(["gpu-0", "gpu-1", "metal", "worker-0", "worker-1"]);
  expect(workers[0]).toMatchObject({ pool: "gpu", labels: { a: "1" }, installDisk: expect.stringContaining("by-id") });
  expect(workers[1]).toMatchObject({
    path: "pools.gpu.nodes.gpu-1",
    vm: { cores: 8, datastore: "fast", dataDisksGiB: [] },
    installDisk: "/dev/sda",
    labels: { "node-role.kubernetes.io/gpu": "", a: "true", b: "" },
    kernelArguments: ["nosmt", "console=ttyS0,115200", "iommu=pt"],
  });
  expect(workers[1].taints.map(renderTaint)).toEqual(["x=2:NoSchedule", "y:NoExecute"]);
  expect(workers[3]).toMatchObject({ pool: undefined, labels: {}, vm: { datastore: "local-lvm" } });
});

test.each<[Edits, string[]]>([
  [gpu({}), []],
  [{ "pools.gpu": null }, ["value-type pools.gpu"]],
  [{ "pools.Big_One": GPU }, ["pool-name pools.Big_One"]],
  [{ "pools.worker": GPU }, ["pool-name pools.worker"]],
  [{ pools: [GPU] }, ["value-type pools"]],
  [gpu({ ingres: true }), ["unknown-key pools.gpu.ingres"]],
  [{ "workers.ingress": true }, ["unknown-key workers.ingress"]],
  [gpu({ nodes: { "gpu-0": {} } }), ["missing-key pools.gpu.nodes.gpu-0.ip"]],
  [gpu({ nodes: { gpu_0: "192.168.50.41" } }), ["name pools.gpu.nodes.gpu_0"]],
  [gpu({ nodes: { "worker-0": "192.168.50.41" } }), ["name-duplicate pools.gpu.nodes.worker-0"]],
  [gpu({ cores: 1 }), ["node-size? pools.gpu.cores"]],
  [gpu({ dataDisksGiB: Array(30).fill(1) }), ["value-range pools.gpu.dataDisksGiB"]],
  [gpu({ labels: { "a b": "c" } }), ["label pools.gpu.labels"]],
  [gpu({ labels: { a: "b c" } }), ["label pools.gpu.labels.a"]],
  [gpu({ labels: ["a=b"] }), ["value-type pools.gpu.labels"]],
  [gpu({ labels: { "node-role.kubernetes.io/master": "" } }), ["label pools.gpu.labels"]],
  [gpu({ taints: ["gpu"] }), ["taint pools.gpu.taints.0"]],
  [gpu({ taints: ["gpu:Never"] }), ["taint pools.gpu.taints.0"]],
  [gpu({ taints: ["a=1:NoSchedule", "a=2:NoSchedule"] }), ["taint pools.gpu.taints"]],
  [gpu({ taints: "node.kubernetes.io/unschedulable:NoSchedule" }), ["taint pools.gpu.taints"]],
  [gpu({ kernelArguments: ["a=$(reboot)"] }), ["kernel-argument pools.gpu.kernelArguments.0"]],
  [gpu({ kernelArguments: "ip=dhcp" }), ["kernel-argument pools.gpu.kernelArguments"]],
  [gpu({ kernelArguments: "root=/dev/sdb" }), ["kernel-argument pools.gpu.kernelArguments"]],
  [gpu({ kernelArguments: "nosmt nosmt" }), ["kernel-argument pools.gpu.kernelArguments"]],
  [gpu({ kernelArguments: `a=${"b".repeat(1500)}` }), ["value-range pools.gpu.kernelArguments"]],
  [gpu({ ingress: true, nodes: {} }), ["ingress-pool pools.gpu.ingress"]],
  [
    { ...gpu({ ingress: true }), "workers.labels": { "node-role.kubernetes.io/gpu": "" } },
    ["ingress-pool workers.labels"],
  ],
  [{ "controlPlane.taints": ["a:PreferNoSchedule"] }, []],
  [{ "controlPlane.taints": ["a:NoSchedule"] }, ["control-plane-taint controlPlane.taints"]],
  [
    { "controlPlane.nodes.master-0": { ip: "192.168.50.11", taints: ["a:NoSchedule"] } },
    ["control-plane-taint? controlPlane.nodes.master-0.taints"],
  ],
  [{ "bootstrap.labels": { a: "b" } }, ["ignored-key? bootstrap.labels"]],
  [
    { "controlPlane.schedulable": false, "workers.taints": ["a:NoSchedule"] },
    ["no-router-node controlPlane.schedulable"],
  ],
  [
    { "controlPlane.schedulable": false, "workers.taints": ["a:NoSchedule"], ...gpu({}) },
    ["one-router-node controlPlane.schedulable"],
  ],
])("%j", (edits, expected) => {
  const findings = findingsWith(edits);
  expect(brief(findings)).toEqual(expected);
  for (const { fix } of findings) expect(fix).not.toBe("");
});

test("the control plane runs ordinary pods when fewer than two workers take them", () => {
  const isSchedulable = (edits: Edits) => checkSite(siteWith(edits)).topology!.mastersSchedulable;
  expect(isSchedulable({ "workers.taints": ["a:NoSchedule"] })).toBe(true);
  expect(isSchedulable({ "workers.taints": ["a:PreferNoSchedule"] })).toBe(false);
  expect(isSchedulable({ "workers.nodes.worker-1": undefined, ...gpu({}) })).toBe(false);
});

test("ports 80 and 443 lead only to a pool with ingress, and the instructions say to widen first", () => {
  const topology = resolveSite({ ...withInfraPool({ taints: [INFRA_TAINT] }), workers: {} });
  const members = listPools(topology).map((pool) => `${pool.port} ${pool.members.map(({ name }) => name)}`);
  expect(members.slice(2)).toEqual(["443 infra-0,infra-1", "80 infra-0,infra-1"]);
  for (const render of [renderHaproxy, renderRouterTable])
    expect(render(topology)).toContain("add these members before you deploy");
});
