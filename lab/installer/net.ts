/** What the installer asks of Go's net package and of Kubernetes' field errors. */
import { BlockList, isIP } from "node:net";

export interface Cidr {
  readonly address: string;
  readonly ones: number;
  readonly bits: 32 | 128;
}

export type Faults = Generator<string, void>;

export const invalid = (field: string, value: unknown, detail: string): string =>
  `${field}: Invalid value: ${JSON.stringify(value)}: ${detail}`;

export function* requireOneOf(field: string, value: string, supported: readonly string[]): Faults {
  if (!supported.includes(value))
    yield `${field}: Unsupported value: "${value}": supported values: "${supported.join('", "')}"`;
}

export const isSubdomain = (name: string): boolean =>
  name.length <= 253 && /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/.test(name);

export function parseCidr(text: string): Cidr | undefined {
  const [, address = "", ones = ""] = /^([^/%]+)\/(\d+)$/.exec(text) ?? [];
  const bits = isIP(address) === 4 ? 32 : 128;
  return isIP(address) && Number(ones) <= bits ? { address, ones: Number(ones), bits } : undefined;
}

export function contains(network: string, address: string): boolean {
  const cidr = parseCidr(network);
  if (!cidr || isIP(address) !== isIP(cidr.address)) return false;
  const [list, family] = [new BlockList(), cidr.bits === 32 ? "ipv4" : "ipv6"] as const;
  list.addSubnet(cidr.address, cidr.ones, family);
  return list.check(address, family);
}

export function overlap(one: string, other: string): boolean {
  const start = (network: string): string => network.replace(/\/.*/, "");
  return contains(one, start(other)) || contains(other, start(one));
}

/** Why a network is not given by its own address, if it is not. */
export function findSubnetFault(network: string): string | undefined {
  const { address = "", ones = 0, bits = 32 } = parseCidr(network) ?? {};
  if (/^[0.:]+$/.test(address)) return "address must be specified";
  return hasHostBits(address, ones, bits) ? `invalid network address. got ${network}` : undefined;
}

function hasHostBits(address: string, ones: number, bits: number): boolean {
  if (bits === 32) return address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0) % 2 ** (32 - ones) > 0;
  const [head = "", tail = ""] = address
    .split("::")
    .map((half) => half.replace(/([^:]+):?/g, (_, group: string) => group.padStart(4, "0")));
  return BigInt(`0x${head}${tail.padStart(32 - head.length, "0")}`) % 2n ** BigInt(128 - ones) > 0n;
}
