/** Moves of a node's VM, through the node resource's own refresh, plan and update. */
import { waitForHealth } from "../../operations/health";
import { UNKNOWN } from "../../provider/protocol/types";
import { Session } from "../../provider/session";
import { nodeResource } from "../../systems/okd/live/resources/node";
import { vmHaResource } from "../../systems/proxmox/live/resources/vm-ha";
import { useInstalledSite } from "../support/installed";
import { interruptAtEveryRequest, isWrite } from "../support/interrupt";
import { listLeftovers } from "../support/power";
import { until } from "../support/rig";
import { type Draft, sample } from "../support/sites";

const nodes = sample().controlPlane.nodes;
const site = useInstalledSite("opnsense-3x2", {
  controlPlane: {
    nodes: {
      ...nodes,
      "master-1": { ip: nodes["master-1"], proxmoxNode: "pve2", datastore: "ceph" },
      "master-2": { ip: nodes["master-2"], proxmoxNode: "pve3", datastore: "local-zfs" },
    },
  },
});

const vmOf = (name = "worker-0") => site.lab.proxmox.vms.get(site.hand.node(name).vm!.id)!;
const onVm = (method: string, path: string, parameters = {}, vm = vmOf()) =>
  site.lab.proxmox.call(method, `/nodes/${vm.host}/qemu/${vm.id}/${path}`, parameters);
const place = (name?: string) => `${vmOf(name).host} ${vmOf(name).config.scsi0!.split(":")[0]}`;

/** A node's state, as if it were declared where it is now, but for `changes`. */
function declare(name: string, { host, ha, ...changes }: Draft = {}): Draft {
  const { fqdn, role, mac, vm } = site.hand.node(name);
  const { config, bootOrder, cpuType, vcpus, memoryBytes } = vmOf(name);
  const hardware = {
    ...{ cores: vcpus, cpu_type: cpuType, memory_mib: memoryBytes / 2 ** 20, firmware: "bios", boot_order: bootOrder },
    ...{ datastore: config.scsi0!.split(":")[0], disks_gib: [vm!.diskGiB], bridge: "vmbr0", vlan: null, mac },
    ...(config.hostpci0 && { pci_slots: ["hostpci0"], pci_mappings: ["gpu"] }),
    ...changes,
  };
  const proxmox_node = host ?? vmOf(name).host;
  return {
    ...{ name: fqdn, role, cluster: "lab", installation: "1", misplaced: null, cold_move: null },
    ...{ kubeconfig: site.kubeconfig, api_address: site.topology.apiVip },
    vm: { id: vm!.id, instance: "1", name: fqdn, proxmox: "default", address: name, proxmox_node, hardware, ha },
  };
}

let warnings: string[];
function openRun(signal = new AbortController().signal): Draft {
  const minutes = { drain: 0.05, ready: 0.5 };
  const provider = new Session({ clusters: { lab: { nodes: [], minutes } } } as Draft);
  const members = [...site.topology.masters, ...site.topology.workers];
  provider.once(["resources"], async () =>
    members.map(({ name }) => ({ type: "okdsite_node", attributes: declare(name) })),
  );
  provider.once(["state"], async () => undefined);
  return { provider, signal, memo: {}, warn: (...texts: string[]) => warnings.push(texts.join(": ")) };
}

async function plan(stored: Draft, wanted: Draft, run = openRun()): Promise<[planned: Draft, prior: Draft]> {
  const prior = await nodeResource.read!(stored, run);
  const change: Draft = { prior, planned: { ...wanted }, replace: new Set() };
  await nodeResource.plan!(change, run);
  expect(change.replace.size).toBe(0);
  return [change.planned, prior];
}

async function deploy(stored: Draft, wanted: Draft, signal?: AbortSignal): Promise<void> {
  await nodeResource.update!(...(await plan(stored, wanted)), openRun(signal));
}

const move = (changes: Draft, name = "worker-0") => deploy(declare(name), declare(name, changes));
const powerEvents = (from: number) =>
  site.lab.events
    .slice(from)
    .flatMap(({ kind, subject }: Draft) => (kind.startsWith("vm-") ? `${kind} ${subject.split(".")[0]}` : []));

beforeAll(async () => {
  await onVm("POST", "move_disk", { disk: "scsi0", storage: "ceph", delete: 1 }, vmOf("master-1"));
  jest.spyOn(console, "error").mockReturnValue();
  // A guest of the CPU type host crashes on pve3.
  site.lab.proxmox.host("pve3").cpuFlags = site.lab.proxmox.host("pve").cpuFlags.filter((flag) => flag !== "aes");
});
beforeEach(() => void (warnings = []));
afterEach(() => expect(listLeftovers(site)).toEqual([]));

test("a node moves live between hosts and datastores, local or shared, with what is on its disks", async () => {
  const [from, installed] = [site.lab.events.length, vmOf().disks.get("scsi0")!.installed];
  await onVm("PUT", "config", { scsi5: "local-lvm:7" });
  const volumes = site.lab.proxmox.snapshot().volumes.length;

  for (const changes of [{ host: "pve2" }, { host: "pve", datastore: "ceph" }, { datastore: "local-lvm" }])
    await move(changes);

  expect([place(), powerEvents(from)]).toEqual(["pve local-lvm", []]);
  expect([...vmOf().disks.keys()]).toEqual(["scsi0", "scsi5"]);
  expect(vmOf().disks.get("scsi0")!.installed).toBe(installed);
  expect(site.lab.proxmox.snapshot().volumes).toHaveLength(volumes);
  expect(warnings).toContainEqual(
    expect.stringMatching(/moves from pve2 to pve and from local-lvm to ceph.*keeps running/),
  );
  for (const key of ["scsi5", "unused0"]) await onVm("PUT", "config", { delete: key });
});

test("a move that cannot work is refused by the plan, which changes nothing", async () => {
  const { proxmox } = site.lab;
  const [target, before] = [proxmox.host("pve2"), proxmox.snapshot()];
  const refusal = async (changes: Draft, spoiled: object = target, fault: object = {}): Promise<string> => {
    const original = { ...spoiled };
    Object.assign(spoiled, fault);
    const outcome = await plan(declare("worker-0"), declare("worker-0", { host: "pve2", ...changes })).catch(String);
    Object.assign(spoiled, original);
    return String(outcome);
  };
  const withoutMigrate = { "/": proxmox.privileges["/"]!.filter((each) => each !== "VM.Migrate") };

  expect(await refusal({ host: "pve9" })).toContain("[missing-host]");
  expect(await refusal({}, target, { online: false })).toContain("[host-offline]");
  expect(await refusal({ datastore: "local-zfs" })).toContain("pve2 has no active datastore local-zfs");
  expect(await refusal({ datastore: "local" })).toContain("[no-images-content]");
  expect(await refusal({}, target, { bridges: [] })).toContain("pve2 has no active bridge vmbr0");
  expect(await refusal({}, target, { memoryBytes: vmOf("master-1").memoryBytes + vmOf().memoryBytes / 2 })).toContain(
    "[low-memory]",
  );
  expect(await refusal({}, target, { cpus: 0 })).toContain("[too-few-cpus]");
  expect(await refusal({}, target.storages.get("local-lvm")!, { type: "lvm", totalBytes: 2 ** 36 })).toContain(
    "[full-datastore]",
  );
  expect(await refusal({}, proxmox, { privileges: withoutMigrate })).toContain("lacks VM.Migrate");
  expect(await refusal({ host: "pve3", datastore: "local-zfs" })).toContain(
    "from local-lvm (lvmthin) to local-zfs (zfspool)",
  );
  expect(proxmox.snapshot()).toEqual(before);
});

test("two VMs that fit a host only one at a time are refused together", async () => {
  const target = site.lab.proxmox.host("pve2");
  const { memoryBytes } = target;
  target.memoryBytes = vmOf("master-1").memoryBytes + 1.5 * vmOf().memoryBytes;
  const run = openRun();
  await plan(declare("worker-0"), declare("worker-0", { host: "pve2" }), run);
  await expect(plan(declare("worker-1"), declare("worker-1", { host: "pve2" }), run)).rejects.toThrow(
    "this deploy's other VMs",
  );
  target.memoryBytes = memoryBytes;
});

test("a VM that a person moved goes back, or stays while its host is down; under HA it stays", async () => {
  const { proxmox } = site.lab;
  const [stored, withHa] = [declare("worker-0"), declare("worker-0", { ha: true })];
  proxmox.migrate(vmOf().id, "pve2");

  await deploy(withHa, withHa);
  expect([place(), warnings]).toEqual(["pve2 local-lvm", []]);

  proxmox.host("pve").online = false;
  await deploy(stored, stored);
  proxmox.host("pve").online = true;
  expect([place(), warnings]).toEqual([
    "pve2 local-lvm",
    [expect.stringMatching(/stays there for now.*pve is offline/)],
  ]);

  await deploy(stored, stored);
  expect([place(), warnings[1]]).toEqual(["pve local-lvm", expect.stringContaining("moves back from pve2 to pve")]);
});

test("a VM under HA is moved by HA, live or not, and the deploy waits for that", async () => {
  const from = site.lab.events.length;
  site.lab.proxmox.ha.set(vmOf("master-1").id, { state: "started" });
  await move({ host: "pve" }, "master-1");
  expect([place("master-1"), powerEvents(from)]).toEqual(["pve ceph", []]);
  await move({ host: "pve3" }, "master-1");
  expect([place("master-1"), powerEvents(from)]).toEqual(["pve3 ceph", ["vm-stopped master-1", "vm-started master-1"]]);
});

test("a VM that goes to shared storage comes under HA only after its disks", async () => {
  const [run, { id }, { ha }] = [openRun(), vmOf(), site.lab.proxmox];
  const entry: Draft = { proxmox: "default", name: "worker-0", vm_id: id, datastores: ["ceph"], managed: true };
  const planned = await plan(declare("worker-0"), declare("worker-0", { datastore: "ceph", ha: true }));

  site.lab.proxmox.privileges["/"]!.push("Sys.Console");
  await vmHaResource.create(entry, run);
  expect(ha.has(id)).toBe(false);
  await nodeResource.update!(...planned, run);
  expect([place(), ha.has(id)]).toEqual(["pve ceph", true]);

  await vmHaResource.delete!(entry, run);
  await move({ datastore: "local-lvm" });
});

test("nodes that cannot move live take turns, behind the health gate", async () => {
  const names = ["worker-0", "worker-1"];
  const planAll = () => Promise.all(names.map((name) => plan(declare(name), declare(name, { host: "pve3" }))));
  const plans = await planAll();
  expect(plans.map(([planned]) => planned.cold_move)).toEqual([UNKNOWN, UNKNOWN]);
  expect(warnings[0]).toMatch(/the CPUs of pve and pve3 differ. It is drained/);
  const [from, run] = [site.lab.events.length, openRun()];
  const cordoned: string[][] = [];
  const look = () => cordoned.push(listLeftovers(site).filter((line) => line.includes("cordoned")));
  site.lab.proxmox.on("stop", look);

  await Promise.all(plans.map((each) => nodeResource.update!(...each, run)));

  site.lab.proxmox.off("stop", look);
  expect(cordoned.sort()).toEqual([["worker-0 is cordoned"], ["worker-1 is cordoned"]]);
  expect(powerEvents(from).map((event) => event.split(" ")[0])).toEqual([
    "vm-stopped",
    "vm-started",
    "vm-stopped",
    "vm-started",
  ]);
  expect(names.map(place)).toEqual(["pve3 local-lvm", "pve3 local-lvm"]);
});

test("a node with a device needs its mapping on the target, and a healthy cluster; a failed move puts it back", async () => {
  const { proxmox } = site.lab;
  proxmox.mappings.set("gpu", [{ host: "pve3" }, { host: "pve" }]);
  vmOf().config.hostpci0 = "mapping=gpu";
  await expect(move({ host: "pve2" })).rejects.toThrow("the resource mapping gpu has no device on pve2");

  const plans = await plan(declare("worker-0"), declare("worker-0", { host: "pve" }));
  proxmox.once("stop", () => (proxmox.host("pve").online = false));
  await expect(nodeResource.update!(...plans, openRun())).rejects.toThrow("[host-offline]");
  proxmox.host("pve").online = true;
  expect([place(), listLeftovers(site)]).toEqual(["pve3 local-lvm", []]);

  await site.hand.power("master-0", "stop");
  await until(() => listLeftovers(site).length > 0);
  await expect(move({ host: "pve" })).rejects.toThrow("[cluster-unhealthy]");
  await site.hand.power("master-0", "start");
  await waitForHealth(site.kubernetes, { timeoutMs: 30_000 });
});

test("a move that is killed at any write is finished by the next run", async () => {
  let [stored, wanted]: Draft[] = [];
  const writes = await interruptAtEveryRequest({
    at: (request) => isWrite(request) && !request.path.includes("eviction"),
    prepare() {
      const next =
        vmOf().host === "pve" ? { host: "pve3", datastore: "local-lvm" } : { host: "pve", datastore: "ceph" };
      [stored, wanted] = [declare("worker-0"), declare("worker-0", next)];
    },
    run: (signal) => deploy(stored, wanted, signal),
    async afterInterruption() {
      await Promise.all([...site.lab.proxmox.tasks.values()].map((task) => task.run()));
      // In a deploy, bpg/proxmox powers the VM on first.
      if (!vmOf().running) await onVm("POST", "status/start");
    },
    check() {
      expect([place(), listLeftovers(site)]).toEqual([`${wanted.vm.proxmox_node} ${wanted.vm.hardware.datastore}`, []]);
    },
  });
  expect(writes.join()).toMatch(/shutdown.*migrate.*start/);
});
