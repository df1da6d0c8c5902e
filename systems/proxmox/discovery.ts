/** Chooses a new site's datastores and bridge from what the Proxmox hosts have. */
import { contains } from "../../model/ipv4";
import type { HostRoom } from "../../model/site/spread";
import { type Bridge, type Storage, carriesVlan, holdsContent } from "./host";

export interface HostInventory extends HostRoom {
  readonly storages: readonly Storage[];
  readonly bridges: readonly Bridge[];
  /** These are the host's own IPv4 addresses. */
  readonly addresses: readonly string[];
}

export interface DatastoreChoice {
  readonly name: string;
  readonly isShared: boolean;
  readonly hosts: readonly HostInventory[];
  /** This is the least that any of the hosts has free on it. */
  readonly freeBytes: number;
}

/** An install writes about this much to the disks of a cluster of three and its bootstrap node. */
const USEFUL_BYTES = 100 * 2 ** 30;

/** Ranks the datastores for VM disks. One with room comes first, then one on more hosts, and then a shared one. */
export function rankDatastores(hosts: readonly HostInventory[]): DatastoreChoice[] {
  const usable = (host: HostInventory): Storage[] => host.storages.filter((each) => holdsContent(each, "images"));
  const names = new Set(hosts.flatMap(usable).map(({ storage }) => storage));
  const choices = [...names].map((name): DatastoreChoice => {
    const copies = hosts.flatMap((host) =>
      usable(host).flatMap((each) => (each.storage === name ? { host, ...each } : [])),
    );
    return {
      name,
      isShared: copies.every(({ shared }) => shared),
      hosts: copies.map(({ host }) => host),
      freeBytes: Math.min(...copies.map(({ avail = 0 }) => avail)),
    };
  });
  const hasRoom = ({ freeBytes }: DatastoreChoice): number => Number(freeBytes >= USEFUL_BYTES);
  return choices.sort(
    (a, b) =>
      hasRoom(b) - hasRoom(a) ||
      b.hosts.length - a.hosts.length ||
      Number(b.isShared) - Number(a.isShared) ||
      b.freeBytes - a.freeBytes,
  );
}

/** Finds a datastore that takes the boot host's image on every host. */
export function findImageDatastore(hosts: readonly HostInventory[]): string | undefined {
  const isOn = (name: string, { storages }: HostInventory): boolean =>
    storages.some((each) => each.storage === name && holdsContent(each, "import"));
  const names = ["local", ...(hosts[0]?.storages.map(({ storage }) => storage) ?? [])];
  return names.find((name) => hosts.every((host) => isOn(name, host)));
}

export interface BridgeChoice {
  readonly name: string;
  readonly vlan?: number;
  readonly mtu?: number;
}

/**
 * Lists the bridges that may carry the machine network. One on which a host has an address in that network does so for
 * certain, and without a tag. One with an address in a network that has no router serves something else, such as Ceph.
 */
export function listBridgeChoices(
  hosts: readonly HostInventory[],
  { cidr, vlan }: { readonly cidr?: string; readonly vlan?: number },
): BridgeChoice[] {
  const copies = (name: string): Bridge[] =>
    hosts.flatMap(({ bridges }) => bridges.filter(({ iface }) => iface === name));
  const common = (hosts[0]?.bridges ?? [])
    .map(({ iface }) => iface)
    .filter((name) => copies(name).length === hosts.length)
    .sort();
  const choose = (name: string, tag?: number): BridgeChoice => {
    const mtus = copies(name).map(({ mtu }) => Number(mtu) || undefined);
    return { name, vlan: tag, mtu: mtus.every((each) => each !== undefined) ? Math.min(...mtus) : undefined };
  };
  const addressed = common.filter((name) => copies(name).some(({ address = "" }) => cidr && contains(cidr, address)));
  if (addressed.length > 0) return addressed.map((name) => choose(name));
  const carrying = common.filter((name) => vlan === undefined || copies(name).every((each) => carriesVlan(each, vlan)));
  const routed = carrying.filter((name) => copies(name).some(({ address, gateway }) => !address || gateway));
  // A vnet adds its own tag.
  const isVnet = (name: string): boolean => copies(name).some(({ type }) => type === "vnet");
  return (routed.length > 0 ? routed : carrying).map((name) => choose(name, isVnet(name) ? undefined : vlan));
}
