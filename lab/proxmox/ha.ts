/** Proxmox HA. It acts on a request in its next round, after the task that filed the request has ended. */
import { ApiError } from "./errors";
import { anything, boolean, oneOf } from "./formats";
import type { Host } from "./host";
import { migrate } from "./migrate";
import { start, stop } from "./power";
import { type Call, type Route, route } from "./router";
import type { Vm } from "./vm";
import type { HaEntry, World } from "./world";

const ROUND_MS = 300;
const ENTRIES = "/cluster/ha/resources";

export const isUnderHa = (world: World, vm: Vm): boolean => (world.ha.get(vm.id)?.state ?? "ignored") !== "ignored";

function settle(world: World, vm: Vm): void {
  const entry = world.ha.get(vm.id);
  const place = { world, host: vm.hardware };
  try {
    if (entry?.state === "stopped") stop(place, vm);
    else if (entry?.state === "started" && !vm.running) start(place, vm, () => undefined);
  } catch {
    if (entry) entry.state = "error";
  }
}

export function requestState(world: World, vm: Vm, state: "started" | "stopped"): void {
  const entry = world.ha.get(vm.id);
  if (entry?.state === "error")
    throw new ApiError(`service 'vm:${vm.id}' in error state, must be disabled and fixed first`);
  if (entry) entry.state = state;
  setTimeout(() => settle(world, vm), ROUND_MS).unref();
}

/** HA passes no storage map on, and tells nobody when the migration fails. */
export function requestMigration(world: World, vm: Vm, target: Host): void {
  const round = (): void => {
    try {
      migrate(world, vm, { target, withLocalDisks: true, mapStorage: (id) => id });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  };
  setTimeout(round, ROUND_MS).unref();
}

const vmIdIn = (sid = ""): number => Number(sid.replace(/^vm(:|%3A)/, ""));
const show = (id: number, entry: HaEntry): object => ({ sid: `vm:${id}`, type: "vm", ...entry });

function add({ world, caller, parameters: { sid, state = "started", comment } }: Call): void {
  caller.require("/", "Sys.Console");
  const vm = world.vms.get(vmIdIn(sid));
  if (!vm) throw new ApiError(`resource '${sid}' does not exist in cluster`);
  if (world.ha.has(vm.id)) throw new ApiError(`create resource failed: resource ID '${sid}' already defined`);
  world.ha.set(vm.id, { state, comment });
  setTimeout(() => settle(world, vm), ROUND_MS).unref();
}

export const haRoutes: Route[] = [
  route(`GET ${ENTRIES}`, { "type?": oneOf("vm", "ct") }, ({ world, caller }) => {
    caller.require("/", "Sys.Audit");
    return [...world.ha].map(([id, entry]) => show(id, entry));
  }),
  route(`GET ${ENTRIES}/{sid}`, {}, (call) => {
    call.caller.require("/", "Sys.Audit");
    const id = vmIdIn(call.segment("sid"));
    const entry = call.world.ha.get(id);
    if (!entry) throw new ApiError(`no such resource 'vm:${id}'`);
    return show(id, entry);
  }),
  route(
    `POST ${ENTRIES}`,
    { sid: anything, "state?": oneOf("started", "stopped", "disabled", "ignored"), "comment?": anything },
    add,
  ),
  route(`DELETE ${ENTRIES}/{sid}`, { "purge?": boolean }, (call) => {
    call.caller.require("/", "Sys.Console");
    if (!call.world.ha.delete(vmIdIn(call.segment("sid"))))
      throw new ApiError(`cannot delete service '${call.segment("sid")}', not HA managed!`);
  }),
  route("GET /cluster/config/qdevice", {}, ({ caller }) => {
    caller.require("/", "Sys.Audit");
    return {};
  }),
];
