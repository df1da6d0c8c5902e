/** This module predicts what bpg/proxmox will do to an existing VM, which its own plan does not say. */
import type { State } from "../../model/attributes";
import type { hardwareAttributes } from "../boot-host/attributes";

export type Hardware = State<typeof hardwareAttributes>;

/** These are a VM's options as Proxmox's API gives them, pending changes included. */
export type VmConfig = Readonly<Record<string, string | number | undefined>>;

export interface Effect {
  /** This says when the apply would fail half-way. It is undefined if the apply goes through. */
  readonly fails?: "always" | "while running";
  readonly summary: string;
  readonly remedy: string;
}

interface Disk {
  readonly slot: string;
  readonly sizeGiB: number;
  /** The wanted size is undefined for a disk that is not declared. */
  readonly wantedGiB?: number;
}

const GIB_PER: Readonly<Record<string, number>> = { K: 2 ** -20, M: 2 ** -10, G: 1, T: 2 ** 10 };

/**
 * Reads a member of an option such as `virtio=MAC,bridge=vmbr0`. The default member may come first, without its key.
 */
export function member(option: VmConfig[string], key: string, isDefault = false): string | undefined {
  const parts = option === undefined ? [] : String(option).split(",");
  const named = parts.find((part) => part.startsWith(`${key}=`))?.slice(key.length + 1);
  return named ?? (isDefault ? parts.find((part) => !part.includes("=")) : undefined);
}

export function readSizeGiB(drive: VmConfig[string]): number {
  const size = member(drive, "size") ?? "0";
  return parseFloat(size) * (GIB_PER[size.slice(-1)] ?? 2 ** -30);
}

export const volumeDatastore = (drive: VmConfig[string]): string => member(drive, "file", true)?.split(":")[0] ?? "";

/** Returns what the configuration asks of the drive in a slot, or undefined when it declares none there. */
export function findWantedDrive(
  wanted: Hardware,
  slot: string,
): { datastore: string; size_gib: number | null } | undefined {
  const { drives, datastore, firmware, disks_gib } = wanted;
  if (drives) return drives[slot];
  if (slot === "efidisk0") return firmware === "uefi" ? { datastore, size_gib: null } : undefined;
  const size = slot.startsWith("scsi") ? disks_gib[Number(slot.slice(4))] : undefined;
  return size === undefined ? undefined : { datastore, size_gib: size };
}

function listDisks(config: VmConfig, wanted: Hardware): Disk[] {
  return Object.keys(config)
    .filter((slot) => /^(scsi|virtio|sata|ide)\d+$/.test(slot) && member(config[slot], "media") !== "cdrom")
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((slot) => ({
      slot,
      // bpg/proxmox rounds down too.
      sizeGiB: Math.floor(readSizeGiB(config[slot])),
      wantedGiB: findWantedDrive(wanted, slot)?.size_gib ?? undefined,
    }));
}

/** Lists the VM's disks that `deployed` does not declare, such as "scsi5 (100 GiB)". */
export const listDisksAddedByHand = (config: VmConfig, deployed: Hardware): string[] =>
  listDisks(config, deployed)
    .filter(({ wantedGiB }) => wantedGiB === undefined)
    .map(({ slot, sizeGiB }) => `${slot} (${sizeGiB} GiB)`);

/** bpg/proxmox does not read a disk that was added by hand. It unplugs one, unseen, when any other disk changes. */
function* listUndeclared(
  name: string,
  id: number,
  disks: readonly Disk[],
  wanted: Hardware,
  deployed: Hardware,
): Generator<Effect> {
  const wasDeclared = ({ slot }: Disk): boolean => findWantedDrive(deployed, slot) !== undefined;
  const declared = disks.filter((disk) => disk.wantedGiB !== undefined || wasDeclared(disk));
  const changesDisks =
    declared.some((disk) => disk.sizeGiB !== disk.wantedGiB || !wasDeclared(disk)) ||
    declared.length < wanted.disks_gib.length;
  for (const disk of disks.filter(({ wantedGiB }) => wantedGiB === undefined)) {
    const subject = `The disk ${disk.slot} of ${name} (${disk.sizeGiB} GiB)`;
    const next = `scsi${wanted.disks_gib.length}`;
    const declare = `${disk.slot === next ? "Add" : `Attach it as ${next} on Proxmox, and add`} ${disk.sizeGiB} to the end of dataDisksGiB`;
    if (wasDeclared(disk)) {
      yield {
        summary: `${subject} is unplugged at once, and not deleted`,
        remedy:
          "Stop whatever uses it first. A disk of the VM's own stays on its Hardware page as an unused disk, and takes " +
          "its space until you remove it there or the VM is destroyed. Declaring it again makes a new, empty disk.",
      };
    } else if (changesDisks) {
      yield {
        fails: "always",
        summary: `${subject} was added by hand, and the change to the other disks would unplug it. [undeclared-disk]`,
        remedy: `${declare} to keep it. Or detach it first:\n  qm set ${id} --delete ${disk.slot}`,
      };
    } else {
      yield {
        summary: `${subject} was added by hand [undeclared-disk]`,
        remedy: `It stays, unless this plan changes an option of another disk: bpg/proxmox then unplugs it. ${declare} to keep it for good.`,
      };
    }
  }
}

const listSlots = (slots: readonly string[]): string => slots.toSorted().join(" and ") || "none";

const listPciSlots = (config: VmConfig): string[] => Object.keys(config).filter((key) => /^hostpci\d+$/.test(key));

export const listPciMappings = (config: VmConfig): string[] =>
  listPciSlots(config).flatMap((slot) => member(config[slot], "mapping") ?? []);

/** Lists the changes that a running VM takes only at its next start. */
function coldChanges(config: VmConfig, wanted: Hardware): string[] {
  const slots = listPciSlots(config);
  const pairs = {
    cores: [config.cores ?? 1, wanted.cores],
    sockets: [config.sockets ?? 1, wanted.sockets ?? 1],
    NUMA: [String(config.numa) === "1", wanted.numa ?? false],
    cpuType: [member(config.cpu, "cputype", true) ?? "qemu64", wanted.cpu_type],
    memoryMiB: [member(config.memory, "current", true) ?? 512, wanted.memory_mib],
    firmware: [config.bios === "ovmf" ? "uefi" : "bios", wanted.firmware],
    "boot order": [member(config.boot, "order") ?? "", wanted.boot_order.join(";")],
    ...(listSlots(slots) === listSlots(wanted.pci_slots ?? [])
      ? { pciDevices: [listSlots(listPciMappings(config)), listSlots(wanted.pci_mappings ?? [])] }
      : { "PCI devices": [listSlots(slots), listSlots(wanted.pci_slots ?? [])] }),
  };
  return Object.entries(pairs)
    .filter(([, [now, next]]) => String(now) !== String(next))
    .map(([key, [now, next]]) => `${key} ${now} -> ${next}`);
}

export const describePort = (bridge?: string, vlan?: string | number | null): string =>
  `${bridge}${vlan ? `, VLAN ${vlan}` : ""}`;

/**
 * Tells whether the VM's id has gone to another guest. A changed name or MAC alone is an edit, which a deploy repairs.
 */
export function isAnotherGuest(name: string, { mac }: Hardware, config: VmConfig): boolean {
  return mac !== null && config.name !== name && !hasMac(config, mac);
}

/** `deployed` is what the last deploy asked for. */
export function* listEffects(
  name: string,
  id: number,
  wanted: Hardware,
  config: VmConfig,
  deployed = wanted,
): Generator<Effect> {
  const disks = listDisks(config, wanted);
  const declared = disks.filter((disk): disk is Required<Disk> => disk.wantedGiB !== undefined);
  const grown = declared.filter(({ sizeGiB, wantedGiB }) => wantedGiB > sizeGiB);
  const cold = coldChanges(config, wanted);

  for (const { slot, sizeGiB, wantedGiB } of declared.filter((disk) => disk.wantedGiB < disk.sizeGiB)) {
    const dataDisk = slot.startsWith("scsi") ? `entry ${slot.slice(4)} of dataDisksGiB` : "override";
    const key = slot === "scsi0" ? "diskGiB" : dataDisk;
    yield {
      fails: "always",
      summary: `The disk ${slot} of ${name} has ${sizeGiB} GiB, and cannot shrink to ${wantedGiB}. [disk-shrink]`,
      remedy: `Set its ${key} to ${sizeGiB} or more. For a smaller disk, raise the node's generation, which wipes it.`,
    };
  }

  if (cold.length > 0 && grown.length > 0) {
    yield {
      fails: "while running",
      summary: `One deploy cannot both grow a disk of ${name} and change its ${cold.join(", ")} while it runs. [resize-in-two-steps]`,
      remedy: "Deploy the larger disk first and the rest after it, or drain the node and shut its VM down.",
    };
  } else if (cold.length > 0) {
    const isResize = cold.some((change) => /^(cores|memoryMiB) /.test(change));
    yield {
      summary: `The ${isResize ? "resize" : "new hardware"} of ${name} waits for a restart`,
      remedy: `Proxmox keeps ${cold.join(", ")} pending. \`okd-site restart --pending\` restarts such nodes one at a time. With manageCluster, a deploy does that itself for cores and memory.`,
    };
  }

  yield* listUndeclared(name, id, disks, wanted, deployed);

  const [now, next] = [
    describePort(member(config.net0, "bridge"), member(config.net0, "tag")),
    describePort(wanted.bridge, wanted.vlan),
  ];
  if (config.net0 !== undefined && now !== next) {
    yield {
      summary: `The network port of ${name} moves from ${now} to ${next} at once`,
      remedy: "The node keeps its address, so it is cut off unless the machine network is there too.",
    };
  }
}

export function hasMac({ net0 }: VmConfig, mac: string): boolean {
  return String(net0).toLowerCase().includes(mac.toLowerCase());
}
