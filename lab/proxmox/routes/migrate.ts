import { ApiError, badParameter } from "../errors";
import { anything, boolean } from "../formats";
import { isUnderHa, requestMigration } from "../ha";
import { isShared, storageIdOf, storageOf } from "../host";
import { listLocalResources, listMappedDevices, listUnmapped, listVolumes, migrate } from "../migrate";
import { splitList } from "../property-string";
import { type Call, type Route, route } from "../router";
import type { Vm } from "../vm";
import { vmOf } from "./qemu";

const PATH = "/nodes/{node}/qemu/{vmid}/migrate";

function openUnlocked(call: Call): Vm {
  const vm = vmOf(call, "VM.Migrate");
  if (vm.config.lock) throw new ApiError(`VM is locked (${vm.config.lock})`);
  return vm;
}

function readPreconditions(call: Call): object {
  const vm = openUnlocked(call);
  const mapped = listMappedDevices(vm);
  return {
    running: Number(vm.running),
    not_allowed_nodes: Object.fromEntries(
      [...call.world.hosts.keys()].map((host) => [
        host,
        { "unavailable-resources": listUnmapped(call.world, vm, host) },
      ]),
    ),
    local_resources: listLocalResources(vm),
    "mapped-resources": mapped.map(([device]) => device),
    "mapped-resource-info": Object.fromEntries(mapped.map(([device, name]) => [device, { name }])),
  };
}

function startMigration(call: Call): string {
  const { world, caller, parameters } = call;
  const vm = openUnlocked(call);
  if (parameters.target === vm.host) throw badParameter("target", "target is local node.");
  const target = world.hosts.get(parameters.target ?? "");
  if (!target) throw new ApiError(`no such cluster node '${parameters.target}'`);
  if (vm.running && parameters.online !== "1") throw new ApiError("can't migrate running VM without --online");
  // An entry is SOURCE:TARGET, or the target for all other storages.
  const entries = splitList(parameters.targetstorage).map((entry) => entry.split(":").reverse());
  const map = new Map(entries.map(([to = "", from]) => [from, to]));
  for (const id of map.values()) {
    caller.require(`/storage/${id}`, "Datastore.AllocateSpace");
    if (!storageOf(target, id).content.includes("images"))
      throw new ApiError(`storage '${id}' does not support vm images`);
  }
  for (const [, { volid }] of listVolumes(vm))
    if (map.size === 0 || isShared(storageOf(vm.hardware, storageIdOf(volid)))) storageOf(target, storageIdOf(volid));
  const mapStorage = (id: string): string => map.get(id) ?? map.get(undefined) ?? id;
  if (isUnderHa(world, vm)) return call.fork("hamigrate", vm.id, () => requestMigration(world, vm, target));
  vm.config.lock = "migrate";
  return call.fork("qmigrate", vm.id, () => {
    delete vm.config.lock;
    migrate(world, vm, { target, mapStorage, withLocalDisks: parameters["with-local-disks"] === "1" });
  });
}

export const migrateRoutes: Route[] = [
  route(`GET ${PATH}`, { "target?": anything }, readPreconditions),
  route(
    `POST ${PATH}`,
    { target: anything, "online?": boolean, "with-local-disks?": boolean, "targetstorage?": anything },
    startMigration,
  ),
];
