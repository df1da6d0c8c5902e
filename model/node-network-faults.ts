/** Finds what no machine could set up. A site's rules and the constructs both ask here. */
import { contains, overlaps, toNumber, toRange } from "./ipv4";
import { ETHERNET_MTU, type FurtherAddress, type NodeNetwork } from "./node-network";

export interface NetworkFault {
  readonly rule: "bond" | "further-network" | "address-outside-network" | "address-reserved";
  /** The key is relative to the node. */
  readonly key: string;
  readonly message: string;
  readonly fix: string;
}

/** Each takes some 80 of the 2048 characters of the kernel's command line, which drops the rest without a word. */
const MAX_ADDRESSES = 12;

/** `mac` is that of the port which the node boots from. */
export function* findNetworkFaults(mac: string, network: NodeNetwork): Generator<NetworkFault> {
  const { bond, addresses = [] } = network;
  if (bond) yield* findBondFaults(mac, bond.macs);
  if (addresses.length > MAX_ADDRESSES) {
    const fix = `Use at most ${MAX_ADDRESSES}: the installer's command line has no room for more.`;
    yield { rule: "further-network", key: "addresses", message: `has ${addresses.length} networks.`, fix };
    return;
  }
  for (const [index, address] of addresses.entries()) {
    yield* findAddressFaults(address);
    const conflict = findConflict(address, addresses.slice(0, index), network);
    if (conflict) yield { rule: "further-network", key: `addresses.${address.name}`, ...conflict };
  }
}

function* findBondFaults(mac: string, macs: readonly string[]): Generator<NetworkFault> {
  const fault = (message: string, fix: string): NetworkFault => ({ rule: "bond", key: "bond.macs", message, fix });
  const ports = new Set(macs.map((each) => each.toLowerCase()));
  if (ports.size < macs.length) yield fault("names a port twice.", "List each port once.");
  else if (ports.size < 2) yield fault("has fewer than two ports.", "List every port of the bond, or leave bond out.");
  if (!ports.has(mac.toLowerCase()))
    yield fault(`lacks ${mac}, the port that the machine boots from.`, "Add it, or set mac to one of the bond's.");
}

function* findAddressFaults({ name, ip, cidr }: FurtherAddress): Generator<NetworkFault> {
  const key = `addresses.${name}`;
  const { first, last, prefix } = toRange(cidr);
  if (!contains(cidr, ip)) {
    const fix = "Pick an address inside it, or correct the network's cidr.";
    yield { rule: "address-outside-network", key, message: `${ip} lies outside ${name}, ${cidr}.`, fix };
  } else if (prefix < 31 && [first, last].includes(toNumber(ip))) {
    const message = `${ip} is the ${toNumber(ip) === first ? "network" : "broadcast"} address of ${cidr}.`;
    yield { rule: "address-reserved", key, message, fix: "Pick a host address." };
  }
}

function findConflict(
  { name, cidr, mac, vlan, mtu = 0 }: FurtherAddress,
  earlier: readonly FurtherAddress[],
  machine: NodeNetwork,
): Pick<NetworkFault, "message" | "fix"> | undefined {
  const ownPort = `give the MAC of a port of its own as macs.${name}`;
  const overlapped = earlier.find((other) => overlaps(other.cidr, cidr));
  if (overlapped)
    return {
      message: `${name} (${cidr}) overlaps ${overlapped.name} (${overlapped.cidr}), and the node is on both.`,
      fix: "Keep one of the two addresses, or give each network a range of its own.",
    };
  if (mac !== undefined) return undefined;
  if (vlan === undefined)
    return {
      message: `The machine has no way onto ${name}: the network has no VLAN, and no port is named for it.`,
      fix: `Set the network's vlan, or ${ownPort}.`,
    };
  const twin = vlan === machine.vlan ? "the machine network" : earlier.find((other) => other.vlan === vlan)?.name;
  if (twin)
    return {
      message: `${name} and ${twin} are both VLAN ${vlan} on the same port.`,
      fix: `Give each network its own VLAN, or ${ownPort}.`,
    };
  const portMtu = machine.mtu ?? ETHERNET_MTU;
  if (machine.vlan !== undefined || mtu <= portMtu) return undefined;
  return {
    message: `${name} has an MTU of ${mtu}, and its VLAN lies on the untagged machine network, which has ${portMtu}.`,
    fix: `Tag the machine network too, with the node's vlan, or ${ownPort}.`,
  };
}
