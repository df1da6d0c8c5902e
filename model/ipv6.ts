/** A site is IPv4. IPv6 appears only in noProxy and in what `installConfig` adds for a dual-stack cluster. */

export interface Ipv6Range {
  readonly first: bigint;
  readonly last: bigint;
  readonly hasHostBits: boolean;
}

/** Returns the range of an IPv6 network or address, or undefined if the text is neither. */
export function toIpv6Range(text: string): Ipv6Range | undefined {
  const [, address = "", bits = "128"] = /^([0-9a-f:]{2,39})(?:\/(\d{1,3}))?$/i.exec(text) ?? [];
  if (!URL.canParse(`http://[${address}]`) || Number(bits) > 128) return undefined;
  const [head = [], tail = []] = address.split("::").map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  const value = BigInt(`0x${groups.map((group) => group.padStart(4, "0")).join("")}`);
  const size = 1n << BigInt(128 - Number(bits));
  const first = value - (value % size);
  return { first, last: first + size - 1n, hasHostBits: first !== value };
}
