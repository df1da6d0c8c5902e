/** These are the kinds of value in a site file. Each accepts any unambiguous spelling, and refuses the rest. */
import * as z from "zod";
import { DOMAIN_PATTERN, FIRMWARES, FORMATS, VLANS, VM_IDS } from "../formats";
import { isCidr, isIpv4, toNetwork } from "../ipv4";
import { toIpv6Range } from "../ipv6";
import type { RuleName } from "../rules/catalog";
import { isAmbiguousList, isAmbiguousNumber } from "./numbers";
import { INVISIBLE, NO_BREAK_SPACE } from "./spacing";

type Problem = readonly [rule: RuleName, fault: string, fix: string];

const MAX_TEXT = 4096;
const MAX_KEYS_TEXT = 65_536;
const MAX_ITEMS = 2000;

function addProblem(context: z.RefinementCtx, [rule, message, fix]: Problem): void {
  context.addIssue({ code: "custom", message, params: { rule, fix } });
}

/** The string is cleaned by `clean` and then checked. `validate` returns what is wrong with it, if anything. */
export function text(
  validate: (value: string) => Problem | false | undefined,
  clean: (value: string) => string = (value) => value,
  maxLength = MAX_TEXT,
): z.ZodType<string, string> {
  const tooLong: Problem = ["value-range", "is too long", `Use at most ${maxLength} characters.`];
  return z.preprocess(
    (value: string) => (typeof value === "number" ? String(value) : value),
    z.string().check(
      z.overwrite((value: string) => (value.length > maxLength ? value : clean(value.replace(INVISIBLE, "").trim()))),
      z.superRefine((value: string, context) => {
        const problem = value.length > maxLength ? tooLong : validate(value);
        if (problem) addProblem(context, problem);
      }),
    ),
  );
}

export function matching(
  pattern: RegExp,
  problem: Problem,
  clean?: (value: string) => string,
): z.ZodType<string, string> {
  return text((value) => !pattern.test(value) && problem, clean);
}

export function quantity(schema: z.ZodNumber): z.ZodType<number, number> {
  return z.preprocess((value: number, context): unknown => {
    if (!["string", "number"].includes(typeof value)) return value;
    const written = String(value).trim();
    if (isAmbiguousNumber(written)) {
      const fix = "Write plain digits, without a leading zero or a separator for thousands.";
      addProblem(context, ["value-type", "could mean two numbers", fix]);
      return value;
    }
    return /^\+?\d+(_\d{3})*(\.\d{1,2})?$/.test(written) ? Number(written.replaceAll("_", "")) : value;
  }, schema);
}

export const whole = (min: number, max: number): z.ZodType<number, number> =>
  quantity(z.int().check(z.gte(min), z.lte(max)));

const WORDS = new Map([
  ["true", true],
  ["yes", true],
  ["on", true],
  ["false", false],
  ["off", false],
  ["no", false],
]);
export const flag = z.preprocess(
  (value: boolean) => (typeof value === "string" ? (WORDS.get(String(value).trim().toLowerCase()) ?? value) : value),
  z.boolean(),
);

export function oneOf<const T extends string>(...words: [T, ...T[]]): z.ZodType<T, T> {
  return z.preprocess((value: T) => (typeof value === "string" ? value.trim().toLowerCase() : value), z.enum(words));
}

/** A list may also be written as one value, or as one string with commas or spaces between the items. */
export function listOf<T>(item: z.ZodType<T, T>): z.ZodType<T[], readonly T[] | string> {
  const split = (value: unknown): unknown[] =>
    // A text with an @ is not split, so that a login in it is still recognised as a secret.
    typeof value === "string" && !value.includes("@") ? value.split(/[\s,]+/).filter(Boolean) : [value];
  return z.preprocess((value: readonly T[] | string, context) => {
    const written: unknown[] = [value].flat();
    if (isAmbiguousList(written)) {
      const fix = "Write one number as 1024, and several as [100, 200].";
      addProblem(context, ["value-type", "could be one number with a separator, or several numbers", fix]);
      return [];
    }
    const items = written.flatMap(split);
    if (items.length <= MAX_ITEMS) return items;
    addProblem(context, ["value-range", "has too many items", `Use at most ${MAX_ITEMS}.`]);
    return [];
  }, z.array(item));
}

export const cleanName = (value: string): string => value.trim().toLowerCase().replace(/\.$/, "");

export function cleanMac(value: string): string {
  const lower = value.toLowerCase();
  const isRun = /^([0-9a-f]{12}|[0-9a-f]{4}(\.[0-9a-f]{4}){2})$/.test(lower);
  return isRun ? lower.replaceAll(".", "").replace(/(..)(?!$)/g, "$1:") : lower.replaceAll("-", ":");
}

export const domain = matching(
  DOMAIN_PATTERN,
  ["name", "is not a DNS name", "Use letters, digits and inner hyphens, with at most 63 characters between dots."],
  cleanName,
);

const NOT_A_CONSENT = "Give true, false, or a cluster's full name, such as prod.example.com";

/** The value is a flag or a cluster's full name. A full name has a dot, which tells it from a mistyped flag. */
export const flagOrCluster = z.preprocess(
  (value: boolean | string) => (typeof value === "string" ? (WORDS.get(cleanName(value)) ?? cleanName(value)) : value),
  z.union(
    [z.boolean(), z.string().refine((name) => name.includes(".") && DOMAIN_PATTERN.test(name), { abort: true })],
    NOT_A_CONSENT,
  ),
);

/** A host that ends in a number must be a valid address, or it would be looked up as a name or read as octal. */
const isHost = (value: string): boolean => (/(^|\.)\d+$/.test(value) ? isIpv4(value) : DOMAIN_PATTERN.test(value));

/** In a line copied from chrony.conf, these options would be taken for further hosts. */
const TIME_SERVER_OPTION = /^(iburst|prefer|minpoll|maxpoll)$/;

export const host = text(
  (value) =>
    (!isHost(value) || TIME_SERVER_OPTION.test(value)) && [
      "name",
      "is not a host name or an IPv4 address",
      "Give one, without a port or options.",
    ],
  cleanName,
);

/** Editors know only the JSON Schema, so this pattern lets them check an address. */
const DOTTED = "[0-9]{1,3}(\\.[0-9]{1,3}){3}";

/** Starts the fix for a value that asks for IPv6. */
const noteIpv6 = (value: string): string => (toIpv6Range(value) ? "IPv6 is not supported. " : "");

export const address = text(
  (value) =>
    !FORMATS.address.accepts(value) && [
      "address",
      "is not an IPv4 address",
      `${noteIpv6(value)}Write four numbers without leading zeros or a prefix, such as 192.168.50.11.`,
    ],
).meta({ pattern: `^ *${DOTTED} *$` });

export const cidr = text((value) => {
  if (FORMATS.cidr.accepts(value)) return undefined;
  if (!isCidr(value))
    return [
      "cidr",
      "is not an IPv4 network",
      `${noteIpv6(value)}Write an address and a prefix length, such as 192.168.50.0/24.`,
    ];
  return ["cidr", "has host bits set", `Write ${toNetwork(value)}.`];
}).meta({ pattern: `^ *${DOTTED}/[0-9]{1,2} *$` });

export const mac = text((value) => {
  if (!FORMATS.mac.accepts(value))
    return ["mac", "is not a MAC address", "Write six pairs of hex digits, such as 02:00:00:aa:00:01."];
  const unusable = parseInt(value.slice(0, 2), 16) % 2 === 1 || value === "00:00:00:00:00:00";
  return unusable && ["mac", "is a multicast or empty MAC address", "Use the address of the machine's network port."];
}, cleanMac);

/** An identifier names something on Proxmox or OPNsense. */
export const identifier = text(
  (value) =>
    !(FORMATS.name.accepts(value) && value.length <= 64) && [
      "identifier",
      "is not a plain name",
      "Use letters, digits, dots, hyphens and underscores, as the system's own page shows it.",
    ],
);

export const resourcePool = text(
  (value) =>
    !FORMATS.resourcePool.accepts(value) && [
      "identifier",
      "is not a resource pool's name",
      "Use the name from Datacenter: Permissions: Pools, such as okd or prod/okd.",
    ],
);

export const sshTarget = text(
  (value) => !FORMATS.ssh.accepts(value) && ["ssh-target", "is not USER@HOST", "Write USER@HOST or USER@HOST:PORT."],
);

export const firmware = oneOf(...FIRMWARES);
export const vmId = whole(...VM_IDS);
export const vlan = whole(...VLANS);

export const absolutePath = matching(
  /^(\/(?!\.\.?(\/|$))[\w.:+@-]+)+$/,
  ["path", "is not a plain absolute path", "Start with a slash, and use only letters, digits and . _ - : + @"],
  (value) => value.replace(/(.)\/+$/, "$1"),
);

export const localPath = text((value) => {
  if (/\n|^-----BEGIN|^\{/.test(value))
    return ["path", "is a file's content, not its path", "Save it in a file, and give that file's path."];
  return !/^\P{Cc}+$/u.test(value) && ["path", "is not a path", "Name a file or folder, or leave the key out."];
});

export const hexDigest = (length: number): z.ZodType<string, string> =>
  matching(
    new RegExp(`^[0-9a-f]{${length}}$`),
    ["digest", "is not a hash of the right kind", `Give ${length} hex digits.`],
    (value) => value.toLowerCase().replace(/^sha\d+(:| fingerprint=)|[:\s]/g, ""),
  );

/** The URL must be safe inside an iPXE script, a kernel command line and a configuration file. */
export function url(
  schemes: readonly string[],
  credentialsFix = "Remove the user and password.",
): z.ZodType<string, string> {
  const origin = new RegExp(`^(${schemes.join("|")})://([^:/]+)`);
  return text(
    (value) => {
      if (value.includes("@")) return ["secret-in-site", "holds credentials", credentialsFix];
      const fix = `Write ${schemes.map((scheme) => `${scheme}://`).join(" or ")}HOST[:PORT][/PATH], without spaces or a query.`;
      return (
        !(FORMATS.url.accepts(value) && isHost(origin.exec(value)?.[2] ?? "")) && ["url", "is not a usable URL", fix]
      );
    },
    (value) =>
      value.replace(/^[a-z]+:\/\/[^/]*/i, (start) => start.toLowerCase().replace(/\.(?=:|$)/, "")).replace(/\/+$/, ""),
  );
}

export function isAuthorizedKey(line: string): boolean {
  const [, type = "", body = ""] =
    /^((?:ssh|ecdsa|sk)-[\w@.-]+)[ \t]+([A-Za-z0-9+/]+={0,2})(?:[ \t].*)?$/.exec(line) ?? [];
  // A key is a row of length-prefixed fields that starts with its type. In a cut-off key the lengths do not add up.
  const blob = Buffer.from(body, "base64");
  let end = 0;
  while (end + 4 <= blob.length) end += 4 + blob.readUInt32BE(end);
  return end === blob.length && end > 4 + type.length && blob.toString("latin1", 4, 4 + type.length) === type;
}

/** The pattern finds a further key on a line, as when YAML has folded several lines into one. */
const NEXT_KEY = /[\s,;](?=(?:ssh|ecdsa|sk)-[\w@.-]{1,60}\s+AAAA)/;
/** A key after one of these prefixes is commented out or restricted. Splitting the line would give it full access. */
const KEY_PREFIX = /#|="|\s(restrict|cert-authority|no-[\w-]+)(,|\s*$)/;

function splitKeys(line: string): string[] {
  const keys = line.split(NEXT_KEY);
  if (keys.slice(0, -1).some((key) => KEY_PREFIX.test(key))) return [line];
  // The comment, after the second space, is the user's own text.
  return keys.map((key, index) =>
    (index < keys.length - 1 ? key.trim().replace(/[,;]$/, "") : key).replace(/^\S+\s+\S+\s?/, (start) =>
      start.replace(NO_BREAK_SPACE, " "),
    ),
  );
}

const keyLines = text(
  (value) => {
    if (value.split("\n").some((line) => isAuthorizedKey(line) && NEXT_KEY.test(line)))
      return [
        "ssh-key",
        "has a second key in the comment of the first",
        "Put each on its own line, under `sshKey: |`.",
      ];
    const fix = "Paste the whole line from a .pub file, such as ~/.ssh/id_ed25519.pub, on one line.";
    return !value.split("\n").every(isAuthorizedKey) && ["ssh-key", "is not an SSH public key", fix];
  },
  (value) =>
    value
      .split(/[\r\n]/)
      .map((line) => line.trim())
      .filter((line) => line !== "" && !line.startsWith("#"))
      .flatMap(splitKeys)
      .join("\n"),
  MAX_KEYS_TEXT,
);

/** The keys are written one to a line, or as a list. */
export const sshKeys: z.ZodType<string, string | readonly string[]> = z.preprocess(
  (value: string | readonly string[]) =>
    Array.isArray(value) && value.every((key) => typeof key === "string") ? value.join("\n") : value,
  keyLines,
);

export const noProxyEntry = text(
  (value) =>
    !(value === "*" || isCidr(value) || toIpv6Range(value) || isHost(value.replace(/^\./, ""))) && [
      "no-proxy",
      "is not an address, a network or a domain",
      "Write .example.com for a whole domain; ports, schemes and *.example.com are not accepted.",
    ],
  cleanName,
);

const REPOSITORY = "[a-z0-9.-]+(:\\d+)?(/[a-z0-9._-]+)*";
const repository = (pattern: string): z.ZodType<string, string> =>
  matching(
    new RegExp(`^${pattern}$`),
    ["mirror", "is not an image repository", "Write HOST[:PORT]/PATH, without a scheme, a tag or a digest."],
    (value) => value.replace(/^[^/]*/, (registry) => registry.toLowerCase()).replace(/\/$/, ""),
  );

export const mirrorSource = repository(`(\\*\\.)?${REPOSITORY}`);
export const mirror = repository(REPOSITORY);
