import { FAULTS } from "../../lab/faults";
import { SSH_BANNER } from "../../lab/network/listeners";
import { Rig, errorCount } from "../support/rig";
import { type Draft, sample } from "../support/sites";
import { eventsDuring, readyNodes, vmNames } from "../support/world";

/** The NAS that every lab has. */
const FOREIGN_VM = 9001;
const [FIRST, SECOND, FREE] = ["192.168.50.21", "192.168.50.22", "192.168.50.23"];

let rig: Rig;
/** The site as last deployed. Each test edits a copy. */
let deployed: Draft = {
  ...sample(),
  workers: { nodes: { a: { ip: FIRST, dataDisksGiB: [50, 100] }, b: { ip: SECOND, dataDisksGiB: [50] } } },
};

const workers = (): Draft => rig.site.workers.nodes;

async function refusal(...args: string[]): Promise<string> {
  const ran = await rig.tryPlan(...args);
  expect({ errors: errorCount(ran), text: ran.text }).toMatchObject({ errors: 1 });
  return ran.text;
}

async function deleteVm(name: string): Promise<void> {
  const [id, { host }] = [...rig.lab.proxmox.vms].find(([, vm]) => vm.name.startsWith(`${name}.`))!;
  await rig.lab.proxmox.call("POST", `/nodes/${host}/qemu/${id}/status/stop`);
  await rig.lab.proxmox.call("DELETE", `/nodes/${host}/qemu/${id}`);
}

/** Deploys, and returns the steps by which nodes left and came back. */
async function deploy(): Promise<string[]> {
  const events = await eventsDuring(rig, () => rig.apply());
  deployed = rig.site;
  return events.filter((event) => /^(cordon|vm-destroyed|node-ready) /.test(event));
}

beforeAll(async () => {
  rig = await Rig.start(deployed);
  await rig.install();
});
beforeEach(() => void (rig.site = structuredClone(deployed)));
afterAll(() => rig.stop());

describe("the plan refuses", () => {
  test("a worker's new address while its data disks keep their generation, even with allowDestroy", async () => {
    workers().a.ip = FREE;
    rig.site.allowDestroy = true;
    expect(await refusal()).toMatch(/wipe a\.\S+ and its data disks \(50, 100 GiB\).*generation to 2/);
  });

  test("-replace of a VM with data disks", async () => {
    expect(await refusal("-replace=proxmox_virtual_environment_vm.site_node_b")).toContain("[data-disks]");
  });

  test("a data disk taken from the middle of the list", async () => {
    workers().a.dataDisksGiB = [100];
    expect(await refusal()).toContain("go from [50, 100] to [100]");
  });

  test("two workers that trade addresses, and says how to move them one at a time", async () => {
    [workers().a.ip, workers().b.ip] = [SECOND, FIRST];
    const { status, text } = await rig.tryPlan();
    expect(text).toMatch(/\[address-held\].*raise its generation/);
    expect(text.match(/Move them one at a time/g)).toHaveLength(1);
    expect(status).toBe(1);
  });

  test("two workers that Terraform would remove together", async () => {
    Object.assign(workers().a, { ip: FREE, generation: 2 });
    workers().b.generation = 2;
    expect(await refusal()).toContain("[one-at-a-time]");
  });

  test("to rebuild the last worker that can run a router", async () => {
    delete workers().a;
    workers().b.generation = 2;
    expect(await refusal()).toMatch(/b\.\S+ stays: without it the routers/);
  });

  test("a foreign VM's id for a worker or the boot host", async () => {
    Object.assign(workers().a, { vmId: FOREIGN_VM, generation: 2 });
    expect(await refusal()).toMatch(/VM id 9001 of a\.\S+ is taken by nas/);

    rig.site = structuredClone(deployed);
    rig.site.bootHost.vmId = FOREIGN_VM;
    expect(await refusal()).toMatch(/VM id 9001 of boot-host\.\S+ is taken by nas/);
  });

  test("a machine, new or rebuilt, whose VM could not be made or whose address is in use", async () => {
    const taken = "192.168.50.99";
    rig.lab.world.network.attach((ip) => (ip === taken ? () => SSH_BANNER : undefined));
    workers().c = taken;
    expect(await refusal()).toContain("[address-in-use]");

    delete workers().c;
    rig.site.bootHost.ip = taken;
    expect(await refusal()).toContain("[address-in-use]");

    rig.site = structuredClone(deployed);
    workers().a.generation = 2;
    const { storages } = rig.lab.proxmox.hosts.get("pve")!;
    const storage = storages.get("local-lvm")!;
    const { content } = storage;
    storage.content = [];
    expect(await refusal().finally(() => (storage.content = content))).toContain("[no-images-content]");
  });

  test("a control-plane node's new address, when allowDestroy names another cluster", async () => {
    rig.site.controlPlane.nodes["master-0"] = FREE;
    rig.site.allowDestroy = "dev.example.com";
    expect(await refusal()).toContain("allowDestroy names dev.example.com, but this cluster is prod02.");
  });
});

test("raised generations rebuild the workers one at a time, and cannot be lowered again", async () => {
  workers().a.generation = workers().b.generation = 2;

  const steps = await deploy();

  const rebuild = (name: string) => [`cordon ${name}`, `vm-destroyed ${name}`, `node-ready ${name}`];
  const order = steps[0] === "cordon a" ? ["a", "b"] : ["b", "a"];
  expect(steps).toEqual(order.flatMap(rebuild));

  rig.site = structuredClone(deployed);
  delete workers().a.generation;
  expect(await refusal()).toContain("[generation-lowered]");
});

test("a rebuilt worker that does not come back keeps the next one, also in the following deploy", async () => {
  workers().a.generation = workers().b.generation = 3;
  rig.site.timeouts = { readyMinutes: 0.02 };
  let rebuilt = "";
  rig.lab.proxmox.once("start", ({ name }) => rig.lab.machines.get((rebuilt = name[0])).powerOff());

  const events = await eventsDuring(rig, async () => {
    for (let run = 0; run < 2; run++)
      expect((await rig.tryApply()).text).toMatch(/is not Ready, so \S+ stays as it is/);
  });
  expect(events.filter((event) => event.startsWith("vm-destroyed"))).toEqual([`vm-destroyed ${rebuilt}`]);

  rig.lab.machines.get(rebuilt).powerOn();
  delete rig.site.timeouts;
  const other = rebuilt === "a" ? "b" : "a";
  expect((await deploy()).filter((step) => step.startsWith("vm-"))).toEqual([`vm-destroyed ${other}`]);
});

test("a worker moves to a free address with its next generation", async () => {
  Object.assign(workers().a, { ip: FREE, generation: 4 });
  expect(await deploy()).toEqual(["cordon a", "vm-destroyed a", "node-ready a"]);
  expect((await rig.plan()).summary).toEqual([]);
});

test("workers whose VMs are gone are built again only with their next generation, and need not take turns", async () => {
  await deleteVm("b");
  expect(await refusal()).toMatch(/b\.\S+: its VM is gone.*generation to 4/);

  await deleteVm("a");
  Object.assign(workers().a, { ip: FIRST, generation: 5 });
  workers().b.generation = 4;
  await deploy();
  expect(readyNodes(rig)).toEqual(["a", "b", "master-0", "master-1", "master-2"]);
});

test("a broken boot chain keeps a worker from being wiped, and a new one from being started", async () => {
  await FAULTS["corrupt-rootfs"].apply(rig.lab);
  workers().c = FREE;
  expect((await rig.tryApply()).text).toMatch(/The checks before c\.\S+ starts found 1 error/);
  expect(vmNames(rig)).not.toContain("c");

  await FAULTS["mcs-port-closed"].apply(rig.lab);
  workers().a.generation = 6;
  expect(await refusal()).toMatch(/The checks before a machine is added, replaced or changed.*22623/);
});

test("a control-plane node whose VM is gone is reported once, with the ways out", async () => {
  await deleteVm("master-0");
  const text = await refusal();
  expect(text).toMatch(/master-0\.\S+: its VM is gone.*restore it.*allowDestroy: true/);
  expect(text).not.toContain("Undo");
});
