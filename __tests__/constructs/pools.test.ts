import { TerraformVariable } from "cdktf";
import { Haproxy, OkdSite } from "../..";
import { INFRA_TAINT, withInfraPool } from "../support/pools";
import { type Draft, sample } from "../support/sites";
import { VM, addressesIn, synthesized, synthesizedSite } from "../support/synth";

const settings = (stack: Draft) => stack.resource.okdsite_cluster.site_cluster.node_settings;
const members = (stack: Draft) =>
  Object.keys(Object.values<Draft>(stack.resource.okdsite_haproxy)[0].backends.https.servers).sort();

test("a node keeps its addresses and its VM in another pool, and a site without the keys has no settings", () => {
  const plain = synthesizedSite(sample());
  const { workers, ...rest } = sample();
  const moved = synthesizedSite({ ...rest, pools: { general: workers } });

  expect(settings(plain)).toBeUndefined();
  expect(addressesIn(moved)).toEqual(addressesIn(plain));
  for (const type of [VM, "okdsite_admission", "okdsite_node", "okdsite_installation", "okdsite_boot_files"])
    expect(moved.resource[type]).toEqual(plain.resource[type]);
});

test("addWorker gives the same stack in a pool as the props do", () => {
  const site = withInfraPool({ datastore: "fast", dataDisksGiB: [50] });
  const { "infra-1": address, ...nodes } = site.pools.infra.nodes;
  const added = synthesized((stack) => {
    const built = new OkdSite(stack, "site", { ...site, pools: { infra: { ...site.pools.infra, nodes } } });
    expect(() => built.addWorker("x", address, "gpu")).toThrow("no pool named gpu");
    expect(() => built.addWorker("x", nodes["infra-0"])).toThrow("address-duplicate");
    built.addWorker("infra-1", address, "infra");
  });

  expect(added.resource).toEqual(synthesizedSite(site).resource);
  expect(members(added)).toEqual(["infra-0", "infra-1"]);
  expect(Object.values(settings(added))[1]).toMatchObject({ pool: "infra", taints: [INFRA_TAINT], ingress: true });
  expect(added.resource[VM]["site_node_infra-1"].disk).toMatchObject([
    { datastore_id: "fast", size: 120 },
    { datastore_id: "fast", size: 50 },
  ]);
});

test("a pool's datastore and sizes may be tokens, and its taints may not", () => {
  const stack = synthesized((scope) => {
    const { stringValue, numberValue } = new TerraformVariable(scope, "v", {});
    expect(() => new OkdSite(scope, "other", withInfraPool({ taints: [stringValue] }))).toThrow("pools.infra.taints.0");
    scope.node.tryRemoveChild("other");
    const nodes = { "Infra-0": { ip: "192.168.50.31", diskGiB: numberValue } };
    new OkdSite(scope, "site", withInfraPool({ datastore: stringValue, nodes }));
  });
  expect(stack.resource[VM]["site_node_infra-0"].disk).toMatchObject([{ datastore_id: "${var.v}", size: "${var.v}" }]);
});

test("a load balancer of the app's own keeps every node that a router may be leaving", () => {
  const stack = synthesized((scope) => {
    new OkdSite(scope, "site", { ...withInfraPool(), loadBalancer: new Haproxy(scope, "own") });
  });
  expect(members(stack)).toEqual(expect.arrayContaining(["infra-0", "infra-1", "worker-0", "worker-1"]));
});

test("a node alone takes the same settings, and checks them", () => {
  const stack = synthesized((scope) => {
    const { installation } = new OkdSite(scope, "site", sample());
    const node = { role: "worker", ip: "192.168.50.40", mac: "02:00:00:00:00:40" } as const;
    installation.addNode("extra", { ...node, pool: "edge", kernelArguments: ["nosmt"] });
    expect(() => installation.addNode("a", { ...node, taints: ["gpu"] })).toThrow("which is not a taint");
    expect(() => installation.addNode("b", { ...node, role: "master", ingress: true })).toThrow("only to workers");
  });
  expect(Object.values(settings(stack))).toEqual([
    { role: "worker", pool: "edge", labels: { "node-role.kubernetes.io/edge": "" }, kernel_arguments: ["nosmt"] },
  ]);
});
