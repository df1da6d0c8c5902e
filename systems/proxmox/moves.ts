/** This module works out the steps that bring a VM to another host or datastore, or why there are none. */
import { SiteError } from "../../model/errors";
import { type Storage, holdsContent } from "./host";
import { type Hardware, type VmConfig, findWantedDrive, member, readSizeGiB, volumeDatastore } from "./vm-changes";

/** Where a VM is to be. */
export interface Destination {
  readonly host: string;
  readonly hardware: Hardware;
  /** An override may have put the cloud-init drive elsewhere, so it moves only when the VM's datastore changes. */
  readonly movesCloudInit: boolean;
}

export interface Drive {
  readonly slot: string;
  readonly kind: "disk" | "cloud-init" | "iso" | "unused";
  readonly volume: string;
  readonly datastore: string;
  readonly sizeGiB: number;
  /** It is absent for a drive that is not declared. */
  readonly wanted?: string;
}

export interface HostFacts {
  readonly name: string;
  /** Only the active ones. */
  readonly datastores: readonly Storage[];
  /** It is absent when the token may not read it. */
  readonly cpu?: { readonly model: string; readonly flags?: string };
}

export interface MoveFacts {
  readonly name: string;
  /** This is the configuration that the VM runs with. */
  readonly config: VmConfig;
  readonly isHaManaged: boolean;
  /** The VM's passed-through devices that cannot migrate while it runs. */
  readonly boundDevices: readonly string[];
  readonly source: HostFacts;
  readonly target: HostFacts;
}

export interface DiskMove {
  readonly drive: Drive;
  readonly to: string;
}

export interface Move {
  readonly before: readonly DiskMove[];
  /** It is absent when the VM stays on its host. */
  readonly migration?: {
    readonly target: string;
    /** The datastore on the target, by the local one that it stands in for. */
    readonly datastores: ReadonlyMap<string, string>;
    /** Proxmox does not migrate a VM that has a local ISO in a drive. */
    readonly isos: readonly Drive[];
  };
  readonly after: readonly DiskMove[];
  /** The GiB that are copied, by the datastore that takes them in the end. */
  readonly copiedGiB: ReadonlyMap<string, number>;
  /** It says why the VM must be off, and completes "because ...". It is absent for a live move. */
  readonly coldReason?: string;
}

/** A refusal to move, with the rule that it falls under. */
export class CannotMove extends SiteError {
  constructor(name: string, cause: string, rule: string, remedy: string) {
    super(`${name} cannot move, because ${cause}. [${rule}]`, remedy);
  }
}

export function listDrives(config: VmConfig, { hardware, movesCloudInit }: Omit<Destination, "host">): Drive[] {
  return Object.keys(config).flatMap((slot): Drive[] => {
    const volume = member(config[slot], "file", true) ?? "";
    if (!/^(scsi|virtio|sata|ide|efidisk|tpmstate|unused)\d+$/.test(slot) || !/^[^/]+:/.test(volume)) return [];
    const drive = { slot, volume, datastore: volumeDatastore(config[slot]), sizeGiB: readSizeGiB(config[slot]) };
    if (/vm-\d+-cloudinit/.test(volume))
      return [{ ...drive, kind: "cloud-init", wanted: movesCloudInit ? hardware.datastore : undefined }];
    if (member(config[slot], "media") === "cdrom") return [{ ...drive, kind: "iso" }];
    if (slot.startsWith("unused")) return [{ ...drive, kind: "unused" }];
    return [{ ...drive, kind: "disk", wanted: findWantedDrive(hardware, slot)?.datastore }];
  });
}

export const isMisplaced = (drive: Drive): drive is Required<Drive> =>
  drive.wanted !== undefined && drive.wanted !== drive.datastore;

const findDatastore = ({ datastores }: HostFacts, id: string): Storage | undefined =>
  datastores.find(({ storage }) => storage === id);

function requireDatastore(name: string, host: HostFacts, id: string, { slot, wanted }: Drive): Storage {
  const found = findDatastore(host, id);
  if (found && holdsContent(found, "images")) return found;
  const usable = host.datastores.filter(({ content }) => content.includes("images")).map(({ storage }) => storage);
  throw new CannotMove(
    name,
    found
      ? `${id} on ${host.name} does not take VM disks`
      : `${host.name} has no active datastore ${id} for its ${slot}`,
    found ? "no-images-content" : "missing-datastore",
    id === wanted
      ? `Set its datastore to one that ${host.name} has (${usable.join(", ") || "none"}), or make ${id} available there.`
      : `Make ${id} available on ${host.name}, or first move ${slot} on Proxmox to a datastore that both hosts have.`,
  );
}

/** Proxmox does not check this, and a guest crashes when a feature of its CPU vanishes under it. */
function findCpuReason({ config, source, target }: MoveFacts): string | undefined {
  const type = member(config.cpu, "cputype", true);
  if (type !== "host" && type !== "max") return undefined;
  const [from, to] = [source.cpu, target.cpu];
  if (!from || !to) return `its CPU type is ${type}, and without Sys.Audit the hosts' CPUs cannot be compared`;
  const flags = new Set(to.flags?.split(/\s+/));
  const isSame = from.model === to.model && (from.flags?.split(/\s+/) ?? []).every((flag) => flags.has(flag));
  return isSame ? undefined : `its CPU type is ${type}, and the CPUs of ${source.name} and ${target.name} differ`;
}

function findHostReason(facts: MoveFacts): string | undefined {
  const devices = facts.boundDevices.join(" and ");
  return devices ? `Proxmox cannot migrate its passed-through ${devices} live` : findCpuReason(facts);
}

/** Proxmox makes a new cloud-init drive instead of copying it, and a running VM is not switched over to that. */
const findDriveReason = (moves: readonly DiskMove[]): string | undefined =>
  moves.some(({ drive }) => drive.kind === "cloud-init") ? "its cloud-init drive cannot move while it runs" : undefined;

/** Lists what the VM itself must pass through on its way to another host. */
function routeDrives(facts: MoveFacts, drives: readonly Drive[]): Pick<Move, "before" | "migration" | "after"> {
  const { name, source, target, isHaManaged } = facts;
  const isShared = (id: string): boolean => Boolean(findDatastore(source, id)?.shared);
  // Proxmox maps only local datastores, and HA passes no map on.
  const canMap = (id: string): boolean => !isShared(id) && !isHaManaged;
  const goesFirst = ({ kind, datastore, wanted }: Required<Drive>): boolean => {
    if (!findDatastore(source, wanted)) return false;
    if (kind === "disk" && isShared(wanted) && !isShared(datastore)) return true;
    return !canMap(datastore) && !findDatastore(target, datastore);
  };
  const misplaced = drives.filter(isMisplaced);
  const before = misplaced.filter(goesFirst).map((drive) => ({ drive, to: drive.wanted }));
  const mapped = misplaced.filter((drive) => !goesFirst(drive) && canMap(drive.datastore));
  const datastores = new Map(mapped.map(({ datastore, wanted }) => [datastore, wanted]));
  const isOff = findHostReason(facts) !== undefined;

  const after = drives.flatMap((drive): DiskMove[] => {
    if (drive.kind === "iso") return [];
    const leaves = before.find((move) => move.drive === drive)?.to ?? drive.datastore;
    const lands = datastores.get(leaves) ?? leaves;
    const types = [findDatastore(source, leaves)?.type, requireDatastore(name, target, lands, drive).type];
    // What a running QEMU does not mirror is exported and imported, and ZFS has a stream format of its own.
    if ((isOff || drive.kind !== "disk") && types.filter((type) => type === "zfspool").length === 1) {
      throw new CannotMove(
        name,
        `Proxmox cannot copy its ${drive.slot} from ${leaves} (${types[0]}) to ${lands} (${types[1]}) on another host`,
        "cannot-migrate",
        "Deploy a shared datastore for it first, then the new host, and then the new datastore.",
      );
    }
    return drive.wanted === undefined || drive.wanted === lands ? [] : [{ drive, to: drive.wanted }];
  });
  const isos = drives.filter(
    ({ kind, datastore }) => kind === "iso" && !(isShared(datastore) && findDatastore(target, datastore)),
  );
  return { before, migration: { target: target.name, datastores, isos }, after };
}

/** Returns undefined for a VM that is where it should be. Throws `CannotMove`. */
export function deriveMove(facts: MoveFacts, destination: Destination): Move | undefined {
  const { name, config, source, target } = facts;
  const drives = listDrives(config, destination);
  const misplaced = drives.filter(isMisplaced);
  const changesHost = source.name !== target.name;
  if (!changesHost && misplaced.length === 0) return undefined;
  for (const drive of misplaced) requireDatastore(name, target, drive.wanted, drive);
  const steps = changesHost
    ? routeDrives(facts, drives)
    : { before: misplaced.map((drive) => ({ drive, to: drive.wanted })), after: [] };

  const isCopied = (drive: Drive): boolean =>
    drive.kind !== "iso" && (isMisplaced(drive) || (changesHost && !findDatastore(source, drive.datastore)?.shared));
  const copiedGiB = new Map<string, number>();
  for (const { datastore, wanted = datastore, sizeGiB } of drives.filter(isCopied))
    copiedGiB.set(wanted, (copiedGiB.get(wanted) ?? 0) + sizeGiB);
  // A VM names its latest snapshot as its parent.
  if (config.parent !== undefined && copiedGiB.size > 0) {
    throw new CannotMove(
      name,
      "its disks must be copied, and it has snapshots",
      "cannot-migrate",
      "Delete its snapshots on Proxmox, and deploy again.",
    );
  }
  const hostReason = changesHost ? findHostReason(facts) : undefined;
  return { ...steps, copiedGiB, coldReason: hostReason ?? findDriveReason([...steps.before, ...steps.after]) };
}
