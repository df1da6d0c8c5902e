/**
 * Single values must have these formats. A site's schema and the constructs check them at synthesis, and the provider
 * checks them again once tokens have values.
 */
import { SiteError } from "./errors";
import { isCidr, isIpv4, toNetwork } from "./ipv4";
import { KERNEL_ARGUMENT_PATTERN, LABEL_VALUE_PATTERN, isLabelKey, isTaint } from "./taints";

const LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?";
export const LABEL_PATTERN = new RegExp(`^${LABEL}$`);
export const DOMAIN_PATTERN = new RegExp(`^${LABEL}(\\.${LABEL})*$`);
const MAC_PATTERN = /^[0-9a-f]{2}(:[0-9a-f]{2}){5}$/i;
const URL_PATTERN = /^https?:\/\/[\w.-]+(:[1-9]\d{0,4})?(\/[\w.~+/-]*)?$/;

export const FIRMWARES = ["bios", "uefi"] as const;
export const VM_IDS = [100, 999_999_999] as const;
export const VLANS = [1, 4094] as const;
/** Proxmox starts no VM with an MTU outside this range. */
export const MTUS = [576, 65_520] as const;
export const BOND_MODES = [
  "active-backup",
  "802.3ad",
  "balance-rr",
  "balance-xor",
  "balance-tlb",
  "balance-alb",
  "broadcast",
] as const;
export const VHIDS = [1, 255] as const;

const matches = (pattern: RegExp) => (value: string) => pattern.test(value);
const oneOf = (...choices: string[]): { accepts: (value: string) => boolean; expected: string } => ({
  accepts: (value) => choices.includes(value),
  expected: `one of ${choices.join(", ")}`,
});
const between = (
  what: string,
  min: number,
  max: number,
): { accepts: (value: string) => boolean; expected: string } => ({
  accepts: (value) => /^[1-9]\d*$/.test(value) && Number(value) >= min && Number(value) <= max,
  expected: `${what} from ${min} to ${max}`,
});

export const FORMATS = {
  balance: oneOf("roundrobin", "source", "leastconn"),
  dhcpServer: oneOf("dnsmasq", "kea"),
  firmware: oneOf(...FIRMWARES),
  protocol: oneOf("TCP", "UDP", "TCP/UDP"),
  role: oneOf("bootstrap", "master", "worker"),
  address: { accepts: isIpv4, expected: "an IPv4 address such as 192.168.50.11" },
  cidr: {
    accepts: (value) => isCidr(value) && toNetwork(value) === value,
    expected: "a network such as 192.168.50.0/24",
  },
  source: {
    accepts: (value) => value === "any" || isIpv4(value) || isCidr(value),
    expected: "an address, a network or any",
  },
  port: between("a port", 1, 65_535),
  count: { accepts: matches(/^[1-9]\d*$/), expected: "a positive whole number" },
  vmId: between("a VM id", ...VM_IDS),
  vlan: between("a VLAN", ...VLANS),
  mtu: between("an MTU", ...MTUS),
  bondMode: oneOf(...BOND_MODES),
  label: { accepts: matches(LABEL_PATTERN), expected: "a name of lower-case letters, digits and inner hyphens" },
  vhid: between("a VHID", ...VHIDS),
  tag: { accepts: matches(/^\w[\w+.-]*$/), expected: "a tag of letters, digits and _ + . -" },
  resourcePool: {
    accepts: matches(/^[\w.-]+(\/[\w.-]+){0,2}$/),
    expected: "a resource pool such as okd or prod/okd",
  },
  mac: { accepts: matches(MAC_PATTERN), expected: "a MAC address such as 02:00:00:aa:00:01" },
  domain: { accepts: matches(DOMAIN_PATTERN), expected: "a DNS name in lower case without a trailing dot" },
  record: {
    accepts: (value) => value === "*" || DOMAIN_PATTERN.test(value.replace(/^\*\./, "")),
    expected: "a name relative to the zone, such as api or *.apps",
  },
  name: {
    accepts: matches(/^[A-Za-z0-9][\w.-]*$/),
    expected: "a name of letters, digits, dots, hyphens and underscores",
  },
  owner: { accepts: matches(/^[\w./@-]{1,120}$/), expected: "up to 120 letters, digits and . _ - / @" },
  duration: { accepts: matches(/^\d{1,8}(ms|s|m|h|d)$/), expected: "a duration such as 30s or 4h" },
  urlPath: { accepts: matches(/^\/[\w./~%=?&-]*$/), expected: "a URL path such as /readyz" },
  url: {
    accepts: (value) => URL_PATTERN.test(value) && URL.canParse(value),
    expected: "a plain http:// or https:// URL",
  },
  ssh: {
    accepts: matches(/^\w[\w.-]*@[A-Za-z0-9][A-Za-z0-9.-]*(:\d{1,5})?$/),
    expected: "USER@HOST or USER@HOST:PORT",
  },
  labelKey: { accepts: isLabelKey, expected: "a label's key such as example.com/zone" },
  labelValue: { accepts: matches(LABEL_VALUE_PATTERN), expected: "a label's value of up to 63 plain characters" },
  taint: { accepts: isTaint, expected: "a taint such as dedicated=gpu:NoSchedule" },
  kernelArgument: { accepts: matches(KERNEL_ARGUMENT_PATTERN), expected: "one kernel argument such as iommu=pt" },
  folder: { accepts: matches(/^\/[^\0\n]*$/), expected: "an absolute path" },
  disk: { accepts: matches(/^\/dev\/[\w.:+@/-]+$/), expected: "a device such as /dev/sda" },
  file: { accepts: matches(/^\w[\w.-]*(\/\w[\w.-]*)*$/), expected: "a relative path without spaces or dot-files" },
} satisfies Record<string, { accepts: (value: string) => boolean; expected: string }>;

export type Format = keyof typeof FORMATS;

/** Says what is wrong with a value's form. It is undefined when nothing is. */
export function findFormatFault(format: Format, value: unknown, what: string): string | undefined {
  const { accepts, expected } = FORMATS[format];
  return accepts(String(value)) ? undefined : `${what} is ${JSON.stringify(value)}, which is not ${expected}.`;
}

/** Returns the value as text, or throws if it does not have the format. */
export function checked(format: Format, value: string | number, what: string): string {
  const fault = findFormatFault(format, value, what);
  if (fault) throw new SiteError(fault, "Correct it and deploy again.");
  return String(value);
}
