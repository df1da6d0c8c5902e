/** Resource pools. */
import { ApiError } from "../errors";
import { anything, boolean } from "../formats";
import { splitList } from "../property-string";
import { type Call, type Route, route } from "../router";

export function requirePool({ world }: Call, name: string): void {
  if (!world.pools.has(name)) throw new ApiError(`pool '${name}' does not exist`);
}

function list(call: Call): object[] {
  const { world, caller, parameters } = call;
  const { poolid } = parameters;
  if (poolid === undefined)
    return [...world.pools]
      .filter((name) => caller.may(`/pool/${name}`, "Pool.Audit"))
      .map((name) => ({ poolid: name }));
  requirePool(call, poolid);
  const members = [...world.vms.values()]
    .filter(({ pool }) => pool === poolid)
    .map(({ id, host }) => ({ id: `qemu/${id}`, type: "qemu", vmid: id, node: host }));
  return [{ poolid, members }];
}

function change(call: Call): void {
  const { poolid = "", vms, delete: isRemoval } = call.parameters;
  call.caller.require(`/pool/${poolid}`, "Pool.Allocate");
  requirePool(call, poolid);
  for (const vm of splitList(vms).flatMap((id) => call.world.vms.get(Number(id)) ?? [])) {
    const refuse = (cause: string): ApiError => new ApiError(`update pools failed: VM ${vm.id} ${cause}`);
    if (isRemoval === "1" && vm.pool !== poolid) throw refuse("is not a pool member");
    if (isRemoval !== "1" && vm.pool === poolid) throw refuse("is already a pool member");
    if (isRemoval !== "1" && vm.pool) throw refuse(`belongs already to pool '${vm.pool}' and 'allow-move' is not set`);
    vm.pool = isRemoval === "1" ? undefined : poolid;
  }
}

export const poolRoutes: Route[] = [
  route("GET /pools", { "poolid?": anything }, list),
  route("PUT /pools", { poolid: anything, "vms?": anything, "delete?": boolean }, change),
];
