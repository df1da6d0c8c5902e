/** This module looks keys up in the schema, and guesses what an unknown key was meant to be. */
import { distance } from "fastest-levenshtein";
import * as z from "zod";
import { siteSchema } from "./schema";
import { PULL_SECRET_FIX } from "./secrets";

const BOOT_IMAGES =
  "Boot images always come from the release's own installer; others, such as FCOS, cannot bootstrap it.";
const CREDENTIALS =
  "Credentials come from the environment: PROXMOX_VE_API_TOKEN, OPNSENSE_API_KEY, OPNSENSE_API_SECRET and " +
  "OKD_SITE_PROXY_CREDENTIALS.";

/** People look for these keys, which are absent on purpose. Each has its own advice. */
const ABSENT: readonly (readonly [RegExp, string])[] = [
  [/^(pullsecret|auths)$/, PULL_SECRET_FIX],
  [/^clientsecret$/, "Keep the secret in a file of its own, and give its path as clientSecretFile."],
  [/^(secureboot|preenrolledkeys)$/, "Secure Boot is always off: OKD's node OS does not start with it."],
  [/^(bootimages?|(fcos|coreos|rhcos).*)$/, BOOT_IMAGES],
  [/^((api)?(token|key|secret)|password|user(name)?)$/, CREDENTIALS],
  [/^networktype$/, "The network type is OVNKubernetes. For another, set installConfig.networking.networkType."],
];

/** Other tools use these names for the site file's keys. */
const SYNONYMS: readonly (readonly [RegExp, string])[] = [
  [/^v?cpus?$/, "cores"],
  [/^ram$/, "memoryMiB"],
  [/^masters?$/, "controlPlane"],
  [/^compute$/, "workers"],
  [/^version$/, "release"],
  [/^domain$/, "baseDomain"],
  [/^(ip)?address$/, "ip"],
  [/^macaddress$/, "mac"],
  [/^storage$/, "datastore"],
  [/^(url|uri|host)$/, "endpoint"],
];

/** Returns the schema at a key, without its optional, default and clean-up wrappers. */
function schemaAt(path: readonly PropertyKey[], schema: unknown = siteSchema): unknown {
  if (schema instanceof z.ZodPipe) return schemaAt(path, schema.out);
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault)
    return schemaAt(path, schema.unwrap());
  if (schema instanceof z.ZodUnion) return schemaAt(path, schema.options.at(-1));
  const [key, ...rest] = path;
  if (key === undefined) return schema;
  if (schema instanceof z.ZodObject) return schemaAt(rest, Reflect.get(schema.shape, key));
  if (schema instanceof z.ZodRecord) return schemaAt(rest, schema.valueType);
  return schema instanceof z.ZodArray ? schemaAt(rest, schema.element) : undefined;
}

export function shapeAt(path: readonly PropertyKey[]): Record<string, z.ZodType> {
  const schema = schemaAt(path);
  return schema instanceof z.ZodObject ? schema.shape : {};
}

export function meaningAt(path: readonly PropertyKey[]): string {
  return shapeAt(path.slice(0, -1))[String(path.at(-1))]?.description ?? shapeAt(path).ip?.description ?? "";
}

const normalizeKey = (key: string): string => key.toLowerCase().replace(/[_ -]/g, "");

export function didYouMean(word: string, known: readonly string[]): string | undefined {
  const wanted = normalizeKey(word.slice(0, 100));
  const countEdits = (each: string): number => {
    const edits = distance(wanted, normalizeKey(each));
    return wanted.length > 2 && normalizeKey(each).startsWith(wanted) ? Math.min(edits, 1) : edits;
  };
  const [best] = known.map((each) => ({ each, edits: countEdits(each) })).sort((a, b) => a.edits - b.edits);
  return best && best.edits < wanted.length && best.edits <= Math.max(2, wanted.length / 3) ? best.each : undefined;
}

/** Returns the remedy for a key that the map at `path` does not have. */
export function adviceOn(key: string, path: readonly PropertyKey[]): string {
  const known = Object.keys(shapeAt(path));
  const wanted = normalizeKey(key);
  const absent = ABSENT.find(([pattern]) => pattern.test(wanted));
  if (absent) return absent[1];
  if (known.includes(key.replace(/[:=].*/s, ""))) return "Put a colon and a space between the key and its value.";

  const parents = path.map((_, length) => path.slice(0, length));
  const near = [...parents, ...known.map((each) => [...path, each])];
  const homes = near.filter((each) => Object.hasOwn(shapeAt(each), key));
  const synonym = SYNONYMS.find(([pattern, each]) => pattern.test(wanted) && known.includes(each));
  const guess = synonym?.[1] ?? didYouMean(key, known);
  const places = homes.map((home) => (home.length > 0 ? `under ${home.join(".")}` : "at the top level")).join(" or ");
  const advice = [guess && `Did you mean ${guess}?`, places && `${key} belongs ${places}: check its indentation.`];
  if (guess ?? places) return advice.filter(Boolean).join(" ");
  return `${known.includes("nodes") ? "Nodes go under nodes. " : ""}The keys here are ${known.join(", ")}.`;
}
