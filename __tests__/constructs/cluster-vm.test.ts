import { TerraformProvider, type TerraformStack, TerraformVariable } from "cdktf";
import { BootIso, ClusterVm, type ClusterVmProps, OkdSite } from "../..";
import { resolveSite } from "../../model/site/check";
import { Rig } from "../support/rig";
import { type Draft, sample } from "../support/sites";
import { VM, synthesized, synthesizedSite } from "../support/synth";

const KEY = sample().sshKey;
const plain = { name: "vm", proxmoxNode: "pve", datastore: "local-lvm", bridge: "vmbr0" };
const cloudImage = {
  image: "local:import/debian.qcow2",
  address: "192.168.50.5/24",
  gateway: "192.168.50.1",
  dnsServers: ["192.168.50.1"],
  user: "okd",
  sshKeys: [KEY],
};

const vmOf = (props: Partial<ClusterVmProps> = {}) =>
  synthesized((stack) => new ClusterVm(stack, "vm", { ...plain, ...props })).resource[VM].vm;

describe("a VM", () => {
  test("starts from its disk and then the network, on the host's CPU, with no agent, and is never restarted", () => {
    expect(vmOf()).toMatchObject({
      cpu: [{ type: "host", cores: 4 }],
      memory: [{ dedicated: 16_384, floating: 0 }],
      boot_order: ["scsi0", "net0"],
      agent: [{ enabled: false }],
      reboot_after_update: false,
      bios: "seabios",
      on_boot: true,
    });
  });

  test("names every key of its network device", () => {
    expect(vmOf({ mac: "02:00:00:aa:00:01", vlan: 40 }).network_device).toEqual([
      {
        bridge: "vmbr0",
        mac_address: "02:00:00:AA:00:01",
        model: "virtio",
        vlan_id: 40,
        disconnected: null,
        enabled: null,
        firewall: null,
        mtu: null,
        queues: null,
        rate_limit: null,
        trunks: null,
      },
    ]);
    expect(vmOf().network_device).toMatchObject([{ mac_address: null, vlan_id: null }]);
  });

  test("has its data disks after the system disk, and its cloud-init drive after those", () => {
    const vm = vmOf({ diskGiB: 100, dataDisksGiB: [500, 20], cloudImage });
    expect(vm.disk.map((disk: Draft) => [disk.interface, disk.size, disk.datastore_id, disk.import_from])).toEqual([
      ["scsi0", 100, "local-lvm", cloudImage.image],
      ["scsi1", 500, "local-lvm", undefined],
      ["scsi2", 20, "local-lvm", undefined],
    ]);
    expect(vm).toMatchObject({ initialization: [{ interface: "scsi3" }], serial_device: [{}], boot_order: ["scsi0"] });
  });

  test("on UEFI has Secure Boot off and an RNG", () => {
    expect(vmOf({ firmware: "uefi" })).toMatchObject({
      bios: "ovmf",
      efi_disk: [{ datastore_id: "local-lvm", type: "4m", pre_enrolled_keys: false }],
      rng: [{ source: "/dev/urandom" }],
    });
  });

  test("with an ISO tries its disk first, and never the network", () => {
    expect(vmOf({ bootIso: "local:iso/a.iso" })).toMatchObject({
      boot_order: ["scsi0", "ide2"],
      cdrom: [{ interface: "ide2", file_id: "local:iso/a.iso" }],
    });
  });

  test("ignores only those devices that it does not declare", () => {
    expect(vmOf().lifecycle.ignore_changes).toEqual(["cdrom", "efi_disk", "rng"]);
    expect(vmOf({ firmware: "uefi", bootIso: "local:iso/a.iso" }).lifecycle).toBeUndefined();
  });

  test.each<[Partial<ClusterVmProps>, string]>([
    [{ vlan: 4095 }, "vlan is 4095, which is not a VLAN from 1 to 4094"],
    [{ vmId: 99 }, "vmId is 99, which is not a VM id"],
    [{ tags: ["two words"] }, 'tags is "two words", which is not a tag'],
    [{ dataDisksGiB: [0] }, "dataDisksGiB is 0"],
    [{ dataDisksGiB: Array(31).fill(1) }, "more than 30 disks"],
  ])("refuses what Proxmox would (%#)", (props, message) => {
    expect(() => vmOf(props)).toThrow(message);
  });

  test("settles however its tags, notes and keys are spelled, and still starts without its ISO and UEFI", async () => {
    let hasIso = true;
    const rig = await Rig.of((stack) => {
      const given = (id: string, value: unknown) => new TerraformVariable(stack, id, { default: value });
      const vm = (vmId: number, tags: string[], sshKeys: string[], description: string) => {
        const props = { ...plain, vmId, tags, description, cloudImage: { ...cloudImage, sshKeys } };
        return new ClusterVm(stack, `vm${vmId}`, props);
      };
      const [tag, key] = [given("tag", "Prod").stringValue, given("key", `${KEY}\n`).stringValue];
      const [tags, keys] = [given("tags", ["Prod", "okd", "OKD"]), given("keys", [`${KEY}\n`, `${KEY}2\n`])];
      vm(101, ["Prod", "okd", "OKD"], [`${KEY}\r\n${KEY}2\n`], "\n  Our\r\nnotes\n");
      vm(102, [tag, "okd"], [key, `${KEY}2`], given("notes", " Our\nnotes\n").stringValue);
      vm(103, tags.listValue, keys.listValue, ` ${given("owner", "Our").stringValue}\nnotes`);

      const iso = hasIso && new BootIso(stack, "iso", { name: "a", proxmoxNode: "pve", vmId: 104, script: "#!ipxe\n" });
      const before = iso && ({ bootIso: iso.volumeId, firmware: "uefi", dataDisksGiB: [50] } as const);
      new ClusterVm(stack, "vm104", { ...plain, vmId: 104, ...before });
    });
    try {
      const { proxmox, world } = rig.lab;
      const url = [...world.internet.files.keys()].find((each) => each.endsWith(".qcow2"));
      const image = { url, content: "import", filename: "debian.qcow2" };
      await proxmox.call("POST", "/nodes/pve/storage/local/download-url", image);
      await rig.apply();
      expect([101, 102, 103].map((id) => proxmox.vms.get(id))).toMatchObject(
        Array(3).fill({
          config: { tags: "okd;prod", description: "Our\nnotes" },
          cloudInit: { sshKeys: [KEY, `${KEY}2`] },
        }),
      );

      hasIso = false;
      expect((await rig.apply()).text).toContain("0 added, 1 changed, 1 destroyed");
      await proxmox.call("POST", "/nodes/pve/qemu/104/status/reboot");
      expect(proxmox.vms.get(104)).toMatchObject({
        running: true,
        firmware: "bios",
        bootOrder: ["scsi0", "net0"],
        config: { ide2: "none,media=cdrom", unused0: expect.stringMatching(/^local-lvm:vm-104-disk/) },
      });
      expect((await rig.plan()).summary).toEqual([]);
    } finally {
      await rig.stop();
    }
  });
});

describe("a site", () => {
  test("gives each node its host, and all of them the VLAN, the firmware and their sizes", () => {
    const site = sample("compact-kea-uefi");
    site.proxmox.cpuType = "x86-64-v3";
    site.controlPlane.nodes["cp-b"].dataDisksGiB = [300];
    const vms = synthesizedSite(site).resource[VM];
    expect(["cp-a", "cp-b", "cp-c"].map((name) => vms[`site_node_${name}`])).toMatchObject(
      resolveSite(site).masters.map(({ mac, vm }, index) => ({
        node_name: `pve${index + 1}`,
        vm_id: vm!.id,
        bios: "ovmf",
        cpu: [{ type: "x86-64-v3", cores: 8 }],
        memory: [{ dedicated: 24_576 }],
        disk: (index === 1 ? [120, 300] : [120]).map((size) => ({ size, datastore_id: "ssd" })),
        network_device: [{ vlan_id: 40, mac_address: mac.toUpperCase() }],
      })),
    );
    expect(vms["site_boot-host"]).toMatchObject({ node_name: "pve1", network_device: [{ vlan_id: 40 }] });
  });

  test("has Proxmox verify a pinned image, and makes a new boot host for a new pin", () => {
    const site = sample();
    const sum = "5a".repeat(64);
    Object.assign(site.bootHost, { imageUrl: "https://images.example.com/13/debian.qcow2", imageSha512: sum });
    const { resource } = synthesizedSite(site);
    expect(Object.values(resource.proxmox_download_file)).toMatchObject([
      { checksum: sum, checksum_algorithm: "sha512" },
    ]);
    expect(Object.values(resource.okdsite_ssh_key)).toMatchObject([{ keepers: expect.arrayContaining([sum]) }]);
  });

  test("makes no VM for a physical machine", () => {
    const { resource } = synthesizedSite(sample("proxy-bare-metal"));
    expect(Object.keys(resource[VM]).sort()).toEqual(["site_boot-host", "site_node_bootstrap"]);
  });
});

describe("in a stack that has its own Proxmox provider", () => {
  const ENDPOINT = "https://pve.example.com:8006";

  /** As `cdktf get` generates it. */
  class OwnProvider extends TerraformProvider {
    readonly endpoint = ENDPOINT;
    readonly insecure = true;

    constructor(
      stack: TerraformStack,
      private readonly name?: string,
    ) {
      super(stack, "own", {
        terraformResourceType: "proxmox",
        terraformProviderSource: "bpg/proxmox",
        terraformGeneratorMetadata: { providerName: "proxmox", providerVersion: "0.110.0" },
      });
    }

    get alias() {
      return this.name;
    }

    protected synthesizeAttributes() {
      return { endpoint: this.endpoint, insecure: this.insecure };
    }
  }

  const providersOf = ({ resource }: Draft) =>
    new Set(
      [VM, "proxmox_download_file"].flatMap((type) =>
        Object.values<Draft>(resource[type] ?? {}).map(({ provider }) => provider),
      ),
    );

  test("a site uses the one that it is given, and its own calls go to the same Proxmox", () => {
    const site = sample();
    delete site.proxmox.endpoint;
    const json = synthesized(
      (stack) => new OkdSite(stack, "site", { ...site, proxmoxProvider: new OwnProvider(stack, "mine") }),
    );
    expect(providersOf(json)).toEqual(new Set(["proxmox.mine"]));
    expect(json.provider.proxmox).toHaveLength(1);
    expect(Object.values(json.provider.okdsite[0].proxmox)).toEqual([{ endpoint: ENDPOINT, insecure: true }]);
  });

  test("constructs without an endpoint use the default one", () => {
    const json = synthesized((stack) => {
      new OwnProvider(stack);
      const iso = new BootIso(stack, "iso", { name: "a", proxmoxNode: "pve", script: "#!ipxe" });
      new ClusterVm(stack, "vm", { ...plain, bootIso: iso.volumeId });
    });
    expect(providersOf(json)).toEqual(new Set(["proxmox"]));
    expect(json.provider.proxmox).toHaveLength(1);
    expect(Object.values(json.provider.okdsite[0].proxmox)).toEqual([{ endpoint: ENDPOINT, insecure: true }]);
  });

  test("a site with another endpoint gets an alias beside it", () => {
    const json = synthesized((stack) => [new OwnProvider(stack), new OkdSite(stack, "site", sample())]);
    const [own, made] = json.provider.proxmox;
    expect([own, made.endpoint]).toEqual([{ endpoint: ENDPOINT, insecure: true }, sample().proxmox.endpoint]);
    expect(providersOf(json)).toEqual(new Set([`proxmox.${made.alias}`]));
  });
});
