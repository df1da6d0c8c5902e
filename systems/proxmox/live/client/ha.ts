/** A VM's entry in Proxmox HA. */
import type { ProxmoxClient } from ".";

export interface HaEntry {
  readonly sid: string;
  readonly comment?: string;
}

const ENTRIES = "/cluster/ha/resources";
/** The comment tells our entries from those that a person made. */
const MARK = "managed by cdktf-okd-site";

export const isOwnEntry = ({ comment }: HaEntry): boolean => comment === MARK;

export const listHaEntries = (client: ProxmoxClient): Promise<HaEntry[]> => client.get(ENTRIES);

export const findHaEntry = (entries: readonly HaEntry[], vmId: number): HaEntry | undefined =>
  entries.find(({ sid }) => sid === `vm:${vmId}`);

/** HA brings the VM into the state that its entry names. */
export async function addHaEntry(client: ProxmoxClient, vmId: number, state: "started" | "stopped"): Promise<void> {
  await client.send("POST", ENTRIES, { sid: `vm:${vmId}`, state, comment: MARK });
}

/** The VM stays as it is. */
export async function removeHaEntry(client: ProxmoxClient, vmId: number): Promise<void> {
  await client.get(`${ENTRIES}/vm:${vmId}`, { method: "DELETE" });
}
