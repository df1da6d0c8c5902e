/** PCI resource mappings. One that the lab was not told of counts as working, so that an override can be rehearsed. */
import { listPciMappings } from "../../systems/proxmox/vm-changes";
import { ApiError } from "./errors";
import { anything } from "./formats";
import { type Route, route } from "./router";
import type { Vm } from "./vm";
import type { MappedDevice, World } from "./world";

/** Throws what keeps a VM from starting on its host. */
export function requireDevices(world: World, vm: Vm): void {
  const running = [...world.vms.values()].filter((each) => each === vm || (each.running && each.host === vm.host));
  const wanted = running.flatMap(({ config }) => listPciMappings(config));
  for (const name of listPciMappings(vm.config).filter((each) => world.mappings.has(each))) {
    const devices = world.mappings.get(name)?.filter(({ host }) => host === vm.host) ?? [];
    const mismatch = devices.find((each) => each.mismatch)?.mismatch;
    if (devices.length === 0) throw new ApiError(`PCI device mapping not found for '${name}'`);
    if (mismatch) throw new ApiError(`PCI device mapping invalid (hardware probably changed): ${mismatch}`);
    if (wanted.filter((each) => each === name).length > devices.length)
      throw new ApiError(`could not find a free device for '${name}'`);
  }
}

function checkOn(host: string, devices: readonly MappedDevice[]): object[] {
  const there = devices.filter((each) => each.host === host);
  if (there.length === 0) return [{ severity: "warning", message: `No mapping for node ${host}.` }];
  return there.flatMap(({ mismatch }) =>
    mismatch ? { severity: "error", message: `Invalid configuration: ${mismatch}\n` } : [],
  );
}

export const mappingRoutes: Route[] = [
  route("GET /cluster/mapping/pci", { "check-node?": anything }, ({ world, caller, parameters }) =>
    [...world.mappings]
      .filter(([id]) => caller.may(`/mapping/pci/${id}`, "Mapping.Modify", "Mapping.Use", "Mapping.Audit"))
      .map(([id, devices]) => ({
        id,
        map: devices.map(
          ({ host }, slot) => `id=10de:24b0,iommugroup=${slot + 1},node=${host},path=0000:0${slot + 1}:00`,
        ),
        checks: parameters["check-node"] && checkOn(parameters["check-node"], devices),
      })),
  ),
];
