import { isDeepStrictEqual } from "node:util";
import { requestTimeoutMs } from "../../../net/http";
import { pollOften } from "../../../net/retry";
import { type Context, isKnown, type Resource, type Syntax, Unfinished } from "../../../provider/protocol/types";
import { isDrive } from "../options";
import { parseDrive, printDrive, type Properties } from "../property-string";
import type { Api } from "./api";
import { findUnsimulated } from "./extra-options";
import { EXTRA_ATTRIBUTES, findMembers, mergeAttributes } from "./extra-schema";
import { findPool, moveToPool } from "./pool";
import { optionsOf, stateOf } from "./vm-options";
import { attributes, DEFAULTS, type VmState } from "./vm-schema";

type Values = Record<string, unknown>;

/** The options for whose change the real provider restarts the VM. */
const NEEDS_RESTART =
  /^(bios|machine|scsihw|boot|agent|cpu|cores|memory|balloon|ostype|efidisk0|rng0|serial\d|ci\w+|sshkeys|nameserver|ipconfig\d+)$/;

const EXTRAS_NEED_RESTART =
  /^(acpi|affinity|amd-sev|arch|args|audio0|cpulimit|cpuunits|hostpci\d+|(keep)?hugepages|ivshmem|keyboard|numa\d*|sockets|tablet|usb\d+|vga|virtiofs\d|watchdog)$/;

const NO_REBOOTS = "automatic reboots are disabled by 'reboot_after_update = false'";

const pathOf = (vm: VmState): string => `/nodes/${vm.node_name}/qemu/${vm.vm_id}`;

function fillDefaults(planned: Values, config: Values, defaults: Values): void {
  for (const [name, fallback] of Object.entries(defaults)) {
    const [blocks, given] = [planned[name], config[name]];
    if (typeof fallback !== "object") planned[name] = given ?? fallback;
    else if (Array.isArray(blocks) && Array.isArray(given)) {
      blocks.forEach((block, index) => fillDefaults(block as Values, given[index] as Values, fallback as Values));
    }
  }
}

async function readConfig(api: Api, vm: VmState): Promise<Properties> {
  const config = await api.call<Record<string, string | number>>("GET", `${pathOf(vm)}/config`);
  return Object.fromEntries(Object.entries(config).map(([key, value]) => [key, String(value)]));
}

async function isRunning(api: Api, vm: VmState): Promise<boolean> {
  return (await api.call<{ status: string }>("GET", `${pathOf(vm)}/status/current`)).status === "running";
}

async function setPower(api: Api, vm: VmState, on: boolean): Promise<void> {
  if ((await isRunning(api, vm)) === on) return;
  await api.task("POST", `${pathOf(vm)}/status/${on ? "start" : "stop"}`);
  // Under HA the task only files a request.
  if (!(await pollOften(async () => (await isRunning(api, vm)) === on || undefined, requestTimeoutMs())))
    throw new Error(`timeout while waiting for VM "${vm.vm_id}" to enter the state "${on ? "running" : "stopped"}"`);
}

async function resize(api: Api, vm: VmState, disks: VmState["disk"]): Promise<void> {
  for (const disk of disks)
    await api.task("PUT", `${pathOf(vm)}/resize`, { disk: disk.interface, size: `${disk.size}G` });
}

/** The options that differ, with every existing drive still on its own volume. */
function changesOf(planned: VmState, prior: VmState, config: Properties): Properties {
  const onVolumes = (vm: VmState): Properties => {
    const options = optionsOf(vm);
    for (const key of Object.keys(options).filter((name) => isDrive(name) && options[name] && config[name])) {
      const [wanted, { file = "" }] = [parseDrive(options[key]), parseDrive(config[key])];
      if (!/:(\d+|cloudinit)$/.test(wanted.file ?? "")) continue;
      options[key] = printDrive({ ...wanted, file, "import-from": undefined });
    }
    return options;
  };
  const [before, after] = [onVolumes(prior), onVolumes(planned)];
  const changed = Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);
  // The real provider never removes these two, and so plans their removal again each time.
  const sent = changed.filter((key) => after[key] !== undefined || !["efidisk0", "rng0"].includes(key));
  return Object.fromEntries(sent.map((key) => [key, after[key]]));
}

/** The drives whose datastore changes, each with its new one. */
function movesOf(planned: VmState, prior: VmState): [device: string, datastore: string][] {
  const placesOf = ({ disk, efi_disk }: VmState): Map<string, string> =>
    new Map(
      [...disk, ...efi_disk.map((efi) => ({ ...efi, interface: "efidisk0" }))].map((drive) => [
        drive.interface,
        drive.datastore_id,
      ]),
    );
  const before = placesOf(prior);
  return [...placesOf(planned)].filter(([device, datastore]) => datastore !== (before.get(device) ?? datastore));
}

async function powerOffTo(operation: string, api: Api, vm: VmState): Promise<void> {
  if (!vm.reboot_after_update && (await isRunning(api, vm)))
    throw new Error(`cannot ${operation} while the VM is running: ${NO_REBOOTS}`);
  await setPower(api, vm, false);
}

/** Once any disk changes, the real provider unplugs every disk that is not declared. */
function listUnplugged(planned: VmState, prior: VmState, config: Properties): Properties {
  if (isDeepStrictEqual(planned.disk, prior.disk)) return {};
  const strangers = Object.keys(config)
    .filter((key) => isDrive(key) && /^(scsi|virtio|sata|ide)/.test(key) && parseDrive(config[key]).media !== "cdrom")
    .filter((key) => !planned.disk.some((disk) => disk.interface === key));
  return Object.fromEntries(strangers.map((key) => [key, undefined]));
}

async function update(planned: VmState, before: VmState, context: Context<Api>): Promise<VmState> {
  const { provider: api } = context;
  requireSimulated(planned);
  // The real provider migrates first, and names no storage on the target.
  if (planned.node_name !== before.node_name)
    await api.task("POST", `${pathOf(before)}/migrate`, {
      target: planned.node_name,
      online: "1",
      "with-local-disks": "1",
    });
  const prior = { ...before, node_name: planned.node_name };
  await moveToPool(api, prior.vm_id, prior.pool_id, planned.pool_id);
  // The real provider answers a removed cdrom block by attaching the host's own drive, which needs Sys.Console.
  const hostDrive = prior.cdrom.length > planned.cdrom.length ? [{ ...DEFAULTS.cdrom, file_id: null }] : [];
  const wanted = { ...planned, cdrom: [...planned.cdrom, ...hostDrive] };
  const [[oldInit], [init]] = [prior.initialization, planned.initialization];
  if (oldInit && init && oldInit.datastore_id !== init.datastore_id) {
    await powerOffTo("move the Cloud-Init drive", api, planned);
    await api.call("PUT", `${pathOf(prior)}/config`, { delete: oldInit.interface ?? "ide2" });
  }
  const config = await readConfig(api, prior);
  const changes = { ...changesOf(wanted, prior, config), ...listUnplugged(planned, prior, config) };
  const keys = Object.keys(changes);
  const removed = keys.filter((key) => changes[key] === undefined);
  const bootDisk = prior.disk.find(
    (disk) => removed.includes(disk.interface) && planned.boot_order.includes(disk.interface),
  );
  if (bootDisk) throw new Error(`cannot delete boot disk "${bootDisk.interface}"`);
  if (keys.length > 0)
    await api.call("PUT", `${pathOf(prior)}/config`, { ...changes, delete: removed.join(",") || undefined });

  const sizeBefore = (device: string): number | undefined => prior.disk.find((disk) => disk.interface === device)?.size;
  const shrunk = planned.disk.find((disk) => disk.size < (sizeBefore(disk.interface) ?? 0));
  if (shrunk) throw new Error(`Cannot shrink ${shrunk.interface} in VM ${prior.vm_id}, it is not supported!`);
  const grown = planned.disk.filter(
    (disk) => disk.size > (sizeBefore(disk.interface) ?? (disk.import_from ? 0 : Infinity)),
  );
  for (const [disk, storage] of movesOf(planned, prior)) {
    await powerOffTo("move disks between datastores", api, planned);
    await api.task("POST", `${pathOf(prior)}/move_disk`, { disk, storage, delete: "1" });
  }
  if (keys.some((key) => NEEDS_RESTART.test(key) || EXTRAS_NEED_RESTART.test(key)) && (await isRunning(api, prior))) {
    if (planned.reboot_after_update || grown.length > 0) await powerOffTo("resize disks", api, planned);
    else
      context.warn(
        `a reboot is required to apply configuration changes, but ${NO_REBOOTS}`,
        "Please reboot the VM manually.",
      );
  }
  await resize(api, planned, grown);
  // The real provider sends a grown disk again, on the volume that it had before any move.
  for (const { interface: device } of grown.filter((disk) => config[disk.interface]))
    await api.call("PUT", `${pathOf(prior)}/config`, { [device]: changes[device] ?? config[device] });
  await setPower(api, planned, planned.started);
  return planned;
}

const handedOut = new Set<number>();

/** Proxmox reserves nothing, so the real provider too counts on from the ids that it has already given to other VMs. */
async function freeId(api: Api): Promise<string> {
  for (let id = Number(await api.call<string>("GET", "/cluster/nextid")); ; id++) {
    if (handedOut.has(id)) continue;
    handedOut.add(id);
    try {
      return await api.call<string>("GET", "/cluster/nextid", { vmid: String(id) });
    } catch (error) {
      if (!String(error).includes("already exists")) throw error;
    }
  }
}

const allAttributes = mergeAttributes(attributes, EXTRA_ATTRIBUTES);
const blockNames = Object.keys(allAttributes).filter((name) => findMembers(allAttributes[name]));

/** Terraform checks the keys of blocks and of a plain value, but ignores a stray key in a nested attribute. */
const syntax: Record<string, Syntax> = {
  ...Object.fromEntries(blockNames.map((name) => [name, "blocks"])),
  network_device: "value",
};

function requireSimulated(vm: VmState): void {
  const attribute = findUnsimulated(vm);
  if (attribute) throw new Error(`The lab cannot rehearse ${attribute}. Leave that override out while you rehearse.`);
}

export const virtualMachine: Resource<typeof attributes, Api> = {
  declaration: { type: "proxmox_virtual_environment_vm", version: 0, attributes: allAttributes as typeof attributes },
  syntax,

  plan({ prior, planned, config, replace }) {
    fillDefaults(planned, config, DEFAULTS);
    if (prior && prior.node_name !== planned.node_name && planned.migrate !== true) replace.add("node_name");
    // The real provider never plans to take a VM out of its pool.
    planned.pool_id = (config.pool_id as string | null) ?? prior?.pool_id ?? "";
    const [before, after] = [prior?.efi_disk[0], Array.isArray(planned.efi_disk) ? planned.efi_disk[0] : undefined];
    if (before && typeof after === "object" && before.type !== after.type) replace.add("efi_disk");
  },

  async read(prior, { provider: api }) {
    const listed = await api.call<{ vmid: number; node: string }[]>("GET", "/cluster/resources", { type: "vm" });
    const node = listed.find(({ vmid }) => vmid === prior.vm_id)?.node;
    if (!node) return null;
    const vm = { ...prior, node_name: node };
    return {
      ...stateOf(await readConfig(api, vm), vm),
      pool_id: await findPool(api, vm.vm_id),
      started: await isRunning(api, vm),
    };
  },

  async create(planned, { provider: api }) {
    requireSimulated(planned);
    const id = isKnown<unknown>(planned.vm_id) ? String(planned.vm_id) : await freeId(api);
    const vm = { ...planned, id, vm_id: Number(id) };
    if (!Array.isArray(vm.boot_order)) {
      vm.boot_order = [vm.cdrom[0]?.interface, vm.disk[0]?.interface, vm.network_device?.[0] && "net0"].flatMap(
        (device) => device ?? [],
      );
    }
    await api.task("POST", `/nodes/${vm.node_name}/qemu`, {
      ...optionsOf(vm),
      vmid: id,
      pool: vm.pool_id || undefined,
    });
    try {
      await resize(
        api,
        vm,
        vm.disk.filter((disk) => disk.import_from),
      );
      await setPower(api, vm, vm.started);
    } catch (error) {
      throw new Unfinished(vm, error);
    }
    return vm;
  },

  update,

  async delete(vm, { provider: api }) {
    await setPower(api, vm, false);
    await api.task("DELETE", pathOf(vm), { purge: "1", "destroy-unreferenced-disks": "1" });
  },

  import(given) {
    const [, node_name, id] = /^([^/]+)\/(\d+)$/.exec(given) ?? [];
    if (!id) throw new Error(`unexpected format of ID (${given}), expected node/id`);
    const blank: Values = { ...DEFAULTS, ...Object.fromEntries(blockNames.map((name) => [name, []])) };
    return { ...blank, id, node_name, vm_id: Number(id), boot_order: [] };
  },
};
