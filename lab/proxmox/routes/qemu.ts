import { createHash } from "node:crypto";
import { changeConfig, checkOptions, createConfig } from "../configure";
import { checkDrive, freeDisks, moveDrive } from "../drives";
import { ApiError } from "../errors";
import { anything, boolean, integer, matching } from "../formats";
import { isUnderHa, requestState } from "../ha";
import { findVolume, storageIdOf } from "../host";
import { OPTION_SHAPE, OPTIONS } from "../options";
import { start, stop } from "../power";
import { parseDrive, parseSize, printDrive, printSize, type Properties, splitList } from "../property-string";
import { type Call, type Route, route } from "../router";
import { summarize } from "../samples";
import type { Work } from "../tasks";
import { Vm, isCloudInitVolume } from "../vm";
import { requirePool } from "./pools";

const VM = "/nodes/{node}/qemu/{vmid}";
const CHANGE = { ...OPTION_SHAPE, "delete?": anything, "revert?": anything, "digest?": anything };
const POWER = { "timeout?": integer(0), "forceStop?": boolean, "keepActive?": boolean, "overrule-shutdown?": boolean };

export function vmOf(call: Call, ...privileges: string[]): Vm {
  const id = call.segment("vmid");
  const { name } = call.host;
  call.caller.require(`/vms/${id}`, ...privileges);
  const vm = call.world.vms.get(Number(id));
  if (vm?.host !== name) throw new ApiError(`Configuration file 'nodes/${name}/qemu-server/${id}.conf' does not exist`);
  return vm;
}

const digestOf = (vm: Vm): string =>
  createHash("sha1")
    .update(JSON.stringify([vm.config, [...vm.pending]]))
    .digest("hex");
const typed = (key: string, value?: string): unknown =>
  value !== undefined && OPTIONS[key]?.numeric ? Number(value) : value;

export const labelsOf = ({ id, config: { tags, lock } }: Vm): object => ({ vmid: id, tags, lock });

function create(call: Call): string {
  const { vmid, start: startAfter, pool, ...options } = call.parameters;
  const { world, host } = call;
  const vm = new Vm(Number(vmid), host);
  if (pool !== undefined) requirePool(call, pool);
  vm.pool = pool;
  if (!call.caller.may(`/vms/${vm.id}`, "VM.Allocate")) throw new ApiError("Permission check failed", 403);
  if (startAfter === "1") call.caller.require(`/vms/${vm.id}`, "VM.PowerMgmt");
  checkOptions(call, vm.id, options);
  const refusal = (cause: string): ApiError => new ApiError(`unable to create VM ${vm.id} - ${cause}`);
  const taken = world.vms.get(vm.id);
  if (taken) throw refusal(`VM ${vm.id} already exists on node '${taken.host}'`);
  vm.config.lock = "create";
  world.vms.set(vm.id, vm);
  return call.fork("qmcreate", vm.id, (log) => {
    try {
      createConfig(call, vm, options);
    } catch (error) {
      freeDisks(host, vm, false);
      world.vms.delete(vm.id);
      throw error instanceof ApiError ? refusal(error.message) : error;
    }
    if (startAfter === "1") start(call, vm, log);
  });
}

function readConfig(call: Call): object {
  const vm = vmOf(call, "VM.Audit");
  const config: Properties = call.parameters.current === "1" ? vm.config : vm.upcoming;
  const shown = Object.entries(config).map(([key, value]): [string, unknown] => [key, typed(key, value)]);
  return { ...Object.fromEntries(shown), digest: digestOf(vm) };
}

function readPending(call: Call): object[] {
  const { config, pending } = vmOf(call, "VM.Audit");
  return [...new Set([...Object.keys(config), ...pending.keys()])].map((key) => ({
    key,
    value: typed(key, config[key]),
    pending: typed(key, pending.get(key)),
    delete: pending.has(key) && pending.get(key) === undefined ? 1 : undefined,
  }));
}

function change(call: Call): void {
  const { delete: removed, revert, digest, ...options } = call.parameters;
  const vm = vmOf(call, ...new Set(Object.values(OPTIONS).flatMap(({ privileges }) => privileges)));
  if (!removed && !revert && Object.keys(options).length === 0) throw new ApiError("no options specified");
  if (digest && digest !== digestOf(vm)) throw new ApiError("checksum mismatch (file change by other user?)");
  if (vm.config.lock) throw new ApiError(`VM is locked (${vm.config.lock})`);
  for (const key of splitList(revert)) vm.pending.delete(key);
  changeConfig(call, vm, options, splitList(removed));
}

function resize(call: Call): string {
  const vm = vmOf(call, "VM.Config.Disk");
  const { disk = "", size = "" } = call.parameters;
  return call.fork("resize", vm.id, () => {
    const drive = parseDrive(vm.config[disk]);
    if (drive.media === "cdrom") throw new ApiError("you can't resize a cdrom");
    const volume = findVolume(call.host, drive.file);
    if (!volume) throw new ApiError(`disk '${disk}' does not exist`);
    call.caller.require(`/storage/${storageIdOf(volume.volid)}`, "Datastore.AllocateSpace");
    const bytes = parseSize(size) + (size.startsWith("+") ? volume.sizeBytes : 0);
    if (bytes < volume.sizeBytes) throw new ApiError("shrinking disks is not supported");
    volume.sizeBytes = bytes;
    vm.config[disk] = printDrive({ ...drive, size: printSize(bytes) });
  });
}

function moveDisk(call: Call): string {
  const vm = vmOf(call, "VM.Config.Disk");
  const { disk = "", storage = "" } = call.parameters;
  const { file, media } = parseDrive(vm.config[disk]);
  if (!file) throw new ApiError(`disk '${disk}' does not exist`);
  if (media === "cdrom" && !isCloudInitVolume(file)) throw new ApiError("you can't move a cdrom");
  if (storageIdOf(file) === storage) throw new ApiError("you can't move to the same storage with same format");
  checkDrive(call, disk, `${storage}:1`);
  return call.fork("qmmove", vm.id, () => moveDrive(call.host, vm, disk, storage, call.parameters.delete === "1"));
}

function destroy(call: Call): string {
  const vm = vmOf(call, "VM.Allocate");
  if (vm.config.protection === "1") throw new ApiError(`can't remove VM ${vm.id} - protection mode enabled`);
  if (call.world.ha.has(vm.id) && call.parameters.purge !== "1")
    throw new ApiError(`unable to remove VM ${vm.id} - used in HA resources and purge parameter not set.`);
  if (vm.running) throw new ApiError(`VM ${vm.id} is running - destroy failed`);
  return call.fork("qmdestroy", vm.id, () => {
    freeDisks(call.host, vm, call.parameters["destroy-unreferenced-disks"] === "1");
    call.world.vms.delete(vm.id);
    call.world.ha.delete(vm.id);
    call.world.emit("destroy", vm);
  });
}

function power(action: string, work: (call: Call, vm: Vm, log: Parameters<Work>[0]) => void): Route {
  return route(`POST ${VM}/status/${action}`, POWER, (call) => {
    const vm = vmOf(call, "VM.PowerMgmt");
    if (work === restart && !vm.running) throw new ApiError(`VM ${vm.id} not running`);
    if (work !== restart && isUnderHa(call.world, vm)) {
      const state = work === start ? "started" : "stopped";
      return call.fork(work === start ? "hastart" : "hastop", vm.id, () => requestState(call.world, vm, state));
    }
    return call.fork(`qm${action}`, vm.id, (log) => work(call, vm, log));
  });
}

function restart(call: Call, vm: Vm, log: Parameters<Work>[0]): void {
  stop(call, vm);
  start(call, vm, log);
}

export const qemuRoutes: Route[] = [
  route("GET /nodes/{node}/qemu", { "full?": boolean }, ({ world, host, caller }) =>
    [...world.vms.values()]
      .filter((vm) => vm.host === host.name && caller.may(`/vms/${vm.id}`, "VM.Audit"))
      .map((vm) => ({ ...labelsOf(vm), ...summarize(vm, world.clock) })),
  ),
  route(
    "POST /nodes/{node}/qemu",
    { ...OPTION_SHAPE, vmid: integer(100, 999_999_999), "start?": boolean, "pool?": anything },
    create,
  ),
  route(`GET ${VM}/config`, { "current?": boolean }, readConfig),
  route(`GET ${VM}/pending`, {}, readPending),
  route(`PUT ${VM}/config`, CHANGE, change),
  route(`POST ${VM}/config`, CHANGE, (call) => call.fork("qmconfig", call.segment("vmid"), () => change(call))),
  route(`PUT ${VM}/cloudinit`, {}, (call) => void vmOf(call, "VM.Config.Cloudinit")),
  route(`PUT ${VM}/resize`, { disk: anything, size: matching(/^\+?\d+(\.\d+)?[KMGT]?$/) }, resize),
  route(`POST ${VM}/move_disk`, { disk: anything, storage: anything, "delete?": boolean }, moveDisk),
  route(`DELETE ${VM}`, { "purge?": boolean, "destroy-unreferenced-disks?": boolean }, destroy),
  route(`GET ${VM}/status/current`, {}, (call) => {
    const vm = vmOf(call, "VM.Audit");
    const summary = summarize(vm, call.world.clock);
    const pid = vm.running ? vm.pid : undefined;
    const ha = { managed: Number(isUnderHa(call.world, vm)) };
    return { ...labelsOf(vm), ...summary, pid, qmpstatus: summary.status, cpus: vm.vcpus, ha };
  }),
  route(`GET ${VM}/agent/{command}`, {}, (call) => {
    vmOf(call, "VM.GuestAgent.Audit", "VM.GuestAgent.Unrestricted");
    throw new ApiError("QEMU guest agent is not running");
  }),
  power("start", start),
  power("stop", stop),
  power("shutdown", stop),
  power("reboot", restart),
];
