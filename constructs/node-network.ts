/** Checks a node's network and a VM's ports where a part is used alone, without a site's rules. */
import { Token } from "cdktf";
import type { Construct } from "constructs";
import { type NodeNetwork, type VmPort, isPlainNetwork } from "../model/node-network";
import { findNetworkFaults } from "../model/node-network-faults";
import { repeats } from "../model/rules/repeats";
import { constructError } from "./errors";
import { checkProps } from "./props";

/** bpg/proxmox has 32 slots, and the first is not a further port. */
const MAX_FURTHER_PORTS = 31;

export function checkFurtherPorts(vm: Construct, ports: readonly VmPort[] = []): void {
  if (Token.isUnresolved(ports))
    throw constructError(vm, "furtherPorts is a token.", "Give a plain list, whose values may be tokens.");
  if (ports.length > MAX_FURTHER_PORTS)
    throw constructError(vm, `furtherPorts has more than ${MAX_FURTHER_PORTS} ports.`, "Use fewer.");
  for (const [index, { bridge, vlan, mtu, mac }] of ports.entries()) {
    const at = `furtherPorts.${index}`;
    checkProps(vm, {
      [`${at}.bridge`]: ["name", bridge],
      [`${at}.vlan`]: ["vlan", vlan],
      [`${at}.mtu`]: ["mtu", mtu],
      [`${at}.mac`]: ["mac", mac],
    });
  }
}

const holdsToken = (value: unknown): boolean =>
  Token.isUnresolved(value) || (typeof value === "object" && Object.values(value ?? {}).some(holdsToken));

/** `mac` is that of the port which the node boots from. */
export function checkNodeNetwork(construct: Construct, mac: string, network?: NodeNetwork): void {
  if (!network || isPlainNetwork(network)) return;
  if (holdsToken([mac, network]))
    throw constructError(construct, "network or mac holds a token.", "Give plain values: boot files are made of them.");
  const { mtu, vlan, bond, addresses = [] } = network;
  checkProps(construct, {
    "network.mtu": ["mtu", mtu],
    "network.vlan": ["vlan", vlan],
    "network.bond.macs": ["mac", bond?.macs],
    "network.bond.mode": ["bondMode", bond?.mode],
  });
  for (const [index, address] of addresses.entries()) {
    const at = `network.addresses.${index}`;
    checkProps(construct, {
      [`${at}.name`]: ["label", address.name],
      [`${at}.ip`]: ["address", address.ip],
      [`${at}.cidr`]: ["cidr", address.cidr],
      [`${at}.mac`]: ["mac", address.mac],
      [`${at}.vlan`]: ["vlan", address.vlan],
      [`${at}.mtu`]: ["mtu", address.mtu],
    });
    if ((address.mac === undefined) === (address.vlan === undefined))
      throw constructError(construct, `${at} needs exactly one of mac and vlan.`, "Give one of them.");
  }
  const ports = [...(bond?.macs ?? [mac]), ...addresses.flatMap((address) => address.mac ?? [])];
  const [twice] = repeats([...addresses.map(({ name }) => name), ...ports], (each) => each.toLowerCase());
  if (twice) throw constructError(construct, `network names ${twice[0]} twice.`, "Name each network and port once.");
  const [fault] = findNetworkFaults(mac, network);
  if (fault) throw constructError(construct, `network.${fault.key}: ${fault.message}`, fault.fix);
}
