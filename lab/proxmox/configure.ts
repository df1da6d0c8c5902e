import { randomBytes, randomUUID } from "node:crypto";
import { isAtLeast } from "../../model/release";
import { checkPassthrough } from "./devices";
import { checkDrive, createDrive, detachDrive } from "./drives";
import { ApiError, badParameter } from "./errors";
import { freeVolume, type Host } from "./host";
import { isDrive, isNic, OPTIONS } from "./options";
import { parseDrive, parseNic, parseProperties, printNic, type Properties, splitList } from "./property-string";
import type { Call } from "./router";
import { isCloudInitVolume, type Vm } from "./vm";

const SSH_KEY = /^(#.*|\s*|(.+ )?(ssh-|ecdsa-|sk-)\S+ AAAA[\w+/=]+( .*)?)$/;
const COLD_DISK_MEMBERS = ["aio", "cache", "discard", "iothread", "ssd"];

function requirePrivilege({ caller, world }: Call, vmId: number, key: string): void {
  const option = OPTIONS[key];
  if (!option) throw badParameter("delete", `unknown option '${key}'`);
  const isRootsAlone = option.privileges.length === 0 || (key === "rng0" && !isAtLeast(world.version, 8, 3));
  if (isRootsAlone) caller.requireRoot(`only root can set '${key}' config`);
  caller.require(`/vms/${vmId}`, ...option.privileges);
  if (key === "startup") caller.require("/", "Sys.Modify");
}

/** What the options' formats leave unchecked: privileges, and the things that a value refers to. */
export function checkOptions(call: Call, vmId: number, options: Properties): void {
  for (const [key, value = ""] of Object.entries(options)) {
    if (isDrive(key)) {
      checkDrive(call, key, value);
      if (parseDrive(value).media !== "cdrom") call.caller.require(`/vms/${vmId}`, "VM.Config.Disk");
    } else {
      requirePrivilege(call, vmId, key);
    }
    const { bridge, tag } = isNic(key) ? parseNic(value) : ({} as Properties);
    if (bridge) call.caller.require(`/sdn/zones/localnetwork/${bridge}${tag ? `/${tag}` : ""}`, "SDN.Use");
    checkPassthrough(call.caller, key, value);
    if (/^serial\d/.test(key) && value !== "socket")
      call.caller.requireRoot(`only root can set '${key}' config for real devices`);
  }
  const keys = decodeURIComponent(options.sshkeys ?? "").split("\n");
  if (!keys.every((line) => SSH_KEY.test(line))) throw new ApiError("SSH public key validation error");
}

/** A value as Proxmox stores it. */
function settle(host: Host, vm: Vm, key: string, value: string): string {
  if (isDrive(key)) return createDrive(host, vm, key, value);
  if (isNic(key)) {
    const random = randomBytes(3).toString("hex").toUpperCase().replace(/../g, ":$&");
    return printNic({ macaddr: `BC:24:11${random}`, ...parseNic(value) });
  }
  if (key === "tags") return [...new Set(splitList(value.toLowerCase()))].sort().join(";");
  return key === "description" ? value.trimEnd() : value;
}

export function createConfig(call: Call, vm: Vm, options: Properties): void {
  for (const key of Object.keys(options).sort()) vm.config[key] = settle(call.host, vm, key, options[key] ?? "");
  const devices = [[...vm.disks.keys()][0], [...vm.cdroms.keys()][0], vm.nics[0]?.device];
  vm.config.boot ??= `order=${devices.filter(Boolean).join(";")}`;
  vm.config.smbios1 ??= `uuid=${randomUUID()}`;
  vm.config.vmgenid = randomUUID();
  vm.config.meta = `creation-qemu=10.1.2,ctime=${call.world.timeOn(call.host)}`;
  delete vm.config.lock;
}

function canHotplug(key: string, from: string | undefined, to: string | undefined): boolean {
  if (!isDrive(key)) return OPTIONS[key]?.live ?? false;
  if (from === undefined || to === undefined) return /^(scsi|virtio)/.test(key);
  const [before, after] = [parseDrive(from), parseDrive(to)];
  if (before.media === "cdrom") return true;
  return (
    key !== "efidisk0" &&
    (before.file !== after.file || COLD_DISK_MEMBERS.every((name) => before[name] === after[name]))
  );
}

/** Makes the pending changes take effect: all of them in a stopped VM, else those that can be hot-plugged. */
export function applyPending(host: Host, vm: Vm): void {
  for (const [key, value] of vm.pending) {
    const old = vm.config[key];
    if (old !== value && vm.running && !canHotplug(key, old, value)) continue;
    vm.pending.delete(key);
    if (isDrive(key) && parseDrive(old).file !== parseDrive(value).file) detachDrive(host, vm, old);
    if (key.startsWith("unused") && value === undefined) freeVolume(host, old);
    if (value === undefined) delete vm.config[key];
    else vm.config[key] = value;
  }
  for (const [key, value] of Object.entries(vm.config)) {
    if (key.startsWith("unused") && vm.drives.some(([, { file }]) => file === value)) delete vm.config[key];
  }
}

function checkChange(call: Call, vm: Vm, options: Properties, removed: readonly string[]): void {
  checkOptions(call, vm.id, options);
  for (const key of removed) {
    requirePrivilege(call, vm.id, key);
    if (key in options) throw badParameter("delete", `you can't use '-${key}' and '-delete ${key}' at the same time`);
    if (isDrive(key) && vm.config[key] && vm.config.protection === "1") {
      throw new ApiError(`can't remove drive '${key}' - protection mode enabled`);
    }
  }
  for (const key of [...removed, ...Object.keys(options)].filter(isDrive)) {
    const { file, media } = parseDrive(options[key] ?? vm.upcoming[key]);
    if (isCloudInitVolume(file)) call.caller.require(`/vms/${vm.id}`, "VM.Config.Cloudinit");
    if (file) call.caller.require(`/vms/${vm.id}`, media === "cdrom" ? "VM.Config.CDROM" : "VM.Config.Disk");
  }
  const next = { ...vm.upcoming, ...options };
  if (Number(next.balloon) > Number(next.memory)) {
    throw new ApiError("balloon value too large (must be smaller than assigned memory)");
  }
  const absent = splitList(parseProperties(options.boot).order).find(
    (device) => !next[device] || removed.includes(device),
  );
  if (absent) throw new ApiError(`invalid bootorder: device '${absent}' does not exist'`);
}

export function changeConfig(call: Call, vm: Vm, options: Properties, removed: readonly string[]): void {
  checkChange(call, vm, options, removed);
  const order = vm.bootOrder;
  const setOrder = (devices: string[]): void => void vm.pending.set("boot", `order=${devices.join(";")}`);
  // The boot order follows: it loses a deleted device, and gains a CD drive at its end.
  const kept = order.filter((device) => !removed.includes(device));
  if (kept.length < order.length) setOrder(kept);
  for (const key of removed) vm.pending.set(key, undefined);
  for (const [key, value = ""] of Object.entries(options)) vm.pending.set(key, settle(call.host, vm, key, value));
  const cds = Object.keys(options).filter((key) => {
    const { media, file } = parseDrive(options[key]);
    return isDrive(key) && media === "cdrom" && !isCloudInitVolume(file) && !order.includes(key);
  });
  // Proxmox takes the options in no fixed order, so this may override a boot order in the same call. Here it always does.
  if (order.length > 0 && cds.length > 0) setOrder([...kept, ...cds]);
  applyPending(call.host, vm);
}
