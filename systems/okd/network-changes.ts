/** A node keeps the network that it was installed with. The plan and the review both take their refusals from here. */
import type { Config } from "../../model/attributes";
import { type Json, isJsonObject, valueAt } from "../../model/json";
import { type NodeNetwork, isPlainNetwork } from "../../model/node-network";
import { isSame, show } from "../../model/review/values";
import type { networkAttributes } from "./attributes";

const WHY_MTU_STAYS =
  "OKD sizes its pod network by that MTU once, at install, and nodes with different MTUs lose each other's large packets.";

/** Terraform removes every replaced worker before it changes the boot files, so they cannot be rebuilt in one deploy. */
const ONE_AT_A_TIME =
  "To change a network that several nodes are on, declare it again under a new name, and move one node a deploy.";

/** It is absent for a node with one plain port, so that a state from before the attribute existed shows no change. */
export function renderNetwork(network?: NodeNetwork): Config<typeof networkAttributes> | undefined {
  if (!network || isPlainNetwork(network)) return undefined;
  const { mtu, vlan, bond, addresses = [] } = network;
  return {
    mtu,
    vlan,
    // The order of a bond's ports changes nothing that a running node would have to follow.
    bond: bond && { macs: bond.macs.map((each) => each.toLowerCase()).sort(), mode: bond.mode },
    addresses: Object.fromEntries(
      addresses.map(({ name, ip, cidr, mac, vlan, mtu }) => [name, { ip, cidr, mac: mac?.toLowerCase(), vlan, mtu }]),
    ),
  };
}

const words = (...parts: unknown[]): string => parts.filter((part) => typeof part === "string").join(" ");

function describeAddress(address: unknown): string {
  const [ip, cidr, mac, vlan, mtu] = ["ip", "cidr", "mac", "vlan", "mtu"].map((key) => valueAt(address, key));
  const prefix = typeof cidr === "string" ? cidr.replace(/^[^/]*/, "") : "";
  return words(
    `${show(ip)}${prefix}`,
    mac ? `on ${show(mac)}` : `on VLAN ${show(vlan)}`,
    mtu && `with MTU ${show(mtu)}`,
  );
}

/** Describes the attribute `network` of an admission, by the keys of the site file. */
export function describeNetwork(network: unknown): Json {
  const [bond, addresses] = [valueAt(network, "bond"), valueAt(network, "addresses")];
  const further = Object.entries(isJsonObject(addresses) ? addresses : {}).map(
    ([name, address]) => `${name} ${describeAddress(address)}`,
  );
  return {
    "network.mtu": valueAt(network, "mtu") ?? undefined,
    vlan: valueAt(network, "vlan") ?? undefined,
    bond: isJsonObject(bond) ? `${show(bond.mode)} of ${[bond.macs].flat().join(" and ")}` : undefined,
    addresses: further.length > 0 ? further.sort() : undefined,
  };
}

/** These are the labels of the facts that `describeNetwork` gives. */
export const NETWORK_FACTS = Object.keys(describeNetwork(undefined));

/** Shortens those facts to the lines of a node's box in a diagram. */
export function summarizeNetwork({ "network.mtu": mtu, vlan, bond, addresses }: Json): string[] {
  const link = [bond && `${show(bond).split(" ")[0]} bond`, vlan && `VLAN ${show(vlan)}`, mtu && `MTU ${show(mtu)}`];
  const further = [addresses ?? []].flat().map((address) => show(address).replace(/\/.*/, ""));
  return [link.filter(Boolean).join(", "), ...further].filter(Boolean);
}

export interface NetworkRefusal {
  readonly rule: "machine-mtu" | "node-network";
  /** The words complete "to change ...". */
  readonly change: string;
  readonly remedy: string;
}

interface Installed {
  readonly name: string;
  readonly generation: number;
  readonly network: unknown;
}

/** It is for a node of a cluster that stays. `isRebuilt` tells whether the node is installed anew. */
export function findNetworkRefusal(node: Installed, wanted: unknown, isRebuilt: boolean): NetworkRefusal | undefined {
  const [before, after] = [describeNetwork(node.network), describeNetwork(wanted)];
  const changed = Object.keys(before).filter((key) => !isSame(before[key], after[key]));
  const describe = (key: string): string => `from ${show(before[key])} to ${show(after[key])}`;
  if (changed.includes("network.mtu")) {
    const undo = before["network.mtu"]
      ? `Keep it at ${show(before["network.mtu"])}`
      : "The key can be added only with the MTU that every VM's port is set to already. Otherwise leave it out";
    return {
      rule: "machine-mtu",
      change: `network.mtu ${describe("network.mtu")}`,
      remedy: `${WHY_MTU_STAYS} ${undo}, or raise installAttempt and set allowDestroy: true to install the cluster anew, which wipes every node.`,
    };
  }
  if (changed.length === 0 || isRebuilt) return undefined;
  const rebuild = `A node keeps the network that it was installed with. Undo the change, or set its generation to ${node.generation + 1} to wipe and rebuild it.`;
  return {
    rule: "node-network",
    change: changed.map((key) => `the ${key} of ${node.name} ${describe(key)}`).join(", and "),
    remedy: changed.includes("addresses") && before.addresses ? `${rebuild} ${ONE_AT_A_TIME}` : rebuild,
  };
}
