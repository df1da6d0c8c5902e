/** What exists in the lab at one moment, read from the simulators and not from any state or plan. */
import type { Lab } from "../../lab";
import type { Volume } from "../../lab/proxmox";

export interface Disk {
  /** The VM's name. */
  readonly vm: string;
  /** 0 for the system disk. */
  readonly position: number;
  readonly volume: Volume;
  /** What was installed on it. */
  readonly content: unknown;
}

export interface Holdings {
  readonly disks: readonly Disk[];
  /** Each VM, volume and saved OPNsense entry as JSON, by a name that lasts as long as it does. */
  readonly objects: ReadonlyMap<string, string>;
}

export function readHoldings({ proxmox, opnsense }: Lab): Holdings {
  const { vms, volumes } = proxmox.snapshot();
  const rows = Object.entries(opnsense.snapshot().tables).flatMap(([table, saved]) =>
    saved.map((row) => [`OPNsense's ${table} ${row.uuid}`, JSON.stringify(row)] as const),
  );
  return {
    disks: [...proxmox.vms.values()].flatMap(({ name, disks }) =>
      [...disks].map(([slot, volume]) => ({
        vm: name,
        position: Number(slot.replace("scsi", "")),
        volume,
        content: volume.installed,
      })),
    ),
    objects: new Map([
      ...rows,
      ...Object.entries(vms).map(([id, vm]) => [`VM ${id}`, JSON.stringify(vm)] as const),
      ...volumes.map((volume) => [`volume ${volume}`, "{}"] as const),
    ]),
  };
}

const holdsDataOf = (volume: Volume | undefined, old: Volume): boolean =>
  volume !== undefined && (volume === old || holdsDataOf(volume.copyOf, old));

/** A boot host with a fixed VM id stays when the cluster gets another name, and is only renamed. */
const isSameVm = (one: string, other: string): boolean =>
  one === other || [one, other].every((name) => name.startsWith("boot-host."));

/** The disks that are no longer at their place in their VM, or that were written over. */
export function findLostDisks(before: Holdings, after: Holdings): Disk[] {
  const isKept = (old: Disk): boolean =>
    after.disks.some(
      ({ vm, position, volume, content }) =>
        holdsDataOf(volume, old.volume) &&
        isSameVm(vm, old.vm) &&
        position === old.position &&
        content === (old.content ?? content),
    );
  return before.disks.filter((disk) => !isKept(disk));
}

export const ADDRESS = /\d+\.\d+\.\d+\.\d+/g;

/** The entries on OPNsense that are gone. One that was made anew for the same addresses is not lost. */
export function findLostEntries(before: Holdings, after: Holdings): [name: string, entry: string][] {
  const onlyIn = (one: Holdings, other: Holdings): [string, string][] =>
    [...one.objects].filter(([name]) => name.startsWith("OPNsense") && !other.objects.has(name));
  const summarize = ([name, entry]: [string, string]): string => [name.split(" ")[1], entry.match(ADDRESS)].join();
  const remade = new Set(onlyIn(after, before).map(summarize));
  return onlyIn(before, after).filter((entry) => !remade.has(summarize(entry)));
}
