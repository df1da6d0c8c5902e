/** Reads what the provider's guards must know of a VM from its attributes, so that they see every override. */
import type { Config } from "../model/attributes";
import { type Json, valueAt } from "../model/json";
import type { hardwareAttributes } from "../systems/boot-host/attributes";
import { constructError } from "./errors";
import { hasFields } from "./l1/overrides";
import type { TfProxmoxVm } from "./l1/proxmox";

type Hardware = Config<typeof hardwareAttributes>;

interface Drive {
  readonly datastore: string;
  readonly size_gib?: number;
}

/** `values` are those of `vm`. Where an override has removed one, bpg/proxmox's own default stands in. */
export function readHardware(vm: TfProxmoxVm, values: Json): Hardware {
  const blocks = (name: string): Json[] => {
    const list = values[name] ?? [];
    if (Array.isArray(list) && list.every(hasFields)) return list;
    throw constructError(
      vm,
      `an override hides ${name} behind a token, so the guards cannot see the VM's hardware.`,
      `Override single fields of ${name}. Their values may be tokens.`,
    );
  };
  const read = <T>(block: Json | undefined, key: string, fallback: T): T => (valueAt(block, key) as T) ?? fallback;
  const [[cpu], [memory], [port, ...furtherPorts], [efi]] = [
    blocks("cpu"),
    blocks("memory"),
    blocks("network_device"),
    blocks("efi_disk"),
  ];

  const readPort = (each?: Json): Pick<Hardware, "bridge" | "vlan" | "mtu"> => ({
    bridge: read(each, "bridge", "vmbr0"),
    vlan: read(each, "vlan_id", undefined),
    mtu: read(each, "mtu", undefined),
  });

  const disks = blocks("disk").map((disk) => ({
    slot: read(disk, "interface", "scsi0"),
    datastore: read(disk, "datastore_id", "local-lvm"),
    size_gib: read(disk, "size", 8),
  }));
  const datastore = disks[0]?.datastore ?? "local-lvm";
  const drives = new Map<string, Drive>(disks.map(({ slot, ...drive }) => [slot, drive]));
  if (efi) drives.set("efidisk0", { datastore: read(efi, "datastore_id", "local-lvm") });
  const isRegular =
    disks.every(({ slot }, index) => slot === `scsi${index}`) &&
    [...drives.values()].every((drive) => drive.datastore === datastore);
  const devices = Array.isArray(values.hostpci) ? (values.hostpci as Json[]) : [];
  const pciSlots = devices.map((each) => valueAt(each, "device") as string);
  const mappings = devices.flatMap((each) => read<string | []>(each, "mapping", []));

  return {
    cores: read(cpu, "cores", 1),
    cpu_type: read(cpu, "type", "qemu64"),
    memory_mib: read(memory, "dedicated", 512),
    firmware: values.bios === "ovmf" ? "uefi" : "bios",
    boot_order: read(values, "boot_order", []),
    datastore,
    disks_gib: disks.map(({ size_gib }) => size_gib),
    ...readPort(port),
    mac: read(port, "mac_address", undefined),
    // These stay unset for an ordinary VM, so that a state from before they existed shows no change.
    drives: isRegular ? undefined : Object.fromEntries(drives),
    further_ports: furtherPorts.length > 0 ? furtherPorts.map(readPort) : undefined,
    sockets: read(cpu, "sockets", undefined),
    numa: read(cpu, "numa", undefined),
    pci_slots: pciSlots.length > 0 ? pciSlots : undefined,
    pci_mappings: mappings.length > 0 ? mappings : undefined,
  };
}
