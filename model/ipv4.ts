const OCTET = "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const ADDRESS = new RegExp(`^${OCTET}(\\.${OCTET}){3}$`);

/** Both ends belong to a span. */
export interface Span {
  readonly first: number;
  readonly last: number;
}

export interface Range extends Span {
  readonly prefix: number;
}

export function isIpv4(text: string): boolean {
  return ADDRESS.test(text);
}

export function isCidr(text: string): boolean {
  const [, address = ""] = /^([^/]+)\/(3[0-2]|[12]?\d)$/.exec(text) ?? [];
  return isIpv4(address);
}

export function toNumber(ip: string): number {
  return ip.split(".").reduce((sum, octet) => sum * 256 + Number(octet), 0);
}

export function toAddress(value: number): string {
  return [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join(".");
}

/** Returns the address range of a CIDR or of a single address. Host bits are ignored. */
export function toRange(cidr: string): Range {
  const [address = "", bits = "32"] = cidr.split("/");
  const size = 2 ** (32 - Number(bits));
  const first = Math.floor(toNumber(address) / size) * size;
  return { first, last: first + size - 1, prefix: Number(bits) };
}

/** Clears the host bits of a CIDR. */
export function toNetwork(cidr: string): string {
  const { first, prefix } = toRange(cidr);
  return `${toAddress(first)}/${prefix}`;
}

export function toNetmask(cidr: string): string {
  return toAddress(2 ** 32 - 2 ** (32 - toRange(cidr).prefix));
}

export function overlaps(one: string, other: string): boolean {
  const [a, b] = [toRange(one), toRange(other)];
  return a.first <= b.last && b.first <= a.last;
}

export function contains(cidr: string, ip: string): boolean {
  return isIpv4(ip) && overlaps(cidr, ip);
}

export function reverseName(ip: string): string {
  return `${ip.split(".").reverse().join(".")}.in-addr.arpa`;
}
