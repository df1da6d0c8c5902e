/**
 * When a host fails, HA moves its VMs without asking whether they can start elsewhere. One that cannot is stranded away
 * from its disks, and stays off even after its host is back. So such a VM is kept out of HA.
 */
import { member } from "./vm-changes";

/** A row of /cluster/resources. */
export interface ClusterResource {
  readonly type: string;
  readonly node: string;
  readonly storage?: string;
  readonly shared?: number;
}

/** A row of /cluster/mapping/pci. */
export interface PciMapping {
  readonly id: string;
  /** Each entry is one device, as in `node=pve1,path=0000:01:00,id=10de:24b0`. */
  readonly map?: readonly string[];
  /** A mediated device can be split between VMs. */
  readonly mdev?: number;
  readonly checks?: readonly { readonly severity: string; readonly message: string }[];
}

export interface VmNeeds {
  readonly host: string;
  readonly datastores: readonly string[];
  readonly pciDevices: readonly string[];
}

export const countDevices = (mapping: PciMapping | undefined, host: string): number =>
  mapping?.map?.filter((entry) => member(entry, "node") === host).length ?? 0;

/** Says why no other host could run a VM, or returns undefined if one could. */
export function findHaObstacle(
  { host, datastores, pciDevices }: VmNeeds,
  resources: readonly ClusterResource[],
  mappings: readonly PciMapping[],
): string | undefined {
  const others = resources.filter(({ type, node }) => type === "node" && node !== host).map(({ node }) => node);
  if (others.length === 0) return "Proxmox has no other host";
  const shares = (node: string, datastore: string): boolean =>
    resources.some((each) => each.node === node && each.storage === datastore && each.shared);
  const local = datastores.find((datastore) => !others.some((node) => shares(node, datastore)));
  if (local) return `no other host shares ${local}`;
  const hasDevice = (node: string, name: string): boolean =>
    countDevices(
      mappings.find(({ id }) => id === name),
      node,
    ) > 0;
  const fitting = others.filter(
    (node) => datastores.every((each) => shares(node, each)) && pciDevices.every((name) => hasDevice(node, name)),
  );
  return fitting.length > 0 ? undefined : `no other host has ${[...datastores, ...pciDevices].join(" and ")}`;
}

export const HA_OBSTACLE_FIX =
  "HA can restart a VM elsewhere only with shared storage for its disks and its ISO, and with its devices on that host too. With ZFS replication, add it to HA by hand: the site leaves that entry alone.";
