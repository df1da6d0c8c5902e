/** Faults of the pool, the devices and HA of a site on several Proxmox hosts. */
import { SITE_PRIVILEGES } from "../../lab/proxmox";
import { type Draft, sample } from "../support/sites";
import { type Case, assign } from "./cases";

export function spreadSite(): Draft {
  const site = sample();
  const place = (pool: Draft) =>
    Object.keys(pool.nodes).forEach(
      (name, at) => (pool.nodes[name] = { ip: pool.nodes[name].ip ?? pool.nodes[name], proxmoxNode: `pve${at + 1}` }),
    );
  [site.controlPlane, site.workers].forEach(place);
  site.proxmox = { ...site.proxmox, node: "pve1", datastore: "ceph-vm", pool: "okd", ha: true };
  site.workers.pciDevices = ["a4000"];
  return site;
}

const withDevices =
  (name: string, devices: object[]): Case["spoil"] =>
  (rig, undo) => {
    const { mappings } = rig.lab.proxmox;
    const old = mappings.get(name)!;
    mappings.set(name, devices as never);
    undo(() => mappings.set(name, old));
  };

export const SPREAD_CASES: Case[] = [
  {
    rule: "missing-pool",
    says: /no resource pool okd\./,
    spoil: ({ lab }, undo) => (lab.proxmox.pools.clear(), undo(() => lab.proxmox.pools.add("okd"))),
  },
  { rule: "missing-pci-device", says: /no PCI mapping a400\./, edit: (site) => (site.workers.pciDevices = ["a400"]) },
  {
    rule: "missing-pci-device",
    says: /no device on pve2, which runs worker-1/,
    spoil: withDevices("a4000", [{ host: "pve1" }, { host: "pve3" }]),
  },
  {
    rule: "missing-pci-device",
    says: /does not fit the hardware of pve1: .*'iommugroup' does not match/,
    spoil: withDevices("a4000", [
      { host: "pve1", mismatch: "'iommugroup' does not match for 'a4000'" },
      { host: "pve2" },
    ]),
  },
  {
    rule: "pci-device-taken",
    says: /1 device on pve1, and 2 are wanted there, by master-0 and worker-0/,
    edit: (site) => (site.controlPlane.nodes["master-0"].pciDevices = ["a4000"]),
  },
  {
    rule: "pci-device-taken",
    says: /by worker-0 and VM 300/,
    async spoil({ lab: { proxmox } }, undo) {
      await proxmox.call("POST", "/nodes/pve1/qemu", { vmid: 300, name: "games", hostpci0: "mapping=a4000", start: 1 });
      proxmox.samples.take();
      undo(() => proxmox.vms.delete(300));
    },
  },
  {
    rule: "missing-privilege",
    says: /lacks Mapping\.Use on \/mapping\/pci\/a4000/,
    spoil: ({ lab }, undo) => assign(undo, lab.proxmox.privileges, { "/mapping": [] }),
  },
  {
    rule: "missing-privilege",
    says: /lacks Pool\.Allocate and Pool\.Audit on \/pool\/okd/,
    spoil: ({ lab }, undo) => assign(undo, lab.proxmox.privileges, { "/pool/okd": [] }),
  },
  {
    rule: "missing-privilege",
    says: /lacks Sys\.Console on \/\./,
    spoil: ({ lab }, undo) => assign(undo, lab.proxmox.privileges, { "/": [...SITE_PRIVILEGES] }),
  },
  {
    rule: "ha-cannot-move",
    severity: "warning",
    says: /leaves out master-2, since no other host has ceph-vm and nic/,
    spoil: ({ lab }) => lab.proxmox.mappings.set("nic", [{ host: "pve3" }]),
    edit: (site) => (site.controlPlane.nodes["master-2"].pciDevices = ["nic"]),
  },
  {
    rule: "ha-without-quorum",
    severity: "warning",
    says: /two hosts and no QDevice/,
    spoil({ lab: { proxmox } }, undo) {
      const third = proxmox.host("pve3");
      proxmox.hosts.delete("pve3");
      undo(() => proxmox.hosts.set("pve3", third));
    },
    edit(site) {
      site.controlPlane.nodes["master-2"].proxmoxNode = "pve2";
      site.skipChecks = ["one-host-majority"];
    },
  },
];
