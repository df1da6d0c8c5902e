/** Pools through real Terraform: what one apply does, and in which order. */
import type { KubeNode } from "../../lab/cluster/objects";
import { readPlan } from "../../review/plan";
import { buildReport } from "../../review/report";
import { lines } from "../review/support";
import { INFRA_TAINT, withInfraPool } from "../support/pools";
import { Rig, until } from "../support/rig";
import { eventsDuring } from "../support/world";

let rig: Rig;
const short = (name: string) => name.split(".")[0];
const cluster = () => rig.lab.cluster().installation!;
const node = (name: string) => cluster().store.get("nodes", `${name}.${rig.topology.domain}`)!;
const taints = ({ spec }: KubeNode) => (spec.taints ?? []).map(({ key, effect }) => `${key}:${effect}`);
const routers = () => cluster().nodes.routerNodes().map(short).sort();
const kernel = (name: string) =>
  cluster().kernels.read([...cluster().members.keys()].find(({ hostname }) => short(hostname) === name)!);
const members = () =>
  rig.lab.opnsense
    .rows("haproxy.server")
    .filter(({ port }) => port === "443")
    .map(({ address }) => rig.topology.nodes.find(({ ip }) => ip === address)?.name)
    .sort();

/** Notes each moment at which a request to the ingress address finds no router, and each router outside the pool. */
async function gapsDuring(work: () => Promise<unknown>): Promise<string[]> {
  const gaps: string[] = [];
  const [client] = [...cluster().members.keys()].filter(({ role }) => role === "master");
  const look = () => {
    if (!client.reaches(`shop.apps.${rig.topology.domain}`, 443)) gaps.push(`no answer with ${routers()}`);
    gaps.push(...routers().filter((name) => !members().includes(name)));
  };
  const timer = setInterval(look, 50);
  cluster().store.watchers.add(look);
  await work().finally(() => (clearInterval(timer), cluster().store.watchers.delete(look)));
  return gaps;
}

/** From now on, the list gets each node of the pool that has a Node without its taint. */
function watchForUntainted(): string[] {
  const untainted: string[] = [];
  cluster().store.watchers.add(({ resource, object }) => {
    const name = short(object.metadata.name);
    if (resource === "nodes" && name in rig.site.pools.infra.nodes && !taints(object as KubeNode).includes(INFRA_TAINT))
      untainted.push(name);
  });
  return untainted;
}

beforeAll(async () => {
  const site = withInfraPool({
    kernelArguments: "iommu=pt console=ttyS0,115200",
    labels: { "example.com/tier": "edge" },
  });
  site.controlPlane.labels = { "example.com/tier": "core" };
  rig = await Rig.start(site);
});
afterAll(() => rig.stop());

test("an install places the routers, and a tainted node never exists without its taint", async () => {
  const installing = rig.apply();
  await until(() => rig.lab.cluster().installation);
  const untainted = watchForUntainted();
  await installing;

  expect(untainted).toEqual([]);
  expect([routers(), members()]).toEqual(Array(2).fill(["infra-0", "infra-1"]));
  expect(node("infra-0").metadata.labels).toMatchObject({
    "node-role.kubernetes.io/worker": "",
    "node-role.kubernetes.io/infra": "",
    "example.com/tier": "edge",
  });
  expect(node("master-2").metadata.labels).toMatchObject({ "example.com/tier": "core" });
  expect(kernel("infra-1").running.slice(-2)).toEqual(["iommu=pt", "console=ttyS0,115200"]);
  expect(rig.lab.events.map(({ kind }) => kind)).not.toContain("kernel-staged");
});

test("two nodes swap pools in one apply: nothing is rebuilt, ingress has no gap, and others' marks stay", async () => {
  const old = node("infra-0");
  cluster().store.put("nodes", {
    ...old,
    metadata: { ...old.metadata, labels: { ...old.metadata.labels, theirs: "1" } },
    spec: { taints: [...old.spec.taints!, { key: "theirs", effect: "PreferNoSchedule" }] },
  });
  const { workers, pools } = rig.site;
  [workers.nodes["infra-0"], pools.infra.nodes["worker-0"]] = [pools.infra.nodes["infra-0"], workers.nodes["worker-0"]];
  delete pools.infra.nodes["infra-0"];
  delete workers.nodes["worker-0"];
  let [events, text] = [[] as string[], ""];

  const gaps = await gapsDuring(async () => {
    events = await eventsDuring(rig, async () => ({ text } = await rig.apply()));
  });

  expect(gaps).toEqual([]);
  expect([routers(), members()]).toEqual(Array(2).fill(["infra-1", "worker-0"]));
  // This apply also retires bootstrap.
  expect(events.filter((event) => /^(vm-|cordon|disk-)/.test(event) && !event.endsWith("bootstrap"))).toEqual([]);
  expect(events.filter((event) => event === "service-restarted haproxy")).toHaveLength(2);
  expect(taints(node("infra-0"))).toEqual(["theirs:PreferNoSchedule"]);
  expect(Object.keys(node("infra-0").metadata.labels!).sort()).toEqual([
    "kubernetes.io/hostname",
    "node-role.kubernetes.io/worker",
    "theirs",
  ]);
  expect(text).toContain("The new kernel arguments of infra-0 and worker-0 wait for a restart");
  expect((await rig.plan()).summary).toEqual([]);
  expect((await rig.cli("status")).text).toContain(
    "worker-0 waits for a restart: kernel arguments +iommu=pt +console=ttyS0,115200.",
  );
});

test("`restart --pending` takes a node whose kernel arguments wait", async () => {
  const { text } = await rig.cli("restart", "--pending", "--node", "worker-0", "--node", "worker-1", "--yes");

  expect(text).toContain("1 node to restart");
  expect(kernel("worker-0").running).toContain("iommu=pt");
});

test("with manageCluster the deploy restarts the other node, repairs a taint, and gives the routers back", async () => {
  cluster().store.put("nodes", { ...node("infra-1"), spec: {} });
  rig.site.manageCluster = true;
  rig.site.pools.infra.ingress = false;
  await rig.plan();
  const { stdout } = await rig.terraform("show", "-json", "plan").done;
  expect(lines(buildReport(readPlan(JSON.parse(stdout), "plan.json")))).toEqual(
    expect.arrayContaining([
      "disruptive: restarts infra-0, behind the health gate",
      "disruptive: moves the routers to the nodes that they ran on before",
      `low drift: repairs infra-1, which lacks the taint ${INFRA_TAINT}`,
    ]),
  );

  const events = await eventsDuring(rig, () => rig.terraform("apply", "plan").done);

  expect(events.filter((event) => event.startsWith("vm-"))).toEqual(["vm-stopped infra-0", "vm-started infra-0"]);
  expect(kernel("infra-0").running).not.toContain("iommu=pt");
  expect(taints(node("infra-1"))).toEqual([INFRA_TAINT]);
  expect(routers()).toEqual(["infra-0", "worker-1"]);
  expect(members()).toEqual(["infra-0", "infra-1", "worker-0", "worker-1"]);
  expect((await rig.plan()).summary).toEqual([]);
});

test("a deploy that ends while the routers move leaves the balancer wide, and the next one narrows it", async () => {
  Object.assign(rig.site.pools.infra, { ingress: true, taints: [INFRA_TAINT, "dedicated=edge:NoExecute"] });
  const gaps = await gapsDuring(async () => {
    rig.site.timeouts = { readyMinutes: 0.01 };
    rig.lab.requestHook = ({ method, path }) =>
      method === "PATCH" && path.includes("ingresscontrollers") ? "500" : undefined;
    expect((await rig.tryApply()).text).toContain("The routers have not finished moving: the API fails");
    expect(members()).toEqual(["infra-0", "infra-1", "worker-0", "worker-1"]);
    expect(taints(node("infra-1"))).toEqual([INFRA_TAINT]);

    rig.lab.requestHook = undefined;
    delete rig.site.timeouts;
    await rig.apply();
  });

  expect(gaps).toEqual([]);
  expect([routers(), members()]).toEqual(Array(2).fill(["infra-1", "worker-0"]));
  expect(taints(node("infra-1"))).toEqual([INFRA_TAINT, "dedicated:NoExecute"]);
});

test("the pool's nodes are rebuilt in turns, and each comes back with its taint and a router", async () => {
  const { nodes } = rig.site.pools.infra;
  for (const name of Object.keys(nodes)) nodes[name] = { ip: nodes[name], generation: 2 };
  const untainted = watchForUntainted();

  const events = await eventsDuring(rig, () => rig.apply());

  expect(untainted).toEqual([]);
  expect(events.filter((event) => event.startsWith("disk-written"))).toHaveLength(2);
  await until(() => routers().join() === "infra-1,worker-0");
});
