import { type TerraformResource, type TerraformStack, TerraformVariable } from "cdktf";
import type { Construct } from "constructs";
import * as library from "../../index";
import { ClusterVm, DnsZone, IgnitionHost, OkdSite, SiteError, TfDnsZone, TfProxmoxVm, TfResource } from "../../index";
import { siteProvider } from "../../provider";
import { listEffects } from "../../systems/proxmox/vm-changes";
import { type Draft, sample } from "../support/sites";
import { VM, addressesIn, synthesized } from "../support/synth";

type Override = [path: string, value: unknown];

const PLACE = { name: "vm", proxmoxNode: "pve", datastore: "local-lvm", bridge: "vmbr0" };
const DISK = { interface: "scsi0", datastore_id: "local-lvm", size: 120, iothread: true, discard: "on" };

function override(construct: Construct, ...overrides: Override[]): void {
  for (const [path, value] of overrides) (construct.node.defaultChild as TerraformResource).addOverride(path, value);
}

const vmWith = (...overrides: Override[]) =>
  synthesized((stack) => override(new ClusterVm(stack, "vm", PLACE), ...overrides)).resource[VM].vm;

describe("the L1 classes", () => {
  test("cover every resource of the bundled provider", () => {
    const types = Object.values(library).map((each: Draft) => each.tfResourceType);
    expect(types).toEqual(expect.arrayContaining(siteProvider.resources.map(({ declaration }) => declaration.type)));
  });

  test("make up a whole site, and are each construct's defaultChild", () => {
    synthesized((stack) => {
      const site = new OkdSite(stack, "site", sample());
      const node = site.getNode("worker-0");
      const alone = {
        hook: new library.ClusterHook(stack, "hook", { cluster: site, command: "true" }),
        iso: new library.BootIso(stack, "iso", { name: "iso", proxmoxNode: "pve", script: "#!ipxe\n" }),
        pool: new library.HaproxyBackend(stack, "pool", { port: 80 }),
        rule: new library.FirewallRule(stack, "rule", {
          interface: "lan",
          source: "any",
          destination: "any",
          port: 80,
        }),
      };
      const { installation, ignitionHost, dns, dhcp, haproxy, firewallRules, virtualIps } = site;
      const parts = {
        installation,
        ignitionHost,
        dns,
        dhcp,
        haproxy,
        firewallRules,
        vip: virtualIps[0],
        node,
        vm: node.vm,
      };
      const classes = Object.entries({ ...parts, ...alone }).map(([key, part]) => [
        key,
        part!.node.defaultChild!.constructor.name,
      ]);
      expect(Object.fromEntries(classes)).toEqual({
        installation: "TfInstallation",
        ignitionHost: "TfBootFiles",
        dns: "TfDnsZone",
        dhcp: "TfDhcpSubnet",
        haproxy: "TfHaproxy",
        firewallRules: "TfFirewallRules",
        vip: "TfVirtualIp",
        node: "TfNode",
        vm: "TfProxmoxVm",
        hook: "TfData",
        iso: "TfBootIso",
        pool: "TfHaproxy",
        rule: "TfFirewallRules",
      });
      const resources = site.node.findAll().filter(TfResource.isTerraformResource);
      expect(resources.filter((each) => !(each instanceof TfResource)).map(String)).toEqual([]);
    });
  });

  test("work by themselves, under their own ids and with a provider", () => {
    const stack = synthesized((scope) => {
      const vm = new TfProxmoxVm(scope, "raw", { node_name: "pve", description: "costs ${5}" });
      const values = { opnsense: "default", owner: "me", domain: "example.net", records: {} };
      new TfDnsZone(scope, "zone", values, { dependsOn: [vm, vm], present: true });
    });
    expect(addressesIn(stack)).toEqual(["okdsite_dns_zone.zone", `${VM}.raw`]);
    expect(stack.resource[VM].raw).toMatchObject({ description: "costs $${5}", provider: "proxmox.okd_site" });
    expect(stack.resource.okdsite_dns_zone.zone).toMatchObject({ count: 1, depends_on: [`${VM}.raw`] });
  });
});

describe("an override", () => {
  test.each<Override>([
    ["cpu.numa", true],
    ["cpu.0.numa", true],
    ["cpu", { numa: true }],
    ["cpu", [{ numa: true }]],
    ["cpu.0", { numa: true }],
  ])("of %s with %j keeps the rest of the block", (...given) => {
    expect(vmWith(given).cpu).toEqual([{ type: "host", cores: 4, numa: true }]);
  });

  const GPU = { device: "hostpci0", mapping: "gpu" };
  test.each<[string, Override[], object]>([
    ["adds a block as a list", [["hostpci", [GPU]]], { hostpci: [GPU] }],
    ["adds a block as a map", [["hostpci", GPU]], { hostpci: [GPU] }],
    [
      "adds a block field by field",
      [
        ["hostpci.device", "hostpci0"],
        ["hostpci.0.mapping", "gpu"],
      ],
      { hostpci: [GPU] },
    ],
    [
      "changes what an earlier one added",
      [
        ["hostpci", [GPU]],
        ["hostpci.pcie", true],
      ],
      { hostpci: [{ ...GPU, pcie: true }] },
    ],
    [
      "replaces an earlier one of its path",
      [
        ["tags", ["a"]],
        ["tags", ["b"]],
      ],
      { tags: ["b"] },
    ],
    ["appends to a list", [["disk", [{ interface: "scsi1" }]]], { disk: [DISK, { interface: "scsi1" }] }],
    [
      "replaces a list after a removal",
      [
        ["boot_order", undefined],
        ["boot_order", ["net0"]],
      ],
      { boot_order: ["net0"] },
    ],
    ["reaches a nested block", [["disk.speed.read", 50]], { disk: [{ ...DISK, speed: [{ read: 50 }] }] }],
    ["removes one field", [["memory.floating", undefined]], { memory: [{ dedicated: 16_384 }] }],
    ["removes nothing that is absent", [["vga.type", undefined]], {}],
    ["may be an expression", [["description", "${var.note}"]], { description: "${var.note}" }],
    [
      "adds to a meta-argument",
      [["lifecycle.ignore_changes", ["tags"]]],
      { lifecycle: { ignore_changes: ["cdrom", "efi_disk", "rng", "tags"] } },
    ],
  ])("%s", (_, overrides, changed) => {
    expect(vmWith(...overrides)).toEqual({ ...vmWith(), ...changed });
  });

  test("gives a further network port every key", () => {
    const [first, second] = vmWith(["network_device.1.bridge", "vmbr1"]).network_device;
    expect(second).toEqual({ ...first, bridge: "vmbr1", model: null });
  });

  test.each<[Override[], string]>([
    [
      [
        ["disk.1.interface", "scsi1"],
        ["disk.size", 200],
      ],
      "disk has 2 items.\nSay which one, as in disk.0.size.",
    ],
    [[["disk.2.size", 200]], "disk has no position 2.\nUse a position from 0 to 1."],
    [[["cpu.1.cores", 2]], "cpu has no position 1"],
    [[["name.first", "a"]], "name is a single value or a token, and has no first"],
  ])("%j is refused", (overrides, message) => {
    expect(() => vmWith(...overrides)).toThrow(message);
  });

  test("reaches one entry of the bundled provider's resources, also by a name with a dot", () => {
    const { resource } = synthesized((stack) => {
      const zone = new DnsZone(stack, "zone", { domain: "example.net" });
      override(zone, ["records.*\\.apps.ttl", 60]);
      zone.addRecord("*.apps", { ip: "10.0.0.1" });
    });
    expect(resource.okdsite_dns_zone.zone.records).toEqual({ "*.apps": { ip: "10.0.0.1", ptr: false, ttl: 60 } });
  });

  test.each<Override>([
    ["files.a.presnt", false],
    ["files", { a: { presnt: false } }],
  ])("of %s with a stray key is refused, since Terraform would drop it", (...given) => {
    const server = { url: "http://10.0.0.5", ssh: "me@10.0.0.5", root: "/srv" };
    const build = (stack: TerraformStack) => override(IgnitionHost.fromExistingServer(stack, "host", server), given);
    expect(() => synthesized(build)).toThrow(/names presnt, which okdsite_boot_files does not take.\n.* present\./);
  });
});

describe("the guards", () => {
  function seenWith(overrides: (stack: TerraformStack) => Override[]) {
    const { resource } = synthesized((stack) => {
      override(new OkdSite(stack, "site", sample("single-node")).getNode("node-0").vm!, ...overrides(stack));
    });
    return {
      ...resource.okdsite_node["site_node_node-0"].vm,
      admitted: resource.okdsite_admission["site_node_node-0"].vm,
    };
  }

  test("see a VM's id, host and hardware after its overrides, tokens and expressions included", () => {
    const seen = seenWith((stack) => [
      ["vm_id", 4711],
      ["node_name", "pve2"],
      ["disk.size", 200],
      ["cpu", { numa: true, cores: new TerraformVariable(stack, "cores", {}).numberValue }],
      ["memory.dedicated", "${var.memory}"],
      ["hostpci.device", "hostpci0"],
    ]);
    expect(seen).toMatchObject({ id: 4711, admitted: { id: 4711 }, proxmox_node: "pve2" });
    expect(seen.hardware).toMatchObject({
      disks_gib: [200],
      cores: "${var.cores}",
      memory_mib: "${var.memory}",
      numa: true,
      pci_slots: ["hostpci0"],
    });
  });

  test("take a disk on another bus and datastore as declared, and still refuse to shrink it", () => {
    const { hardware } = seenWith(() => [["disk", [{ interface: "virtio0", datastore_id: "fast", size: 50 }]]]);
    const config = (size: number) => ({
      ...{ cores: 8, cpu: "host", memory: 16_384, boot: "order=scsi0;net0" },
      ...{ scsi0: "local-lvm:vm-1-disk-0,size=120G", virtio0: `fast:vm-1-disk-0,size=${size}G` },
    });
    expect([...listEffects("vm", 1, hardware, config(50))]).toEqual([]);
    expect([...listEffects("vm", 1, hardware, config(60))]).toMatchObject([
      { fails: "always", summary: expect.stringContaining("virtio0 of vm has 60 GiB") },
    ]);
  });

  test("refuse a block that a token hides from them", () => {
    const hide = () => seenWith((stack) => [["disk", new TerraformVariable(stack, "disks", {}).value]]);
    expect(hide).toThrow("an override hides disk behind a token");
  });
});

test("a refused override is a SiteError with the resource's path", () => {
  const thrown = () => vmWith(["cpu.1.cores", 2]);
  expect(thrown).toThrow(SiteError);
  expect(thrown).toThrow(expect.objectContaining({ constructPath: `stack/vm/${VM}` }));
});

test("a node whose VM an override keeps off says so, so that no deploy waits for it", () => {
  const { okdsite_node: nodes } = synthesized((stack) =>
    override(new OkdSite(stack, "site", sample()).getNode("worker-0").vm!, ["started", false]),
  ).resource;
  expect(Object.keys(nodes).filter((name) => nodes[name].vm.stays_off)).toEqual(["site_node_worker-0"]);
});
