/** A node's network beyond one plain port: its MTU, its bond and VLAN, and its addresses on further networks. */
import type { NodeSettings, Site } from "./site/schema";

export const ETHERNET_MTU = 1500;

/** Several ports of a physical machine that act as one. */
export interface Bond {
  /** The MAC addresses of the ports. The one that the machine boots from is among them. */
  readonly macs: readonly string[];
  /** The bonding mode, as Linux names it. `802.3ad` is LACP. */
  readonly mode:
    "active-backup" | "802.3ad" | "balance-rr" | "balance-xor" | "balance-tlb" | "balance-alb" | "broadcast";
}

/** A node's static address on a further network. It takes exactly one of `mac` and `vlan`. */
export interface FurtherAddress {
  /** The network's name, of lower-case letters, digits and inner hyphens. */
  readonly name: string;
  /** The node's address there. */
  readonly ip: string;
  /** The network, which gives the netmask. */
  readonly cidr: string;
  /** The MAC address of the node's own port on that network. */
  readonly mac?: string;
  /** The network's VLAN tag on the port or bond that also carries the machine network. */
  readonly vlan?: number;
  /** The network's MTU. @default - the port's own */
  readonly mtu?: number;
}

/** What a node is told of its network. It is written when the node is installed, and stays until it is rebuilt. */
export interface NodeNetwork {
  /** The MTU of the machine network. @default - the port's own */
  readonly mtu?: number;
  /** The ports that are joined on the machine network. @default - the one port that the node boots from */
  readonly bond?: Bond;
  /** The machine network's VLAN tag, which the node itself sets. @default - untagged */
  readonly vlan?: number;
  /** The node's addresses on further networks. None of them gets a router or resolvers. @default - none */
  readonly addresses?: readonly FurtherAddress[];
}

/** A further network port of a VM. The VM never boots from it. */
export interface VmPort {
  /** The bridge that the port is on. */
  readonly bridge: string;
  /** The VLAN tag on that bridge. @default - untagged */
  readonly vlan?: number;
  /** The port's MTU, which may not exceed the bridge's. @default - the bridge's own from Proxmox VE 9, else 1500 */
  readonly mtu?: number;
  /** The port's MAC address. @default - chosen by Proxmox */
  readonly mac?: string;
}

export type FurtherNetwork = NonNullable<Site["networks"]>[string];

const ownEntry = <T>(map: Readonly<Record<string, T>> | undefined, name: string): T | undefined =>
  map && Object.hasOwn(map, name) ? map[name] : undefined;

export const findNetwork = ({ networks }: Site, name: string): FurtherNetwork | undefined => ownEntry(networks, name);

/**
 * Derives a node's network, and the further ports of its VM. The network is absent for a node with one plain port.
 * `deriveMac` gives a VM's MAC on the network with that name.
 */
export function deriveNodeNetwork(
  site: Site,
  settings: NodeSettings,
  deriveMac: (network: string) => string,
): { network?: NodeNetwork; furtherPorts: VmPort[] } {
  const { bareMetal } = settings;
  // The order of the keys in the file must not move a port to another slot.
  const joined = Object.entries(settings.addresses ?? {})
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([name, ip]) => {
      const further = findNetwork(site, name);
      const mac = ownEntry(settings.macs, name) ?? (bareMetal ? undefined : deriveMac(name));
      return further ? [{ ...further, name, ip, mac }] : [];
    });
  const addresses = joined.map(({ name, ip, cidr, mac, vlan, mtu }) => {
    // Proxmox or the switch sets the tag of a port that has only this network.
    return { name, ip, cidr, mac, vlan: mac ? undefined : vlan, mtu };
  });
  const network: NodeNetwork = {
    mtu: site.network.mtu,
    bond: bareMetal ? settings.bond : undefined,
    vlan: bareMetal ? settings.vlan : undefined,
    addresses: addresses.length > 0 ? addresses : undefined,
  };
  return {
    network: isPlainNetwork(network) ? undefined : network,
    furtherPorts: joined.map(({ bridge = "", vlan, mtu, mac }) => ({ bridge, vlan, mtu, mac })),
  };
}

export function isPlainNetwork({ mtu, bond, vlan, addresses = [] }: NodeNetwork = {}): boolean {
  return mtu === undefined && !bond && vlan === undefined && addresses.length === 0;
}

export const listFurtherIps = (network?: NodeNetwork): string[] => network?.addresses?.map(({ ip }) => ip) ?? [];

/** Lists the MACs of a node's ports, apart from the one that it boots from. */
export function listFurtherMacs({ mac, network }: { readonly mac: string; readonly network?: NodeNetwork }): string[] {
  const bonded = network?.bond?.macs.filter((each) => each !== mac) ?? [];
  return [...bonded, ...(network?.addresses?.flatMap((address) => address.mac ?? []) ?? [])];
}
