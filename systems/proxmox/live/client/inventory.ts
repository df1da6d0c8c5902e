/** Reads what the Proxmox hosts have to offer a new site. */
import type { ProxmoxClient, VmSummary } from ".";
import type { HostInventory } from "../../discovery";
import { type Bridge, type HostStatus, type Storage, isUp } from "../../host";

async function readHost(client: ProxmoxClient, name: string): Promise<HostInventory> {
  const [{ memory }, storages, bridges, ports] = await Promise.all([
    client.get<HostStatus>(`/nodes/${name}/status`),
    client.get<Storage[]>(`/nodes/${name}/storage`),
    client.get<Bridge[]>(`/nodes/${name}/network?type=any_bridge`),
    client.get<{ address?: string }[]>(`/nodes/${name}/network`),
  ]);
  return {
    name,
    freeMiB: Math.floor((memory.available ?? memory.free) / 2 ** 20),
    storages: storages.filter(({ active }) => active),
    bridges: bridges.filter(isUp),
    addresses: ports.flatMap(({ address }) => address ?? []),
  };
}

export async function readHosts(client: ProxmoxClient): Promise<{ online: HostInventory[]; offline: string[] }> {
  const rows = await client.get<VmSummary[]>("/nodes");
  const named = (isOnline: boolean): string[] =>
    rows
      .filter(({ status }) => (status === "online") === isOnline)
      .map(({ node }) => node)
      .sort();
  return { online: await Promise.all(named(true).map((name) => readHost(client, name))), offline: named(false) };
}

/** Returns the authority that Proxmox made for itself, in PEM form. Any token may read it. */
export async function readOwnAuthority(client: ProxmoxClient, host: string): Promise<string | undefined> {
  const all = await client.get<{ filename: string; pem?: string }[]>(`/nodes/${host}/certificates/info`);
  return all.find(({ filename }) => filename === "pve-root-ca.pem")?.pem;
}
