import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createRig, IMAGE, type Rig } from "./rig";

// One life story, told with the stand-in and, where it is at hand, with the real provider: both must behave alike.

const VM = "proxmox_virtual_environment_vm";
const SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl admin@example.com";
const UNUSED = {
  disconnected: null,
  enabled: null,
  firewall: null,
  mtu: null,
  queues: null,
  rate_limit: null,
  trunks: null,
};

const nic = (id: number, more = {}) => ({
  ...UNUSED,
  bridge: "vmbr0",
  model: "virtio",
  mac_address: `BC:24:11:0A:01:${id - 100}`,
  vlan_id: null,
  ...more,
});
const disk = (index: number, size: number, more = {}) => ({
  interface: `scsi${index}`,
  datastore_id: "local-lvm",
  size,
  iothread: true,
  ssd: true,
  discard: "on",
  ...more,
});
const node = (id: number, more = {}): Record<string, unknown> => ({
  name: `node-${id}`,
  description: "Managed by Terraform.",
  tags: ["okd", "lab"],
  node_name: "pve1",
  vm_id: id,
  started: true,
  on_boot: true,
  bios: "seabios",
  machine: "q35",
  scsi_hardware: "virtio-scsi-single",
  boot_order: ["scsi0", "net0"],
  reboot_after_update: false,
  stop_on_destroy: true,
  agent: [{ enabled: false }],
  cpu: [{ type: "host", cores: 4 }],
  memory: [{ dedicated: 16384, floating: 0 }],
  operating_system: [{ type: "l26" }],
  disk: [disk(0, 120)],
  network_device: [nic(id)],
  ...more,
});

const site = (): Record<string, Record<string, unknown>> => ({
  bios: node(111, { count: 1 }),
  uefi: node(112, {
    node_name: "pve2",
    bios: "ovmf",
    efi_disk: [{ datastore_id: "local-lvm", type: "4m", pre_enrolled_keys: false }],
    rng: [{ source: "/dev/urandom" }],
    disk: [disk(0, 120), disk(1, 200, { serial: "data1" })],
    network_device: [nic(112, { vlan_id: 50, mac_address: "bc:24:11:0a:01:12" })],
  }),
  cd: node(113, { cdrom: [{ file_id: "local:iso/boot.iso", interface: "ide2" }], boot_order: ["scsi0", "ide2"] }),
  cloud: node(114, {
    boot_order: ["scsi0"],
    disk: [disk(0, 16, { import_from: "${proxmox_download_file.image.id}" })],
    serial_device: [{ device: "socket" }],
    initialization: [
      {
        datastore_id: "local-lvm",
        interface: "scsi1",
        upgrade: false,
        dns: [{ servers: ["192.0.2.1", "192.0.2.2"] }],
        ip_config: [{ ipv4: [{ address: "192.0.2.5/24", gateway: "192.0.2.1" }] }],
        user_account: [{ username: "okd", keys: [SSH_KEY] }],
      },
    ],
  }),
});

const image = {
  node_name: "pve1",
  datastore_id: "local",
  content_type: "import",
  url: "https://images.invalid/debian.qcow2",
  file_name: "okd-debian.qcow2",
  checksum: createHash("sha512").update(IMAGE).digest("hex"),
  checksum_algorithm: "sha512",
  overwrite: false,
  overwrite_unmanaged: true,
};

const real = process.env.OKD_SITE_LAB_PROXMOX_PROVIDER;

describe.each([["stand-in", ""], ...(real ? [["real", real]] : [])])("the %s provider", (kind, binary) => {
  const vms = site();
  let rig: Rig;
  let stack: string;
  let before: unknown;

  const vm = (id: number) => rig.proxmox.vms.get(id)!;
  const change = (name: string, values: object): void => void (vms[name] = { ...vms[name], ...values });

  function terraform(command: string, ...args: string[]): ReturnType<Rig["run"]> {
    const required_providers = { proxmox: { source: "bpg/proxmox", version: "0.111.1" } };
    const resource = { [VM]: vms, proxmox_download_file: { image } };
    writeFileSync(
      join(stack, "main.tf.json"),
      JSON.stringify({ terraform: { required_providers }, resource }, null, 1),
    );
    return rig.run(stack, rig.engine, command, "-no-color", ...args);
  }

  async function succeed(command: string, ...args: string[]): Promise<string> {
    const { status, text } = await terraform(command, ...args);
    if (status !== 0) throw new Error(text);
    return text;
  }

  const apply = () => succeed("apply", "-auto-approve");
  const failure = async () => (await terraform("apply", "-auto-approve")).text.replace(/\s+/g, " ");
  const expectEmptyPlan = async () => expect(await succeed("plan")).toContain("No changes.");

  beforeAll(async () => {
    rig = await createRig(binary);
    stack = join(rig.dir, "stack");
    mkdirSync(stack);
    const iso = { content: "iso", filename: "boot.iso", url: "https://images.invalid/boot.iso" };
    await rig.proxmox.call("POST", "/nodes/pve1/storage/local/download-url", iso);
    before = rig.proxmox.snapshot();
    await succeed("init");
  });
  afterAll(() => rig.close());

  test("creates every shape of VM, and then plans nothing", async () => {
    expect(rig.proxmoxProvider).toBe(kind);
    await apply();
    expect(vm(111)).toMatchObject({
      running: true,
      firmware: "bios",
      cpuType: "host",
      vcpus: 4,
      bootOrder: ["scsi0", "net0"],
    });
    expect(vm(112)).toMatchObject({
      host: "pve2",
      firmware: "uefi",
      secureBoot: false,
      nics: [{ mac: "bc:24:11:0a:01:12", vlan: 50 }],
    });
    expect([...vm(112).disks.keys()]).toEqual(["scsi0", "scsi1"]);
    expect(vm(113).cdroms.get("ide2")?.data).toBe(IMAGE);
    expect(vm(114).disks.get("scsi0")).toMatchObject({
      importedFrom: "local:import/okd-debian.qcow2",
      sizeBytes: 16 * 2 ** 30,
    });
    expect(vm(114).cloudInit).toEqual({
      instanceId: expect.any(String),
      user: "okd",
      sshKeys: [SSH_KEY],
      address: "192.0.2.5/24",
      gateway: "192.0.2.1",
      dnsServers: ["192.0.2.1", "192.0.2.2"],
      upgrade: false,
    });
    await expectEmptyPlan();
  });

  test("grows, adds and detaches disks, and leaves a new size of memory pending", async () => {
    const stopped = jest.fn();
    rig.proxmox.on("stop", stopped);
    vm(111).disks.get("scsi0")!.installed = "okd";
    change("bios", { disk: [disk(0, 150), disk(1, 50)] });
    change("uefi", { disk: [disk(0, 120)] });
    change("cd", { memory: [{ dedicated: 32768, floating: 0 }] });
    expect(await apply()).toContain("reboot_after_update = false");
    expect([...vm(111).disks.values()]).toMatchObject([
      { sizeBytes: 150 * 2 ** 30, installed: "okd" },
      { sizeBytes: 50 * 2 ** 30 },
    ]);
    expect([...vm(112).disks.keys()]).toEqual(["scsi0"]);
    expect(vm(112).config.unused0).toBe("local-lvm:vm-112-disk-2");
    expect([vm(113).config.memory, vm(113).upcoming.memory]).toEqual(["16384", "32768"]);
    expect(stopped).not.toHaveBeenCalled();
    await expectEmptyPlan();
  });

  test("repairs an edited, a stopped and a deleted VM", async () => {
    await rig.proxmox.call("PUT", "/nodes/pve2/qemu/112/config", {
      name: "renamed",
      net0: "virtio=BC:24:11:0A:01:12,bridge=vmbr0",
    });
    for (const id of [111, 113]) await rig.proxmox.call("POST", `/nodes/pve1/qemu/${id}/status/stop`);
    await rig.proxmox.call("DELETE", "/nodes/pve1/qemu/113");
    expect(await apply()).toContain("1 added, 2 changed, 0 destroyed");
    expect(vm(112)).toMatchObject({ name: "node-112", nics: [{ vlan: 50 }] });
    expect([vm(111).running, vm(113).running]).toEqual([true, true]);
  });

  test("passes a mapped device through and repairs it, but a token gets no raw device", async () => {
    const gpu = { device: "hostpci0", mapping: "gpu", pcie: true };
    vms.gpu = node(116, {
      cpu: [{ type: "host", cores: 2, sockets: 2, numa: true, flags: ["+aes", "-pcid"] }],
      disk: [disk(0, 20, { cache: "writeback", backup: false })],
      hostpci: [gpu],
      vga: [{ type: "serial0" }],
    });
    await apply();
    expect(vm(116).config).toMatchObject({
      numa: "1",
      sockets: "2",
      cpu: expect.stringContaining("flags=+aes;-pcid"),
      hostpci0: expect.stringMatching(/mapping=gpu.*pcie=1|pcie=1.*mapping=gpu/),
      scsi0: expect.stringMatching(/backup=0.*cache=writeback/),
    });
    await expectEmptyPlan();

    await rig.proxmox.call("PUT", "/nodes/pve1/qemu/116/config", { delete: "hostpci0", numa: "0" });
    expect(await apply()).toContain("0 added, 1 changed");
    expect(vm(116).upcoming).toMatchObject({ numa: "1", hostpci0: expect.stringContaining("mapping=gpu") });

    change("gpu", { hostpci: [{ device: "hostpci0", id: "0000:01:00.0" }] });
    expect(await failure()).toContain("only root can set 'hostpci0' config for non-mapped devices");
    delete vms.gpu;
    await apply();
  });

  test("imports a VM", async () => {
    await rig.run(stack, rig.engine, "state", "rm", `${VM}.bios[0]`);
    await succeed("import", `${VM}.bios[0]`, "pve1/111");
    expect(await apply()).toMatch(/0 added, [01] changed, 0 destroyed/);
    expect(vm(111).disks.get("scsi0")?.installed).toBe("okd");
    expect(vm(111).pending.size).toBe(0);
    await expectEmptyPlan();
  });

  test("moves disks only while their VM is off, and not in the apply that grows them", async () => {
    change("bios", { disk: [disk(0, 150, { datastore_id: "local-zfs" }), disk(1, 50)] });
    expect(await failure()).toContain("cannot move disks between datastores while the VM is running");
    await rig.proxmox.call("POST", "/nodes/pve1/qemu/111/status/stop");
    change("bios", { disk: [disk(0, 160, { datastore_id: "local-zfs" }), disk(1, 50)] });
    expect(await failure()).toContain("volume local-lvm:vm-111-disk-0 does not exist");
    await apply();
    expect(vm(111).disks.get("scsi0")).toMatchObject({ volid: "local-zfs:vm-111-disk-0", installed: "okd" });
  });

  test("never settles on upper-case tags, indented notes, a key with a line break, or a dropped EFI disk and RNG", async () => {
    const kept = structuredClone(vms);
    change("bios", { tags: ["OKD"] });
    change("cd", { description: "\n  Notes" });
    change("uefi", { efi_disk: [], rng: [] });
    vms.cloud = JSON.parse(JSON.stringify(vms.cloud).replace(SSH_KEY, `${SSH_KEY}\\n`));
    await apply();
    const plan = await succeed("plan");
    Object.assign(vms, kept);
    expect(plan).toContain("0 to add, 4 to change, 0 to destroy");
  });

  test("replaces a VM for a new host, id or type of EFI disk", async () => {
    const kept = { ...vms };
    change("bios", { node_name: "pve2" });
    change("cd", { vm_id: 120 });
    change("uefi", { efi_disk: [{ datastore_id: "local-lvm", type: "2m", pre_enrolled_keys: false }] });
    const plan = await succeed("plan");
    Object.assign(vms, kept);
    expect(plan).toContain("3 to add, 0 to change, 3 to destroy");
  });

  test("refuses an unknown attribute, and a network device with a key left out", async () => {
    vms.bad = node(115, { cpu: [{ coers: 2 }], network_device: [{ bridge: "vmbr0" }] });
    const text = await failure();
    delete vms.bad;
    expect(text).toMatch(/No argument or block type is named "coers"/);
    expect(text).toMatch(/"vlan_id" are required/);
  });

  test("does not shrink a disk, grow one beside new cores or remove a CD drive, and taints a VM without its bridge", async () => {
    change("cd", { cdrom: [], boot_order: ["scsi0"] });
    change("uefi", { disk: [disk(0, 100)] });
    change("cloud", { disk: [disk(0, 20)], cpu: [{ type: "host", cores: 2 }] });
    vms.bad = node(115, { network_device: [nic(115, { bridge: "vmbr9" })] });
    const text = await failure();
    expect(text).toContain("Cannot shrink");
    expect(text).toContain("cannot resize disks while the VM is running");
    expect(text).toContain("Permission check failed (/, Sys.Console)");
    expect(text).toContain("QEMU exited with code 1");
    expect(readFileSync(join(stack, "terraform.tfstate"), "utf8")).toContain('"tainted"');
  });

  test("destroys all that it made and nothing else", async () => {
    await succeed("destroy", "-auto-approve");
    expect(rig.proxmox.snapshot()).toEqual(before);
  });
});
