/** Asks Proxmox what a move would take, and refuses one that cannot work. It only reads. */
import { GIB, gibibytes } from "../../checks/words";
import { isDenied } from "../../net/credentials";
import { type Bridge, type HostStatus, type Storage, isUp } from "../../systems/proxmox/host";
import { type ProxmoxClient, type VmSummary, vmPath } from "../../systems/proxmox/live/client";
import { CannotMove, type Destination, type HostFacts, type Move, deriveMove } from "../../systems/proxmox/moves";
import { readRunningSize } from "../../systems/proxmox/pending";
import { type VmConfig, member } from "../../systems/proxmox/vm-changes";

export interface MoveRequest extends Destination {
  readonly name: string;
  /** The memory in MiB of the VMs that the same plan moves to that host, by their ids. */
  readonly arrivals?: Map<number, number>;
  /** Moves the VM even to a host that seems to lack the memory. */
  readonly skipsMemoryCheck?: boolean;
}

export interface Examined {
  readonly move: Move;
  readonly isHaManaged: boolean;
  /** Each is a summary and a remedy. */
  readonly warnings: readonly (readonly [string, string])[];
}

interface Preconditions {
  readonly local_resources?: readonly string[];
  readonly "mapped-resource-info"?: Readonly<Record<string, { name: string; "live-migration"?: number }>>;
  /** Before Proxmox VE 8.3, only this list names the mapped devices. */
  readonly "mapped-resources"?: readonly string[];
  readonly not_allowed_nodes?: Readonly<
    Record<string, { "unavailable-resources"?: string[]; "blocking-ha-resources"?: { sid: string; cause: string }[] }>
  >;
}

type Host = HostFacts & { readonly status?: HostStatus };

const MIB = 2 ** 20;
const ELSEWHERE = "or give it another proxmoxNode";

async function readHost(proxmox: ProxmoxClient, name: string): Promise<Host> {
  const [datastores, status] = await Promise.all([
    proxmox.get<Storage[]>(`/nodes/${name}/storage`),
    proxmox.get<HostStatus>(`/nodes/${name}/status`).catch((error: unknown) => {
      if (isDenied(error)) return undefined;
      throw error;
    }),
  ]);
  return { name, datastores: datastores.filter(({ active }) => active), status, cpu: status?.cpuinfo };
}

async function requireOnline(proxmox: ProxmoxClient, { name, host }: MoveRequest): Promise<void> {
  const hosts = await proxmox.get<{ node: string; status: string }[]>("/nodes");
  const status = hosts.find(({ node }) => node === host)?.status;
  if (status === "online") return;
  if (status) throw new CannotMove(name, `${host} is ${status}`, "host-offline", `Start that host, ${ELSEWHERE}.`);
  const names = hosts.map(({ node }) => node).join(", ");
  throw new CannotMove(name, `Proxmox has no host ${host}`, "missing-host", `Set its proxmoxNode to one of ${names}.`);
}

async function readPreconditions(proxmox: ProxmoxClient, vm: VmSummary, request: MoveRequest): Promise<Preconditions> {
  try {
    return await proxmox.get<Preconditions>(`${vmPath(vm)}/migrate?target=${request.host}`);
  } catch (error) {
    if (!isDenied(error)) throw error;
    const remedy =
      "Grant that under Datacenter: Permissions. A token with privilege separation and its user both need it.";
    throw new CannotMove(request.name, `the token lacks VM.Migrate on /vms/${vm.vmid}`, "missing-privilege", remedy);
  }
}

/** A device that the same deploy takes away or exchanges is gone once the VM is off. */
function requireDevices(conditions: Preconditions, config: VmConfig, { name, host, hardware }: MoveRequest): void {
  const stays = (slot: string): boolean => {
    const mapping = member(config[slot], "mapping");
    return (
      !slot.startsWith("hostpci") ||
      ((mapping ? hardware.pci_mappings : hardware.pci_slots) ?? []).includes(mapping ?? slot)
    );
  };
  const raw = conditions.local_resources?.find(
    (slot) => stays(slot) && !conditions["mapped-resources"]?.includes(slot),
  );
  if (raw) {
    const remedy = "Pass the device through by a resource mapping that both hosts have, or take it off the VM first.";
    throw new CannotMove(name, `its ${raw} is a device of its present host`, "cannot-migrate", remedy);
  }
  const objections = conditions.not_allowed_nodes?.[host];
  const missing = objections?.["unavailable-resources"]?.find(stays);
  if (missing) {
    throw new CannotMove(
      name,
      `the resource mapping ${member(config[missing], "mapping") ?? missing} has no device on ${host}`,
      "missing-pci-device",
      `Add one under Datacenter: Resource Mappings, ${ELSEWHERE}.`,
    );
  }
  const [rule] = objections?.["blocking-ha-resources"] ?? [];
  if (rule) {
    const remedy = `Change that rule under Datacenter: HA, ${ELSEWHERE}.`;
    throw new CannotMove(
      name,
      `HA's ${rule.cause} rule for ${rule.sid} keeps it off ${host}`,
      "cannot-migrate",
      remedy,
    );
  }
}

async function requireBridges(proxmox: ProxmoxClient, config: VmConfig, request: MoveRequest): Promise<void> {
  const { name, host, hardware } = request;
  const rows = await proxmox.get<Bridge[]>(`/nodes/${host}/network?type=any_bridge`);
  const present = rows.filter(isUp).map(({ iface }) => iface);
  const further = Object.keys(config).filter((key) => /^net[1-9]\d*$/.test(key));
  const needed = [hardware.bridge, ...further.flatMap((key) => member(config[key], "bridge") ?? [])];
  const missing = needed.find((bridge) => !present.includes(bridge));
  if (!missing) return;
  const remedy = `Create it under that host's System: Network and let the token use it, ${ELSEWHERE}.`;
  throw new CannotMove(name, `${host} has no active bridge ${missing}`, "missing-bridge", remedy);
}

/** `size` is the larger of what the VM runs with and what it is to have. */
async function requireRoom(
  proxmox: ProxmoxClient,
  id: number,
  size: { readonly cpus: number; readonly memoryMiB: number },
  { cpuinfo, memory }: HostStatus,
  { name, host, arrivals = new Map<number, number>(), skipsMemoryCheck }: MoveRequest,
): Promise<void> {
  if (size.cpus > cpuinfo.cpus) {
    const remedy = `Lower its cores and restart it first, ${ELSEWHERE}.`;
    throw new CannotMove(name, `it has ${size.cpus} cores, and ${host} has ${cpuinfo.cpus}`, "too-few-cpus", remedy);
  }
  if (skipsMemoryCheck) return;
  const guests = (await proxmox.vms()) as (VmSummary & { mem?: number; tags?: string })[];
  // A node counts with all its memory, which it soon fills.
  const taken = guests
    .filter(({ vmid, node, status }) => node === host && status === "running" && !arrivals.has(vmid))
    .reduce((sum, { tags, mem, maxmem }) => sum + ((tags?.split(";").includes("okd") ? maxmem : mem) ?? 0), 0);
  const promised = [...arrivals].reduce((sum, [other, mib]) => sum + (other === id ? 0 : mib * MIB), 0);
  const free = Math.max(0, Math.min(memory.available ?? memory.free, memory.total - taken - promised));
  if (size.memoryMiB * MIB <= free) return void arrivals.set(id, size.memoryMiB);
  const others = promised > 0 ? " once this deploy's other VMs are there" : "";
  throw new CannotMove(
    name,
    `it takes ${gibibytes(size.memoryMiB * MIB)} of memory, and ${host} has ${gibibytes(free)} free${others}`,
    "low-memory",
    `Make room there in a deploy of its own, ${ELSEWHERE}. If caches hold that memory, add low-memory to skipChecks.`,
  );
}

/** Only plain LVM reserves a disk's whole size. What a disk fills of thin storage is not known. */
function checkSpace({ copiedGiB }: Move, target: HostFacts, name: string): [string, string][] {
  return target.datastores.flatMap(({ storage, type, avail = Infinity }): [string, string][] => {
    const bytes = (copiedGiB.get(storage) ?? 0) * GIB;
    if (bytes <= avail) return [];
    const cause = `its disks take up to ${gibibytes(bytes)}, and ${storage} on ${target.name} has ${gibibytes(avail)} free`;
    const remedy = "Make room there, or give it another datastore.";
    if (type === "lvm") throw new CannotMove(name, cause, "full-datastore", remedy);
    return [[`The move of ${name} may fail, because ${cause} [full-datastore]`, remedy]];
  });
}

/** Returns undefined for a VM that is where it should be. Throws `CannotMove`. */
export async function examineMove(
  proxmox: ProxmoxClient,
  vm: VmSummary,
  request: MoveRequest,
): Promise<Examined | undefined> {
  const { name, host, hardware } = request;
  const changesHost = vm.node !== host;
  if (changesHost) await requireOnline(proxmox, request);
  const [options, { ha }, source] = await Promise.all([
    proxmox.pending(vm),
    proxmox.status(vm),
    readHost(proxmox, vm.node),
  ]);
  const target = changesHost ? await readHost(proxmox, host) : source;
  const config: VmConfig = Object.fromEntries(
    options.flatMap(({ key, value }) => (value === undefined ? [] : [[key, value]])),
  );
  // Proxmox answers no question about a migration while one is under way. The apply waits for it, and asks again.
  const conditions = changesHost && !config.lock ? await readPreconditions(proxmox, vm, request) : {};
  const boundDevices = Object.keys(config).filter((slot) => {
    const isMapped = conditions["mapped-resources"]?.includes(slot);
    const isLive = conditions["mapped-resource-info"]?.[slot]?.["live-migration"];
    return (isMapped || conditions.local_resources?.includes(slot)) && !isLive;
  });
  const isHaManaged = Boolean(ha?.managed);
  const move = deriveMove({ name, config, isHaManaged, boundDevices, source, target }, request);
  if (!move) return undefined;
  if (config.lock && config.lock !== "migrate") {
    const remedy = `Deploy again once that task has ended. If none is running:\n  qm unlock ${vm.vmid}`;
    throw new CannotMove(name, `Proxmox has locked it (${config.lock})`, "cannot-migrate", remedy);
  }
  if (changesHost && !config.lock) {
    requireDevices(conditions, config, request);
    await requireBridges(proxmox, config, request);
    const running = move.coldReason ? { cores: 0, sockets: 0, memory_mib: 0 } : readRunningSize(options);
    const size = {
      cpus: Math.max(running.cores * running.sockets, hardware.cores * (hardware.sockets ?? 1)),
      memoryMiB: Math.max(running.memory_mib, hardware.memory_mib),
    };
    if (target.status) await requireRoom(proxmox, vm.vmid, size, target.status, request);
  }
  // The space that a copy under way has already taken would count twice.
  return { move, isHaManaged, warnings: config.lock ? [] : checkSpace(move, target, name) };
}
