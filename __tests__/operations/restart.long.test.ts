/** The rolling restart on one site that Terraform has deployed: called directly, by its command, and by a deploy. */
import { waitForHealth } from "../../operations/health";
import { restartNodes } from "../../operations/restart";
import { listDeployedNodes } from "../../operations/restart/machines";
import type { RestartContext } from "../../operations/restart/node";
import { Pools } from "../../operations/restart/pools";
import { readResources } from "../../project/stacks";
import { readPlan } from "../../review/plan";
import { buildReport } from "../../review/report";
import { useDeployedSite } from "../support/installed";
import { interruptAt, interruptAtEveryRequest, isWrite } from "../support/interrupt";
import { succeeded, until } from "../support/rig";
import type { Draft } from "../support/sites";

const site = useDeployedSite();
let base: RestartContext;
let from = 0;
/** What was wrong at the moment when a VM stopped. */
const harms: string[] = [];

const short = (name: string) => name.split(".")[0];
const fqdn = (name: string) => `${name}.${site.topology.domain}`;
const stopped = () =>
  site.lab.events.slice(from).flatMap(({ kind, subject }) => (kind === "vm-stopped" ? short(subject) : []));
const kubeNode = (name: string) => site.lab.cluster().nodes.find(({ metadata }) => metadata.name === fqdn(name))!;
const members = () => site.lab.opnsense.haproxy.backends(() => true).flatMap((pool) => pool.members);
const takenOut = () => members().flatMap(({ name, status }) => (/DRAIN|MAINT/.test(status) ? `${name} ${status}` : []));
const vmOf = (name: string) => base.nodes.find((node) => node.name === fqdn(name))!.vm!;
const proxmox = (method: string, name: string, path: string, body?: Draft): Promise<Draft> =>
  site.lab.proxmox.call(method, `/nodes/${vmOf(name).proxmox_node}/qemu/${vmOf(name).id}/${path}`, body);
const healthy = () => waitForHealth(site.kubernetes, { timeoutMs: 30_000 });
const cordonByHand = (name: string, unschedulable: true | null) =>
  site.kubernetes.find(`/api/v1/nodes/${fqdn(name)}`, "PATCH", { spec: { unschedulable } });

function roll(names: string[], changes: Partial<RestartContext> = {}) {
  const asked = base.nodes.filter(({ name }) => names.includes(short(name)));
  return restartNodes({ ...base, ...changes }, asked, { remembers: true });
}

function expectAllInService() {
  const { nodes } = site.lab.cluster();
  expect(nodes.filter(({ spec }) => spec.unschedulable)).toEqual([]);
  const notes = nodes.flatMap(({ metadata }) => Object.keys(metadata.annotations ?? {}));
  expect(notes.filter((key) => key.startsWith("okd-site.invalid/"))).toEqual([]);
  expect(takenOut()).toEqual([]);
  expect(harms).toEqual([]);
  expect(site.lab.events.map(({ kind }) => kind)).not.toContain("quorum-lost");
}

beforeAll(async () => {
  const { rig, lab, kubernetes, topology } = site;
  base = {
    client: kubernetes,
    proxmox: () => site.proxmox,
    topology,
    minutes: { drain: 0.5, ready: 0.5 },
    signal: new AbortController().signal,
    report: () => undefined,
    nodes: listDeployedNodes(await readResources(rig.stackDir), rig.attributes("okdsite_installation").id),
    pools: Pools.connect(topology, lab.dir),
  };
});

function watchStops({ name }: { name: string }) {
  const { ip } = base.nodes.find((node) => node.name === name)!;
  if (!kubeNode(short(name)).spec.unschedulable) harms.push(`${name} was not cordoned`);
  if (members().some((each) => each.ip === ip && each.status === "UP")) harms.push(`${name} was in a pool`);
  const others = [...site.lab.machines].filter((each) => each.name !== name && each.stage !== "running");
  harms.push(...others.map((each) => `${each.name} was down beside ${name}`));
}

beforeEach(async () => {
  await site.lab.cluster().powerOn();
  await healthy();
  from = site.lab.events.length;
  harms.length = 0;
  site.lab.proxmox.on("stop", watchStops);
});
afterEach(() => site.lab.proxmox.off("stop", watchStops));

test("the command shows the order, needs consent, and restarts every node without reloading HAProxy", async () => {
  const { rig } = site;
  const [unasked, misspelt] = await Promise.all([rig.cli("restart"), rig.cli("restart", "--node", "mastr-1")]);
  expect(unasked).toMatchObject({ status: 2, text: expect.stringMatching(/1\. master-0 .* 5\. worker-1 .*--yes/) });
  expect(misspelt).toMatchObject({ status: 2, text: expect.stringContaining("Did you mean master-1?") });
  expect(stopped()).toEqual([]);

  const saved = site.lab.opnsense.snapshot();
  expect(await rig.restartsDuring(async () => succeeded(await rig.cli("restart", "--yes")))).toEqual({});
  expect(stopped()).toEqual(["master-0", "master-1", "master-2", "worker-0", "worker-1"]);
  expect(site.lab.opnsense.snapshot()).toEqual(saved);
  expectAllInService();
});

test("beside a dead member nothing is touched, and the dead one may be restarted", async () => {
  site.lab.proxmox.off("stop", watchStops);
  await proxmox("POST", "master-2", "status/stop");
  await until(() => site.lab.events.slice(from).some(({ kind }) => kind === "node-lost"));
  const writes: string[] = [];
  site.lab.requestHook = (request) => void (isWrite(request) && writes.push(request.path));
  await expect(roll(["master-0", "worker-0"])).rejects.toThrow(/master-0\S+ is not restarted.*master-2/);
  expect(writes).toEqual([]);

  await roll(["master-2"]);
  await healthy();
  expectAllInService();
});

test("a member that dies during the drain stops the shutdown, and the node goes back into service", async () => {
  site.lab.proxmox.off("stop", watchStops);
  const cluster = site.lab.cluster();
  cluster.addPod({ node: "worker-0", name: "slow", blockedByBudget: true });
  const report = (line: string) => {
    if (line.startsWith("Draining"))
      void proxmox("POST", "master-1", "status/stop").then(() => setTimeout(() => cluster.unblockPod("slow"), 200));
  };
  await expect(roll(["worker-0"], { report, minutes: { drain: 0.03, ready: 0.5 } })).rejects.toThrow(/master-1/);
  expect(stopped()).toEqual(["master-1"]);
  expectAllInService();
});

test("a blocked drain restarts nothing, and an operator's cordon and maintenance outlast a restart", async () => {
  const { lab } = site;
  lab.cluster().addPod({ node: "worker-1", name: "database", blockedByBudget: true });
  await expect(roll(["worker-1"], { minutes: { drain: 0.005, ready: 0.5 } })).rejects.toThrow(/default\/database/);
  expect(stopped()).toEqual([]);
  expectAllInService();
  lab.cluster().unblockPod("database");

  const backend = `${site.topology.domain}-http`;
  const server = `${backend}-worker-1`;
  await cordonByHand("worker-1", true);
  lab.opnsense.haproxy.setState(backend, server, "maint");
  await roll(["worker-1"]);
  expect([stopped(), kubeNode("worker-1").spec.unschedulable]).toEqual([["worker-1"], true]);
  expect(takenOut()).toEqual([`${server} MAINT`]);
  await cordonByHand("worker-1", null);
  lab.opnsense.haproxy.setState(backend, server, "ready");
});

test("a physical machine is drained and awaited, and put back if nobody reboots it", async () => {
  const nodes = base.nodes.map((node) => (node.name === fqdn("worker-0") ? { ...node, vm: null } : node));
  const asked = nodes.filter(({ vm }) => !vm);
  await expect(restartNodes({ ...base, nodes, minutes: { drain: 0.5, ready: 0.005 } }, asked)).rejects.toThrow(
    /has not reported a new boot/,
  );
  expectAllInService();

  const report = (line: string) => {
    if (line.startsWith("Reboot worker-0 now")) void proxmox("POST", "worker-0", "status/reboot");
  };
  await restartNodes({ ...base, nodes, report }, asked);
  expect(stopped()).toEqual(["worker-0"]);
  expectAllInService();
});

test.each([
  ["kill", "master-1", undefined],
  ["ctrl-c", "worker-0", isWrite],
] as const)("after a %s at any request of the restart of %s, a second run finishes it", async (by, name, at) => {
  const isGate = ({ path }: { path: string }) => /^\/apis\/|openshift-etcd\/(configmaps|pods\?)/.test(path);
  const interrupted = await interruptAtEveryRequest({
    by,
    // The gate sends its reads together, and its list of Nodes stands for them all.
    at: at ?? ((request) => isWrite(request) || !isGate(request)),
    prepare: () => void (from = site.lab.events.length),
    run: (signal) => roll([name], { signal }),
    afterInterruption(request) {
      if (by === "ctrl-c") expect(site.lab.machines.get(name).stage).not.toBe("off");
      // The last request removes the mark, so a run after that one is a new restart.
      const isOver = !JSON.stringify(kubeNode(name).metadata).includes("restarting") && stopped().length > 0;
      if (isOver && isWrite(request)) from = site.lab.events.length;
    },
    check() {
      expect(stopped()).toEqual([name]);
      expectAllInService();
    },
  });
  expect(interrupted.join()).toMatch(/server_state.*eviction.*status\/shutdown.*status\/start.*server_state/);
});

test("a second run skips the nodes that the first has restarted", async () => {
  const names = ["master-0", "master-1", "worker-0"];
  const run = (signal: AbortSignal) => roll(names, { signal });
  await interruptAt(1, { run, at: ({ path }) => path.endsWith("/status/shutdown") });
  expect((await roll(names)).done.map(({ name }) => short(name))).toEqual(["master-0"]);
  expect(stopped()).toEqual(names);
  expectAllInService();
});

test("a resize waits without manageCluster, and with it rolls only the nodes that need it", async () => {
  const { rig } = site;
  const resize = (pool: string, name: string, size: object) => {
    const node = rig.site[pool].nodes[name];
    rig.site[pool].nodes[name] = { ...(typeof node === "string" ? { ip: node } : node), ...size };
  };
  resize("controlPlane", "master-2", { cores: 6 });
  resize("workers", "worker-0", { memoryMiB: 12_288 });
  expect((await rig.apply()).text).toContain("okd-site restart --pending");
  expect(stopped()).toEqual([]);
  expect(succeeded(await rig.cli("restart", "--pending", "--node", "worker-0", "--yes")).text).toContain(
    "1. worker-0: memoryMiB 8192 → 12288",
  );

  rig.site.manageCluster = true;
  resize("workers", "worker-1", { cores: 6 });
  succeeded(await rig.tryPlan());
  const shown = succeeded(await rig.terraform("show", "-json", "plan").done).stdout;
  const { risk, changes } = buildReport(readPlan(JSON.parse(shown), "The plan"));
  expect(risk).toBe("disruptive");
  expect(changes.find(({ kind }) => kind === "restart nodes")).toMatchObject({
    summary: "restarts master-2, then worker-1, one at a time, behind the health gate",
    details: expect.arrayContaining(["master-2: cores 4 → 6", expect.stringContaining("leaves HAProxy's pools")]),
  });

  // The deploy fails with master-2 restarted but still cordoned.
  site.lab.requestHook = ({ service, method }) =>
    service === "kubernetes" && method === "PATCH" && stopped().includes("master-2") ? "500" : undefined;
  expect((await rig.terraform("apply", "-no-color", "plan").done).status).toBe(1);
  expect(kubeNode("master-2").spec.unschedulable).toBe(true);
  site.lab.requestHook = undefined;
  await rig.apply();
  expect(stopped()).toEqual(["worker-0", "master-2", "worker-1"]);
  expect(await proxmox("GET", "worker-1", "pending")).toContainEqual({ key: "cores", value: 6 });
  expectAllInService();
  expect((await rig.plan()).summary).toEqual([]);
});
