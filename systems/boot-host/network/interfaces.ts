/** Lays out a node's interfaces once, so that the installer's arguments and the installed system's files agree. */
import { type Bond, ETHERNET_MTU, type FurtherAddress, type NodeNetwork } from "../../../model/node-network";

/** A port has a name only if a bond or a VLAN must refer to it. */
export type Device =
  | { readonly kind: "port"; readonly mac: string; readonly name?: string; readonly bond?: string }
  | ({ readonly kind: "bond"; readonly name: string; readonly mac: string; readonly ports: string[] } & Bond)
  | { readonly kind: "vlan"; readonly name: string; readonly parent: string; readonly id: number };

export type Interface = Device & {
  readonly mtu?: number;
  /** This is the network in which the interface has an address. It is absent for one that only carries others. */
  readonly serves?: "machine" | FurtherAddress;
};

const BOND = "bond0";
/** The kernel never gives such a name itself, so renaming a port cannot collide with another. */
const portName = (index: number): string => `port${index}`;

/** Without link monitoring, a bond never notices a dead port. */
export const listBondOptions = ({ mode }: Bond): string[] => [`mode=${mode}`, "miimon=100"];

/** `mac` is that of the port which the node boots from. */
export function listInterfaces(mac: string, { mtu, bond, vlan, addresses = [] }: NodeNetwork = {}): Interface[] {
  const parent = bond ? BOND : portName(0);
  const onVlan = (id: number): Device => ({ kind: "vlan", name: `${parent}.${id}`, parent, id });
  const tagged = addresses.filter((address) => address.vlan !== undefined);
  // A VLAN cannot have a larger MTU than its parent, and takes the parent's unless it is given its own.
  const mtus = [mtu, ...tagged.map((address) => address.mtu)];
  const hasMtu = mtus.some((each) => each !== undefined);
  const ownMtu = (given?: number): number | undefined => given ?? (hasMtu ? ETHERNET_MTU : undefined);
  const largest = hasMtu ? Math.max(...mtus.map((each) => each ?? ETHERNET_MTU)) : undefined;

  const members = (bond?.macs ?? []).map((each, index) => ({ mac: each, name: portName(index), bond: BOND }));
  // The bond takes the boot port's MAC, for which DHCP has the node's reservation.
  const uplink: Device = bond
    ? { ...bond, kind: "bond", name: BOND, mac, ports: members.map(({ name }) => name) }
    : { kind: "port", mac, name: vlan !== undefined || tagged.length > 0 ? parent : undefined };
  const machine: Interface[] =
    vlan === undefined
      ? [{ ...uplink, mtu, serves: "machine" }]
      : [
          { ...uplink, mtu: largest },
          { ...onVlan(vlan), mtu: ownMtu(mtu), serves: "machine" },
        ];
  const furtherDefault = vlan === undefined && mtu !== undefined ? Math.min(mtu, ETHERNET_MTU) : ownMtu();
  const further = addresses.map((address): Interface =>
    address.vlan === undefined
      ? { kind: "port", mac: address.mac ?? "", mtu: address.mtu, serves: address }
      : { ...onVlan(address.vlan), mtu: address.mtu ?? furtherDefault, serves: address },
  );
  return [...members.map((member): Interface => ({ kind: "port", ...member })), ...machine, ...further];
}
