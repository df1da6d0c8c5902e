import { ApiError, badParameter } from "../errors";
import { anything, boolean, integer, oneOf } from "../formats";
import type { Host, PhysicalDisk } from "../host";
import { TIB } from "../property-string";
import { type Call, type Route, route } from "../router";
import type { Task } from "../tasks";
import type { World } from "../world";
import { poolOf } from "./storage";

const NODE = "GET /nodes/{node}";

function audited({ caller, host }: Call, path = `/nodes/${host.name}`): Host {
  caller.require(path, "Sys.Audit");
  return host;
}

export function usedMemoryOf(world: World, host: Host): number {
  const running = [...world.vms.values()].filter((vm) => vm.running && vm.host === host.name);
  return Math.min(
    host.memoryBytes,
    running.reduce((sum, vm) => sum + vm.memoryBytes, host.usedMemoryBytes),
  );
}

function status(call: Call): object {
  const host = audited(call);
  const { cpus, cpuFlags, memoryBytes: total } = host;
  const used = usedMemoryOf(call.world, host);
  const hvm = cpuFlags.includes("vmx") || cpuFlags.includes("svm") ? "1" : "";
  return {
    pveversion: `pve-manager/${call.world.version}`,
    cpuinfo: { model: "Simulated CPU", sockets: 1, cores: cpus, cpus, hvm, flags: cpuFlags.join(" ") },
    memory: { total, used, free: total - used, available: total - used },
    cpu: 0.01,
    uptime: 86_400,
  };
}

/** A token sees only the bridges that it may use. */
function network({ host, caller, parameters }: Call): object[] {
  const up = { active: 1, autostart: 1, method: "manual", families: ["inet"] };
  const bridges = host.bridges
    .filter(({ name }) => caller.may(`/sdn/zones/localnetwork/${name}`, "SDN.Audit", "SDN.Use"))
    .map(({ name, vlanAware, vlans = "2-4094", mtu, address }, index) => ({
      ...up,
      iface: name,
      type: "bridge",
      address,
      bridge_ports: `eno${index + 1}`,
      // Proxmox passes on the text in /etc/network/interfaces, and nothing where that sets no MTU.
      ...(mtu && { mtu: String(mtu) }),
      ...(vlanAware && { bridge_vlan_aware: 1, bridge_vids: vlans }),
    }));
  const ports = host.bridges.map((_, index) => ({ ...up, iface: `eno${index + 1}`, type: "eth" }));
  const wanted = parameters.type?.replace(/^any_(local_)?/, "");
  return [...ports, ...bridges].filter(({ type }) => type === (wanted ?? type));
}

const partitionOf = ({ devpath }: PhysicalDisk): string => `${devpath}${/\d$/.test(devpath) ? "p" : ""}3`;

/** Each volume group or pool of the given storage types, with the partitions under it. */
function poolsOf(host: Host, ...types: string[]): { name: string; size: number; partitions: string[] }[] {
  return [...host.storages]
    .filter(([, { type }]) => types.includes(type))
    .map(([id, { totalBytes }]) => ({
      name: poolOf(id),
      size: totalBytes,
      partitions: host.physicalDisks.filter(({ storages }) => storages.includes(id)).map(partitionOf),
    }));
}

function listDisks(call: Call): object[] {
  const host = audited(call);
  return host.physicalDisks.flatMap((disk) => {
    const { devpath, type } = disk;
    const zfs = disk.storages.some((id) => host.storages.get(id)?.type === "zfspool");
    const rpm = { hdd: 7200, ssd: 0, nvme: 0, usb: 0, unknown: -1 }[type];
    const whole = {
      devpath,
      type,
      rpm,
      size: 4 * TIB,
      model: "Simulated disk",
      health: "PASSED",
      gpt: 1,
      used: "BIOS boot",
    };
    if (call.parameters["include-partitions"] !== "1") return [whole];
    const partition = {
      devpath: partitionOf(disk),
      parent: devpath,
      type: "partition",
      size: whole.size,
      used: zfs ? "ZFS" : "LVM",
    };
    return [{ ...whole, used: "partitions" }, partition];
  });
}

function lvm(call: Call): object {
  const children = poolsOf(audited(call, "/"), "lvm", "lvmthin").map(({ name, size, partitions }) => ({
    name,
    size,
    leaf: 0,
    children: partitions.map((partition) => ({ name: partition, size, leaf: 1 })),
  }));
  return { leaf: 0, children };
}

function zfs(call: Call): object {
  const name = call.segment("name");
  const pool = poolsOf(audited(call, "/"), "zfspool").find((candidate) => candidate.name === name);
  if (!pool) throw new ApiError(`command '/sbin/zpool status -P ${name}' failed: exit code 1`);
  const online = { state: "ONLINE", leaf: 0 };
  const children = pool.partitions.map((partition) => ({ ...online, name: partition, leaf: 1 }));
  return { ...online, name, errors: "No known data errors", children: [{ ...online, name, children }] };
}

function taskOf(call: Call): Task {
  const task = call.world.tasks.get(call.segment("upid"));
  if (!task?.upid.startsWith(`UPID:${call.host.name}:`)) throw badParameter("upid", "no such task");
  void task.run();
  return task;
}

/** Asking for a task's status ends it, and listing it does not. */
function listActiveTasks({ world, host, parameters }: Call): object[] {
  return [...world.tasks.values()].flatMap(({ upid, exitStatus }) => {
    const [, node, , , , type, id, user] = upid.split(":");
    const isListed = !exitStatus && node === host.name && (parameters.vmid ?? id) === id;
    return isListed ? [{ upid, node, type, id, user, status: "RUNNING" }] : [];
  });
}

export const nodeRoutes: Route[] = [
  route(`${NODE}/status`, {}, status),
  route(`${NODE}/time`, {}, (call) => {
    const time = call.world.timeOn(audited(call));
    return { time, localtime: time, timezone: "UTC" };
  }),
  route(`${NODE}/certificates/info`, {}, ({ world }) => [{ filename: "pve-root-ca.pem", pem: world.authority }]),
  route(`${NODE}/network`, { "type?": anything }, network),
  route(`${NODE}/disks/list`, { "include-partitions?": boolean, "skipsmart?": boolean }, listDisks),
  route(`${NODE}/disks/lvm`, {}, lvm),
  route(`${NODE}/disks/zfs/{name}`, {}, zfs),
  route(`${NODE}/tasks`, { source: oneOf("active"), "vmid?": integer(100) }, listActiveTasks),
  route(`${NODE}/tasks/{upid}/status`, {}, (call) => {
    const { upid, exitStatus } = taskOf(call);
    const [, node, pid = "", , , type, id, user] = upid.split(":");
    return {
      upid,
      node,
      pid: parseInt(pid, 16),
      type,
      id,
      user,
      status: exitStatus ? "stopped" : "running",
      exitstatus: exitStatus,
    };
  }),
  route(`${NODE}/tasks/{upid}/log`, { "start?": integer(0), "limit?": integer(0) }, (call) =>
    taskOf(call).log.map((t, index) => ({ n: index + 1, t })),
  ),
];
