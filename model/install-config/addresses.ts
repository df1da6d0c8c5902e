/** This module parses networks and addresses of either IP version. */
import { isCidr, isIpv4, toNetwork, toRange } from "../ipv4";
import { toIpv6Range } from "../ipv6";

export interface Network {
  readonly cidr: string;
  readonly family: 4 | 6;
  readonly prefix: number;
  readonly first: number | bigint;
  readonly last: number | bigint;
  readonly hasHostBits: boolean;
}

export function parseNetwork(cidr: string): Network | undefined {
  if (isCidr(cidr)) return { cidr, family: 4, ...toRange(cidr), hasHostBits: toNetwork(cidr) !== cidr };
  const [, prefix] = cidr.split("/");
  const range = toIpv6Range(cidr);
  return prefix && range ? { cidr, family: 6, prefix: Number(prefix), ...range } : undefined;
}

/** Parses an address as the network that holds only that address. */
export function parseAddress(address: string): Network | undefined {
  return parseNetwork(`${address}/${isIpv4(address) ? 32 : 128}`);
}

export function networksOverlap(one: Network, other: Network): boolean {
  return one.family === other.family && one.first <= other.last && other.first <= one.last;
}
