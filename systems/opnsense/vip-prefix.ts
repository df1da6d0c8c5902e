/**
 * This module finds the prefix length that a virtual IP needs. FreeBSD makes a /32 alias its own broadcast address, and
 * Dnsmasq tells every client the broadcast address of the interface's last address. So an alias must have the mask of
 * the network around it.
 */
import { contains, toRange } from "../../model/ipv4";
import { markOn } from "./ownership";
import { type Row, TABLES } from "./tables";

const WRONG_PREFIX = "has the prefix length";

/** Lists the addresses that put an interface on a network. A site's own aliases are left out, since they copy these. */
export function listNetworks(addresses: readonly string[], vips: readonly Row[]): string[] {
  const marked = vips.filter((row) => markOn(TABLES.vip, row));
  return addresses.filter((address) => {
    const { first, last } = toRange(address);
    return first !== last && !marked.some(({ subnet }) => address.startsWith(`${subnet}/`));
  });
}

/** Returns the prefix length of the interface's network around `ip`, or undefined if it is on no such network. */
export function findPrefix(ip: string, addresses: readonly string[], vips: readonly Row[]): number | undefined {
  const others = addresses.filter((address) => !address.startsWith(`${ip}/`));
  const network = listNetworks(others, vips).find((address) => contains(address, ip));
  return network === undefined ? undefined : toRange(network).prefix;
}

export function describeWrongPrefix(actual: string, needed: string, onInterface: string): string {
  return `${WRONG_PREFIX} /${actual}, and the network on ${onInterface} has /${needed}`;
}

/** Tells whether an entry of a virtual IP's `drift` was worded by `describeWrongPrefix`. */
export function isWrongPrefix(drift: string): boolean {
  return drift.includes(WRONG_PREFIX);
}
