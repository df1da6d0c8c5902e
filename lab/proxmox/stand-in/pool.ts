/** How the real provider treats a VM's `pool_id`. */
import type { Api } from "./api";

interface Pool {
  readonly poolid: string;
  readonly members?: readonly { readonly vmid: number }[];
}

/** It searches the pools that the token may see, and gives an empty name for none. */
export async function findPool(api: Api, vmId: number): Promise<string> {
  for (const { poolid } of await api.call<Pool[]>("GET", "/pools")) {
    const [pool] = await api.call<Pool[]>("GET", "/pools", { poolid });
    if (pool?.members?.some(({ vmid }) => vmid === vmId)) return poolid;
  }
  return "";
}

export async function moveToPool(api: Api, vmId: number, from: string, to: string): Promise<void> {
  if (!to || to === from) return;
  if (from) await api.call("PUT", "/pools", { poolid: from, vms: String(vmId), delete: "1" });
  await api.call("PUT", "/pools", { poolid: to, vms: String(vmId) });
}
