import { type Hardware, listEffects, isAnotherGuest } from "../../../systems/proxmox/vm-changes";

const wanted: Hardware = {
  cores: 4,
  cpu_type: "host",
  memory_mib: 16_384,
  firmware: "uefi",
  boot_order: ["scsi0", "net0"],
  datastore: "ssd",
  disks_gib: [120, 1024],
  bridge: "vmbr0",
  vlan: 40,
  mac: "02:00:00:aa:00:01",
};

const config = {
  name: "node",
  bios: "ovmf",
  boot: "order=scsi0;net0",
  cores: 4,
  cpu: "cputype=host",
  memory: "16384",
  efidisk0: "ssd:vm-100-disk-0,efitype=4m,size=4M",
  scsi0: "ssd:vm-100-disk-1,discard=on,iothread=1,size=120G",
  scsi1: "ssd:vm-100-disk-2,size=1T",
  ide2: "none,media=cdrom",
  unused0: "old:vm-100-disk-3",
  net0: "virtio=02:00:00:AA:00:01,bridge=vmbr0,firewall=0,tag=40",
};

const effects = (change: Partial<Hardware>, edit = {}) =>
  [...listEffects("node", 100, { ...wanted, ...change }, { ...config, ...edit }, wanted)].map(
    ({ fails = "warns", summary, remedy }) => `${fails}: ${summary} ${remedy}`,
  );

test.each([
  {},
  { cpu: "host", memory: 16_384 },
  { cpu: "host,flags=+aes", memory: "current=16384" },
  { scsi0: "ssd:vm-100-disk-1,size=122884M" },
  { scsi0: `file=ssd:100/vm-100-disk-1.raw,size=${120 * 2 ** 30}` },
])("the same VM, spelled %j, has nothing to change", (edit) => {
  expect(effects({}, edit)).toEqual([]);
});

test.each<[Partial<Hardware>, RegExp]>([
  [{ cores: 8, memory_mib: 32_768 }, /^warns: The resize .* cores 4 -> 8, memoryMiB 16384 -> 32768 pending/],
  [{ cpu_type: "x86-64-v3" }, /^warns: The new hardware .* cpuType host -> x86-64-v3 pending/],
  [{ disks_gib: [100, 1024] }, /^always: .* scsi0 .* cannot shrink to 100.* diskGiB to 120 or more/],
  [{ disks_gib: [120, 500] }, /^always: .* entry 1 of dataDisksGiB to 1024 or more/],
  [{ disks_gib: [120] }, /^warns: The disk scsi1 of node \(1024 GiB\) is unplugged at once, and not deleted/],
  [{ disks_gib: [200, 1024], cores: 8 }, /^while running: .* grow a disk of node and change its cores 4 -> 8/],
  [{ disks_gib: [120, 2048], firmware: "bios" }, /^while running: .* firmware uefi -> bios/],
  [{ bridge: "vmbr1" }, /^warns: .* from vmbr0, VLAN 40 to vmbr1, VLAN 40 at once/],
  [{ vlan: null }, /^warns: .* from vmbr0, VLAN 40 to vmbr0 at once/],
])("the change %j is explained", (change, effect) => {
  expect(effects(change)).toEqual([expect.stringMatching(effect)]);
});

test("a disk grows, and another is added, without a word", () => {
  expect(effects({ disks_gib: [200, 1024, 50] })).toEqual([]);
  expect(effects({ disks_gib: [120, 1024, 50], cores: 8 })).toEqual([expect.stringMatching(/^warns/)]);
});

test("a disk that was grown on Proxmox cannot go back", () => {
  expect(effects({}, { scsi0: "ssd:vm-100-disk-1,size=150G" })).toEqual([
    expect.stringMatching(/^always: .* has 150 GiB, and cannot shrink to 120/),
  ]);
});

test("a disk that was added by hand stays through a move, and stops a change to the other disks until it is declared", () => {
  const byHand = { scsi2: "other:vm-100-disk-9,size=8G" };
  expect(effects({ datastore: "zfs" }, byHand)).toEqual([expect.stringMatching(/^warns: The disk scsi2 .* It stays/)]);
  for (const disks_gib of [[200, 1024], [120]])
    expect(effects({ disks_gib }, byHand).at(-1)).toMatch(/^always: The disk scsi2 .* would unplug it/);
  expect(effects({ disks_gib: [120, 1024, 8] }, byHand)).toEqual([]);
  expect(effects({ disks_gib: [120, 1024, 8] }, { virtio0: "ssd:vm-9999-pvc,size=8G" })).toEqual([
    expect.stringMatching(/^always: The disk virtio0 .*\n {2}qm set 100 --delete virtio0$/),
  ]);
});

test("a VM is another guest only when both its name and its MAC differ", () => {
  const [name, net0] = ["mail", "virtio=BC:24:11:00:00:99"];
  const verdicts = [{ name }, { net0 }, { name, net0 }].map((edit) =>
    isAnotherGuest("node", wanted, { ...config, ...edit }),
  );
  expect(verdicts).toEqual([false, false, true]);
});
