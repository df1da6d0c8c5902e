/** This module tells the review what the resources on Proxmox stand for, in the operator's words. */
import { type Json } from "../../model/json";
import { type Draft, type Readers, entries, labelledPart, part } from "../../model/review/part";
import { vmGuard, vmHa } from "./attributes";
import { describePorts } from "./port-review";

export const VM_TYPE = "proxmox_virtual_environment_vm";
export const DOWNLOAD_TYPE = "proxmox_download_file";

/** "unsure" is for two site files, which do not tell what the hosts can do. */
export type MoveKind = "live" | "cold" | "unsure";

function vm(values: Json): Draft[] {
  const devices = entries(values.hostpci).map(([, device]) => device);
  // A device with settings that only an override gives is compared as a whole.
  const isMapped = devices.every(
    ({ mapping, pcie, rombar, mdev, xvga }) => mapping && pcie && rombar && !mdev && !xvga,
  );
  const ports = describePorts(values);
  const machine = part(
    "vm",
    values.name,
    values,
    {
      "Proxmox host": "node_name",
      "VM id": "vm_id",
      cores: "cpu.0.cores",
      memoryMiB: "memory.0.dedicated",
      cpuType: "cpu.0.type",
      firmware: "bios",
      bridge: "network_device.0.bridge",
      VLAN: "network_device.0.vlan_id",
      MAC: "network_device.0.mac_address",
      "link down": "network_device.0.disconnected",
      running: "started",
      "resource pool": "pool_id",
      // review/moves.ts adds these three.
      datastore: "move_datastore",
      "unfinished move": "move_unfinished",
      move: "move_kind",
    },
    ["id", "disk", ...ports.paths, ...(isMapped ? ["hostpci"] : [])],
  );
  const { VLAN, MAC, firmware } = machine.facts;
  const facts = {
    ...machine.facts,
    ...ports.facts,
    // Proxmox writes 0 for no VLAN tag and a MAC in upper case, so both are put into the site's form.
    VLAN: VLAN === 0 ? undefined : VLAN,
    "resource pool": machine.facts["resource pool"] || undefined,
    pciDevices:
      devices.flatMap(({ mapping }) => (typeof mapping === "string" && mapping) || []).join(", ") || undefined,
    "link down": machine.facts["link down"] || undefined,
    MAC: typeof MAC === "string" ? MAC.toLowerCase() : MAC,
    firmware: firmware === "ovmf" ? "uefi" : firmware === "seabios" ? "bios" : firmware,
  };
  const disks = entries(values.disk).map(([, disk]) =>
    part("disk", disk.interface, disk, { GiB: "size", datastore: "datastore_id" }, ["interface", "import_from"]),
  );
  return [{ ...machine, facts }, ...disks];
}

export const proxmoxReaders: Readers = {
  [VM_TYPE]: vm,
  [vmHa.type]: (v) => [labelledPart("ha", v.name, v, { "under HA": "managed" })],
  [vmGuard.type]: () => [],
  [DOWNLOAD_TYPE]: (v) => [
    labelledPart("image", v.file_name, v, { "image URL": "url", checksum: "checksum", datastore: "datastore_id" }),
  ],
};
