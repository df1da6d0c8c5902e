/** Moves a VM between hosts, and refuses what qemu-server refuses. */
import { copyVolume } from "./drives";
import { ApiError } from "./errors";
import { type Host, type Volume, findVolume, freeVolume, isShared, storageIdOf, storageOf } from "./host";
import { isDrive } from "./options";
import { qemuComplaint } from "./power";
import { parseDrive, parseProperties, printDrive } from "./property-string";
import { isCloudInitVolume, type Vm } from "./vm";
import type { World } from "./world";

export interface Migration {
  readonly target: Host;
  readonly withLocalDisks: boolean;
  /** The storage on the target for each local one on the source. */
  readonly mapStorage: (id: string) => string;
}

const listDevices = ({ config }: Vm): string[] => Object.keys(config).filter((key) => /^(hostpci|usb)\d+$/.test(key));

/** The name of the resource mapping, by device. */
export function listMappedDevices(vm: Vm): [device: string, mapping: string][] {
  return listDevices(vm).flatMap((device): [string, string][] => {
    const { mapping } = parseProperties(vm.config[device], "host");
    return mapping ? [[device, mapping]] : [];
  });
}

/** The devices that keep the VM on its host. A mapped PCI device does so only while the VM runs. */
export function listLocalResources(vm: Vm): string[] {
  const mapped = new Map(listMappedDevices(vm));
  return listDevices(vm).filter((device) => vm.running || !mapped.has(device) || device.startsWith("usb"));
}

/** A mapping that the lab was not told of has a device everywhere. */
export function listUnmapped({ mappings }: World, vm: Vm, target: string): string[] {
  return listMappedDevices(vm)
    .filter(([, name]) => mappings.get(name)?.every(({ host }) => host !== target))
    .map(([device]) => device);
}

export function listVolumes(vm: Vm): [key: string, volume: Volume][] {
  return Object.keys(vm.config).flatMap((key): [string, Volume][] => {
    const volume =
      (isDrive(key) || key.startsWith("unused")) && findVolume(vm.hardware, parseDrive(vm.config[key]).file);
    return volume ? [[key, volume]] : [];
  });
}

function checkVolume(vm: Vm, key: string, { volid, content }: Volume, migration: Migration): void {
  const id = storageIdOf(volid);
  const from = storageOf(vm.hardware, id);
  if (isShared(from)) return void storageOf(migration.target, id);
  const refuse = (cause: string): ApiError => new ApiError(`can't migrate local disk '${volid}': ${cause}`);
  if (content === "iso") throw refuse("local cdrom image");
  const to = storageOf(migration.target, migration.mapStorage(id));
  const isMirrored = vm.running && isDrive(key) && !isCloudInitVolume(volid);
  if (isMirrored && !migration.withLocalDisks)
    throw refuse("can't live migrate attached local disks without with-local-disks option");
  // What QEMU does not mirror is exported and imported, and ZFS has a stream format of its own.
  if (!isMirrored && (from.type === "zfspool") !== (to.type === "zfspool"))
    throw new ApiError(`cannot migrate from storage type '${from.type}' to '${to.type}'`);
}

export function migrate(world: World, vm: Vm, migration: Migration): void {
  const [source, { target }] = [vm.hardware, migration];
  if (!target.online) throw new ApiError("Can't connect to destination address using public key");
  const blocking = listLocalResources(vm);
  if (blocking.length > 0) throw new ApiError(`can't migrate VM which uses local devices: ${blocking.join(", ")}`);
  const unmapped = listUnmapped(world, vm, target.name).join(", ");
  if (unmapped) throw new ApiError(`can't migrate to '${target.name}': missing mapped devices ${unmapped}`);
  const volumes = listVolumes(vm);
  for (const [key, volume] of volumes) checkVolume(vm, key, volume, migration);
  const complaint = vm.running && qemuComplaint(target, vm);
  if (complaint) throw new ApiError(`online migrate failure - ${complaint}`);

  for (const [key, old] of volumes.filter(([, { volid }]) => !isShared(storageOf(source, storageIdOf(volid))))) {
    const copy = copyVolume(old, target, vm.id, migration.mapStorage(storageIdOf(old.volid)));
    freeVolume(source, old.volid);
    vm.config[key] = printDrive({ ...parseDrive(vm.config[key]), file: copy.volid });
  }
  vm.hardware = target;
  if (!vm.running) return;
  vm.pid += 1;
  // Proxmox does not compare CPUs. A guest that has used a feature which the target lacks crashes there.
  if (vm.cpuType !== "host" || source.cpuFlags.every((flag) => target.cpuFlags.includes(flag))) return;
  vm.running = false;
  world.emit("stop", vm);
}
