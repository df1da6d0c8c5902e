/** Each system uses these types and helpers to tell the review what its resources stand for. */
import { type Json, isJsonObject, mapValues, valueAt } from "../json";
import { show } from "./values";

export type Kind =
  | ("cluster" | "wait" | "checks")
  | ("logins" | "provider" | "user" | "admin" | "certificates" | "certificate" | "registry")
  | ("node" | "machine" | "vm" | "disk" | "iso" | "ha")
  | ("zone" | "record" | "subnet" | "lease" | "rules" | "rule")
  | ("vip" | "balancer" | "pool" | "member" | "listener")
  | ("host" | "key" | "image" | "files" | "file");

/** A draft describes one thing that a person would name, such as a VM or a DNS record. */
export interface Draft {
  readonly kind: Kind;
  readonly name: string;
  /** The review shows facts with their values, so nothing that could hold a secret may become one. */
  readonly facts: Json;
  /** The review compares these attributes too, but shows only their names. */
  readonly rest: Json;
  /** A pool's member names its pool here. */
  readonly pool?: string;
}

/** Each label maps to the dotted path of its fact in the resource. */
export type Labels = Readonly<Record<string, string>>;

function without(value: unknown, [key, ...deeper]: readonly string[]): unknown {
  if (Array.isArray(value))
    return value.map<unknown>((inner, at) => (`${at}` === key ? without(inner, deeper) : inner));
  if (key === undefined) return undefined;
  if (!isJsonObject(value)) return value;
  return { ...value, [key]: deeper.length > 0 ? without(value[key], deeper) : undefined };
}

/** Drafts one part. Whatever is neither labelled nor skipped goes into `rest`, so that no attribute changes unseen. */
export function part(kind: Kind, name: unknown, values: Json, labels: Labels, skip: readonly string[] = []): Draft {
  const described = [...Object.values(labels), ...skip, "present"];
  return {
    kind,
    name: show(name),
    facts: mapValues(labels, (path) => valueAt(values, path)),
    rest: described.reduce<unknown>((left, path) => without(left, path.split(".")), values) as Json,
  };
}

/** Drafts a part without `rest`, for a resource whose other attributes only repeat those of other resources. */
export const labelledPart = (...args: Parameters<typeof part>): Draft => ({ ...part(...args), rest: {} });

/** This is thrown for a collection that is sensitive, or unknown, as a whole. */
export class Unreadable extends Error {}

export function entries(collection: unknown): [string, Json][] {
  const all = Object.entries(collection ?? {}) as [string, unknown][];
  if (typeof collection === "string" || !all.every((entry): entry is [string, Json] => isJsonObject(entry[1])))
    throw new Unreadable();
  return all.filter(([, entry]) => entry.present !== false);
}

/** Gives each absent fact its default value. */
export const withDefaults = (draft: Draft, defaults: Json): Draft => ({
  ...draft,
  facts: mapValues(draft.facts, (value, label) => value ?? defaults[label]),
});

/** Each resource type has a reader, which returns the resource itself and then its entries. */
export type Readers = Record<string, (values: Json) => Draft[]>;
