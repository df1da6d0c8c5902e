import { readdirSync } from "node:fs";
import { findAutomaticFolder } from "../../project/backups";
import { useDeployedSite } from "../support/installed";
import { errorCount, until } from "../support/rig";
import { type Draft, sample } from "../support/sites";
import { eventsDuring, vmNames } from "../support/world";

const site = useDeployedSite();
/** The site as last deployed. Each test edits a copy. */
let deployed: Draft = sample();

const masters = (): Draft => site.rig.site.controlPlane.nodes;
const installation = () => site.lab.cluster().installation!;
const raise = (at: number, generation = 2) => (masters()[`master-${at}`] = { ip: `192.168.50.1${at + 1}`, generation });
const hasOverride = () => "unsupportedConfigOverrides" in installation().store.get("etcds", "cluster")!.spec;

async function refusal(): Promise<string> {
  const ran = await site.rig.tryPlan();
  expect({ errors: errorCount(ran), text: ran.text }).toMatchObject({ errors: 1 });
  return ran.text;
}

/** Deploys, and returns the steps by which nodes left and joined etcd. */
async function deploy(): Promise<string[]> {
  const events = await eventsDuring(site.rig, () => site.rig.apply());
  deployed = site.rig.site;
  const { members } = installation().etcd;
  const voters = members.filter(({ isLearner, machine }) => !isLearner && machine.running);
  expect(voters.map(({ name }) => name.split(".")[0]).sort()).toEqual(Object.keys(masters()).sort());
  expect(members).toEqual(voters);
  expect(hasOverride()).toBe(false);
  expect(site.lab.cluster().nodes.filter(({ spec }) => spec.unschedulable)).toEqual([]);
  expect(site.lab.events.filter(({ kind }) => kind === "quorum-lost")).toEqual([]);
  return events.filter((event) => /^(cordon|vm-destroyed|member-removed|member-promoted) /.test(event));
}

beforeEach(() => void (site.rig.site = structuredClone(deployed)));

test("two new generations in one plan are refused, even with allowDestroy", async () => {
  raise(0);
  raise(1);
  site.rig.site.allowDestroy = true;
  expect(await refusal()).toMatch(
    /take master-0\S+ and master-1\S+ out of the control plane together. \[one-at-a-time\]/,
  );
});

test("a new generation replaces a live node, also when the deploy is interrupted with the override set", async () => {
  const { rig, lab } = site;
  raise(1);
  lab.proxmox.once("start", () => lab.cluster().hold("revision"));
  await rig.synth();
  const first = await eventsDuring(rig, async () => {
    const running = rig.terraform("apply", "-auto-approve", "-no-color");
    await Promise.race([
      running.done,
      until(() => hasOverride() && lab.cluster().nodes.length === 5 && lab.cluster().held.has("revision")),
    ]);
    running.signal("SIGINT");
    expect((await running.done).text).toContain("The wait was interrupted");
  });
  expect(first.filter((event) => /^(cordon|vm-destroyed|member-removed) /.test(event))).toEqual([
    "cordon master-1",
    "vm-destroyed master-1",
    "member-removed master-1",
  ]);
  expect(readdirSync(findAutomaticFolder(lab.dir, rig.topology.domain))).not.toEqual([]);
  expect(hasOverride()).toBe(true);

  lab.cluster().release("revision");
  expect((await deploy()).filter((step) => step !== "member-promoted master-1")).toEqual([]);
});

test("a node whose VM is gone names its next generation, keeps the others from going, and is built again", async () => {
  const { proxmox } = site.lab;
  const [id, { host }] = [...proxmox.vms].find(([, vm]) => vm.name.startsWith("master-0."))!;
  await proxmox.call("POST", `/nodes/${host}/qemu/${id}/status/stop`);
  await proxmox.call("DELETE", `/nodes/${host}/qemu/${id}`);
  proxmox.samples.take();

  raise(2);
  const { text } = await site.rig.tryPlan();
  expect(text).toMatch(/master-0\S+ its VM is gone.*set its generation to 2/);
  expect(text).toMatch(/Without master-2\S+ etcd would stop.*\[quorum-at-stake\]/);

  site.rig.site = structuredClone(deployed);
  raise(0);
  expect(await deploy()).toEqual(["member-removed master-0", "member-promoted master-0"]);
});

test("the control plane grows to five, and shrinks back one node at a time", async () => {
  Object.assign(masters(), { "master-3": "192.168.50.15", "master-4": "192.168.50.16" });
  expect((await deploy()).sort()).toEqual(["member-promoted master-3", "member-promoted master-4"]);

  site.rig.site = structuredClone(deployed);
  for (const name of ["master-1", "master-4"]) delete masters()[name];
  const leave = (name: string) => [`cordon ${name}`, `vm-destroyed ${name}`, `member-removed ${name}`];
  expect(await deploy()).toEqual(["master-1", "master-4"].flatMap(leave));
  expect(vmNames(site.rig).filter((name) => name.startsWith("master"))).toEqual(["master-0", "master-2", "master-3"]);
});

test("a deploy does not power on a control-plane node that has left etcd", async () => {
  const { proxmox } = site.lab;
  const [id, { host, name }] = [...proxmox.vms].find(([, vm]) => vm.name.startsWith("master-3."))!;
  await proxmox.call("POST", `/nodes/${host}/qemu/${id}/status/stop`);
  proxmox.samples.take();
  const { etcd, store } = installation();
  etcd.remove(etcd.members.find((member) => member.name === name)!.id);
  await site.kubernetes.request("DELETE", `/api/v1/nodes/${name}`);
  await until(() => Object.keys(store.get("configmaps", "openshift-etcd/etcd-endpoints")!.data).length === 2);

  expect(await refusal()).toMatch(/master-3\S+ has left the cluster.*\[former-member\]/);
});
