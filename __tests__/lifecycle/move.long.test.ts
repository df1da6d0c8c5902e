/** What Terraform and bpg/proxmox make of a new host or datastore. */
import { ClusterVm } from "../../constructs/cluster-vm";
import { readPlan } from "../../review/plan";
import { buildReport } from "../../review/report";
import { between, lines } from "../review/support";
import { listLeftovers } from "../support/power";
import { Rig, succeeded } from "../support/rig";
import { type Draft, sample } from "../support/sites";
import { eventsDuring } from "../support/world";

let rig: Rig;
afterEach(() => rig.stop());

const listPlaces = () =>
  [...rig.lab.proxmox.vms.values()]
    .filter(({ running }) => running)
    .map(({ name, host, config, drives }) => {
      const stores = drives.flatMap(([slot, { file = "" }]) =>
        file.includes(":") ? `${slot}@${file.split(":")[0]}` : [],
      );
      return [name.split(".")[0], host, ...stores, ...(config.unused0 ? ["unused"] : [])].join(" ");
    })
    .sort();

async function reviewPlan() {
  succeeded(await rig.tryPlan());
  return buildReport(readPlan(JSON.parse((await rig.terraform("show", "-json", "plan").done).stdout), "plan.json"));
}

const applyPlan = async () => {
  const events = await eventsDuring(rig, async () => succeeded(await rig.terraform("apply", "-no-color", "plan").done));
  return events.filter((event) => event.startsWith("vm-")).map((event) => event.split(".")[0]);
};

test("a site leaves its host and its datastore with all its disks, and stops only what cannot move live", async () => {
  const site = sample("single-node");
  site.workers = {
    nodes: {
      "worker-0": { ip: "192.168.60.21", dataDisksGiB: [50], firmware: "uefi" },
      "worker-1": { ip: "192.168.60.22", pciDevices: ["gpu"] },
    },
  };
  rig = await Rig.start(site);
  await rig.install();
  const { proxmox } = rig.lab;
  const worker = proxmox.vms.get(rig.topology.workers[0]!.vm!.id)!;
  await proxmox.call("PUT", `/nodes/pve/qemu/${worker.id}/config`, { scsi7: "local-lvm:7" });

  const old = structuredClone(site);
  site.proxmox.node = "pve2";
  Object.assign(site.workers.nodes["worker-0"], { datastore: "ceph", dataDisksGiB: [50] });
  const image = expect.stringMatching(/^low: replaces the image/);
  const moves = (risk: string) => [
    `${risk}: migrates node-0: Proxmox host pve → pve2`,
    `${risk}: migrates worker-0: Proxmox host pve → pve2, datastore local-lvm → ceph`,
    "disruptive: migrates worker-1: Proxmox host pve → pve2",
    `${risk}: migrates the boot host: Proxmox host pve → pve2`,
  ];
  expect(lines(between(old, site)).sort()).toEqual([...moves("disruptive").sort(), image]);
  expect(lines(await reviewPlan()).sort()).toEqual([...moves("low").sort(), image]);
  expect(await applyPlan()).toEqual(["vm-stopped worker-1", "vm-started worker-1"]);

  proxmox.migrate(worker.id, "pve");
  const { stdout } = await rig.cli("status", "--json");
  expect(JSON.parse(stdout).drift).toContainEqual(
    expect.objectContaining({ rule: "vm-moved", message: "worker-0 is on pve, and the site says pve2." }),
  );
  site.proxmox.datastore = "fast";
  expect(lines(await reviewPlan()).sort()).toEqual([
    "disruptive: moves the disks of the boot host: datastore local-lvm → fast",
    "low drift: migrates worker-0 back: Proxmox host pve → pve2",
    "low: moves the disks of node-0: datastore local-lvm → fast",
    "low: moves the disks of worker-1: datastore local-lvm → fast",
  ]);
  expect(await applyPlan()).toEqual(["vm-stopped boot-host", "vm-started boot-host"]);

  expect(listPlaces()).toEqual([
    "boot-host pve2 scsi0@fast scsi1@fast",
    "node-0 pve2 scsi0@fast",
    "worker-0 pve2 efidisk0@ceph scsi0@ceph scsi1@ceph scsi7@local-lvm",
    "worker-1 pve2 scsi0@fast",
  ]);
  expect([listLeftovers(rig), (await rig.plan()).summary]).toEqual([[], []]);
});

test("a VM is removed where it is, right after a deploy or a person has moved it", async () => {
  const site = sample("single-node");
  const nodes: Draft = Object.fromEntries([0, 1, 2].map((at) => [`worker-${at}`, { ip: `192.168.60.2${at}` }]));
  rig = await Rig.start({ ...site, controlPlane: { ...site.controlPlane, schedulable: true }, workers: { nodes } });
  await rig.install();
  const { proxmox } = rig.lab;
  const ids = rig.topology.workers.map(({ vm }) => vm!.id);
  const listHosts = () => ids.map((id) => proxmox.vms.get(id)?.host);
  nodes["worker-0"].proxmoxNode = "pve2";
  await rig.apply();
  expect(listHosts()).toEqual(["pve2", "pve", "pve"]);

  delete nodes["worker-0"];
  const { text } = succeeded(await rig.cli("up", "--yes"));
  expect(text).toContain("Told the state that worker-0.solo.example.com is on pve2.");
  expect(listHosts()).toEqual([undefined, "pve", "pve"]);

  proxmox.migrate(ids[1]!, "pve2");
  delete nodes["worker-1"];
  const before = rig.snapshot();
  expect(await rig.tryApply()).toMatchObject({ status: 1, text: expect.stringContaining("[vm-host-outdated]") });
  expect(rig.snapshot()).toEqual(before);
  succeeded(await rig.cli("up", "--yes"));
  expect(listHosts()).toEqual([undefined, undefined, "pve"]);

  proxmox.migrate(ids[2]!, "pve2");
  rig.site.allowDestroy = true;
  await rig.apply("-destroy");
  expect(listHosts()).toEqual([undefined, undefined, undefined]);
});

test("a ClusterVm alone migrates, and a guarded one also moves its disks while it runs", async () => {
  const place = { proxmoxNode: "pve", datastore: "local-lvm" };
  let isGuardedWanted = true;
  rig = await Rig.of((stack) => {
    const common = { ...place, bridge: "vmbr0", dataDisksGiB: [10] };
    new ClusterVm(stack, "plain", { ...common, name: "plain", datastore: "local-lvm" });
    if (isGuardedWanted) new ClusterVm(stack, "guarded", { ...common, name: "guarded", guarded: true });
  });
  // This gives the lab a second host, and a shared datastore.
  rig.site.bootstrap = { ...rig.site.bootstrap, proxmoxNode: "pve2" };
  rig.site.workers.datastore = "ceph";
  await rig.apply();

  Object.assign(place, { proxmoxNode: "pve2", datastore: "ceph" });
  expect(lines(await reviewPlan())).toEqual([
    expect.stringMatching(/^disruptive: migrates the VM plain .*: Proxmox host pve → pve2$/),
    expect.stringMatching(/^low: migrates the VM guarded .*, datastore local-lvm → ceph$/),
  ]);
  expect(await applyPlan()).toEqual([]);
  expect(listPlaces()).toEqual(["guarded pve2 scsi0@ceph scsi1@ceph", "plain pve2 scsi0@local-lvm scsi1@local-lvm"]);

  isGuardedWanted = false;
  expect((await rig.tryApply()).text).toContain("[vm-host-outdated]");
  await rig.repair();
  await rig.apply();
  expect(listPlaces()).toEqual(["plain pve2 scsi0@local-lvm scsi1@local-lvm"]);
});
