import { ApiError, badParameter } from "./errors";
import { findVolume, freeVolume, type Host, storageIdOf, storageOf, usedBytesOf, type Volume } from "./host";
import { GIB, KIB, MIB, parseDrive, printDrive, printSize, type Properties } from "./property-string";
import { virtualSizeOf } from "./qcow2";
import type { Call } from "./router";
import { isCloudInitVolume, type Vm } from "./vm";

/** `storage:GiB` asks for a new disk. */
const NEW_DISK = /^[^/:\s]+:(\d+(\.\d+)?)$/;

/** A storage rounds a volume's size up to a multiple of this. */
const EXTENT_BYTES = { dir: 1, lvm: 4 * MIB, lvmthin: 4 * MIB, zfspool: MIB, rbd: MIB };

const isMediumless = (file: string): boolean => file === "none" || file === "cdrom";

/** The checks that Proxmox makes of a drive before it starts any work. */
export function checkDrive({ caller, host }: Call, device: string, text: string): void {
  const { file = "", media, "import-from": source } = parseDrive(text);
  if (file === "cdrom") caller.require("/", "Sys.Console");
  if (isMediumless(file)) return;
  if (!file.includes(":")) throw badParameter(device, `invalid format - unable to parse volume ID '${file}'\n`);
  const id = storageIdOf(file);
  const { content } = storageOf(host, id);
  const size = NEW_DISK.exec(file)?.[1];
  if (size !== undefined) {
    caller.require(`/storage/${id}`, "Datastore.AllocateSpace");
    if (!content.includes("images")) throw badParameter("storage", `storage '${id}' does not support vm images`);
  } else if (file.includes(":iso/")) {
    caller.require(`/storage/${id}`, "Datastore.AllocateSpace", "Datastore.Audit");
    if (media !== "cdrom") throw badParameter(device, "explicit 'media=cdrom' is required for iso images");
  }
  if (source === undefined) return;
  if (size !== "0") {
    throw badParameter(device, "'import-from' requires special syntax - use <storage ID>:0,import-from=<source>");
  }
  caller.require(`/storage/${storageIdOf(source)}`, "Datastore.AllocateSpace", "Datastore.Audit");
  const type = /:(iso|vztmpl)\//.exec(source)?.[1];
  if (type) throw badParameter(device, `${source} has wrong type '${type}' - needs to be 'images' or 'import'`);
}

function existing(host: Host, volid: string): Volume {
  const volume = findVolume(host, volid);
  if (!volume) throw new ApiError(`volume ${volid} does not exist`);
  return volume;
}

function allocate(host: Host, vmId: number, drive: Properties, sizeBytes: number): Volume {
  const { file = "", "import-from": importedFrom } = drive;
  const id = storageIdOf(file);
  const storage = storageOf(host, id);
  const { format = storage.type === "dir" && isCloudInitVolume(file) ? "qcow2" : "raw" } = drive;
  if (format !== "raw" && storage.type !== "dir") throw new ApiError(`unsupported format '${format}'`);
  if (sizeBytes === 0) throw new ApiError("a disk's size may not be zero");
  if (storage.type === "lvm" && usedBytesOf(storage) + sizeBytes > storage.totalBytes) {
    throw new ApiError(`lvcreate error: Volume group "${id}" has insufficient free space`);
  }
  const volidOf = (name: string): string =>
    storage.type === "dir" ? `${id}:${vmId}/vm-${vmId}-${name}.${format}` : `${id}:vm-${vmId}-${name}`;
  let index = 0;
  while (storage.volumes.has(volidOf(`disk-${index}`))) index++;
  const volid = volidOf(isCloudInitVolume(file) ? "cloudinit" : `disk-${index}`);
  if (storage.volumes.has(volid)) throw new ApiError(`volume '${volid}' already exists`);
  const extent = EXTENT_BYTES[storage.type];
  const size = Math.ceil(sizeBytes / extent) * extent;
  const volume = { volid, content: "images", format, sizeBytes: size, vmId, importedFrom };
  storage.volumes.set(volid, volume);
  return volume;
}

function sizeOfNewDisk(host: Host, device: string, drive: Properties, gib: number): number {
  if (device === "efidisk0") return (drive.efitype === "4m" ? 528 : 128) * KIB;
  if (drive["import-from"] === undefined) return gib * GIB;
  const { format, data, sizeBytes } = existing(host, drive["import-from"]);
  return data ? virtualSizeOf(format, data) : sizeBytes;
}

/** Creates the volume that a drive asks for, and returns the drive as Proxmox then stores it. */
export function createDrive(host: Host, vm: Vm, device: string, text: string): string {
  const drive = parseDrive(text);
  const { file = "" } = drive;
  if (isMediumless(file)) return printDrive(drive);
  const settled = { ...drive, format: undefined, "import-from": undefined };
  if (file.endsWith(":cloudinit")) {
    return printDrive({ ...settled, file: allocate(host, vm.id, drive, 4 * MIB).volid, media: "cdrom" });
  }
  const gib = NEW_DISK.exec(file)?.[1];
  const volume =
    gib === undefined
      ? existing(host, file)
      : allocate(host, vm.id, drive, sizeOfNewDisk(host, device, drive, Number(gib)));
  return printDrive({ ...settled, file: volume.volid, size: printSize(volume.sizeBytes) });
}

/** Copies a disk, with all that is on it, to a storage of that host. */
export function copyVolume(old: Volume, host: Host, vmId: number, storage: string): Volume {
  const file = `${storage}:${isCloudInitVolume(old.volid) ? "cloudinit" : 0}`;
  const copy = allocate(host, vmId, { file, "import-from": old.importedFrom }, old.sizeBytes);
  return Object.assign(copy, { installed: old.installed, copyOf: old });
}

/** Moves a disk to another storage. The old one is deleted, or kept as `unusedN`. */
export function moveDrive(host: Host, vm: Vm, device: string, storage: string, deleteOld: boolean): void {
  const drive = parseDrive(vm.config[device]);
  const old = existing(host, drive.file ?? "");
  const copy = copyVolume(old, host, vm.id, storage);
  // QEMU is not switched over to a new cloud-init drive, so a running VM holds on to the old one, which is left behind.
  const isHeld = vm.running && isCloudInitVolume(old.volid);
  if (deleteOld && !isHeld) freeVolume(host, old.volid);
  else if (!isHeld) detachDrive(host, vm, vm.config[device]);
  vm.config[device] = printDrive({ ...drive, file: copy.volid, size: printSize(copy.sizeBytes) });
}

/** A disk that leaves its interface is kept as `unusedN`; a cloud-init drive is deleted. */
export function detachDrive(host: Host, vm: Vm, text: string | undefined): void {
  const { file } = parseDrive(text);
  if (findVolume(host, file)?.vmId !== vm.id) return;
  if (isCloudInitVolume(file)) return freeVolume(host, file);
  let index = 0;
  while (vm.config[`unused${index}`]) index++;
  vm.config[`unused${index}`] = file;
}

/** Deletes the VM's own disks: those that its configuration names, or all that carry its id. */
export function freeDisks(host: Host, vm: Vm, unreferenced: boolean): void {
  const named = [...Object.values(vm.config), ...vm.pending.values()].map((text) => parseDrive(text).file);
  for (const { volumes } of host.storages.values()) {
    for (const { volid, vmId } of volumes.values()) {
      if (vmId === vm.id && (unreferenced || named.includes(volid))) volumes.delete(volid);
    }
  }
}
