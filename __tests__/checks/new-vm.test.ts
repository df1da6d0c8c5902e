/** Proxmox's list of guests lags, and a VM has no name while it is being created. Neither makes it a stranger's. */
import { Vm } from "../../lab/proxmox/vm";
import { Rig } from "../support/rig";
import { firstHost } from "./cases";
import { doctor, lines, status } from "./look";

let rig: Rig;
let vm: Vm;

/** Leaves master-0 as Proxmox has it when the task that creates it begins. */
beforeEach(async () => {
  rig = await Rig.start("opnsense-3x2", { engine: false });
  rig.lab.proxmox.samples.everyMs = Infinity;
  vm = new Vm(rig.topology.masters[0].vm!.id, firstHost(rig));
  vm.config = { lock: "create" };
  rig.lab.proxmox.vms.set(vm.id, vm);
});
afterEach(() => rig.stop());

function finish(name = rig.topology.masters[0].fqdn) {
  vm.config = { name, net0: `virtio=${rig.topology.masters[0].mac},bridge=vmbr0` };
}

test("whose a VM is stays open while it is being created", async () => {
  const found = await doctor(rig);
  expect(lines(found)).toEqual([]);
  expect(found.unchecked).toContainEqual({
    rule: "vm-id-taken",
    reason: `Proxmox is still creating VM ${vm.id} on pve.`,
  });
});

test("a VM whose creation ends between two questions does not take its own MAC", async () => {
  rig.lab.requestHook = ({ service, path }) => void (service === "proxmox" && path.endsWith("/config") && finish());
  expect(lines(await doctor(rig))).toEqual([]);
  expect(vm.config.lock).toBeUndefined();
});

describe.each([
  ["has never seen", false],
  ["last saw unnamed", true],
])("a VM that the list %s", (_, isSampled) => {
  beforeEach(() => void (isSampled && rig.lab.proxmox.samples.take()));

  test("is the site's by its name, and its address is not in use by another", async () => {
    finish();
    vm.running = true;
    rig.lab.world.network.overrides.set(`${rig.topology.masters[0].ip}:22`, "connection refused");
    // A deploy's state holds the installation by now. This test has no state.
    const found = await doctor(rig, { skip: ["state-lost"] });
    expect(lines(found)).toEqual([]);
    expect(found.passed).toEqual(expect.arrayContaining(["vm-id-taken", "mac-taken", "address-in-use"]));
    expect((await status(rig)).nodes[1]).toMatchObject({ name: "master-0", vm: "running" });
  });

  test("is a stranger's by another name", async () => {
    finish("build-server");
    expect(lines(await doctor(rig))).toEqual([
      expect.stringMatching(/^error vm-id-taken: .* VM \d+ \(build-server\)/),
      expect.stringMatching(/^error mac-taken: .* VM \d+ \(build-server\)/),
    ]);
  });

  test("is not called a stranger's when its host does not answer", async () => {
    finish();
    rig.lab.requestHook = ({ path }) => (path.endsWith("/qemu") ? "500" : undefined);
    const found = await doctor(rig);
    expect(lines(found)).toEqual([]);
    expect(found.unchecked.map(({ rule }) => rule)).toContain("vm-id-taken");
  });
});

test("a VM takes nothing while it is being deleted, or when it goes between two questions", async () => {
  vm.config = { lock: "destroyed" };
  expect(lines(await doctor(rig))).toEqual([]);

  finish();
  rig.lab.requestHook = ({ path }) => void (path.endsWith("/qemu") && rig.lab.proxmox.vms.delete(vm.id));
  expect(lines(await doctor(rig))).toEqual([]);
});
