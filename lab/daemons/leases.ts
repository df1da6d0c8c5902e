import { toAddress, toNumber } from "./ipv4";

export type Pool = readonly [from: string, to: string];

/** Dynamic leases. They outlive a restart, as a lease file does. */
export class Leases {
  private readonly byMac = new Map<string, string>();

  get addresses(): string[] {
    return [...this.byMac.values()];
  }

  take(mac: string, pools: readonly Pool[], reserved: readonly (string | undefined)[]): string | undefined {
    const others = [...this.byMac].filter(([owner]) => owner !== mac).map(([, ip]) => ip);
    const taken = new Set([...reserved, ...others]);
    const free = pools.flatMap(addressesOf).filter((ip) => !taken.has(ip));
    const ip = free.find((candidate) => candidate === this.byMac.get(mac)) ?? free[0];
    if (ip) this.byMac.set(mac, ip);
    return ip;
  }
}

function addressesOf([from, to]: Pool): string[] {
  const first = toNumber(from);
  return Array.from({ length: Math.min(toNumber(to) - first + 1, 65_536) }, (_, index) => toAddress(first + index));
}
