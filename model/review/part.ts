/** The terms in which each system tells the review what its resources stand for. */
import { type Json, isJsonObject, mapValues, valueAt } from "../json";
import { show } from "./values";

export type Kind =
  | ("cluster" | "wait" | "checks")
  | ("node" | "machine" | "vm" | "disk" | "iso")
  | ("zone" | "record" | "subnet" | "lease" | "rules" | "rule")
  | ("vip" | "balancer" | "pool" | "member" | "listener")
  | ("host" | "key" | "image" | "files" | "file");

/** One thing that a person would name. */
export interface Draft {
  readonly kind: Kind;
  readonly name: string;
  /** Shown with their values. Nothing becomes a fact that could hold a secret. */
  readonly facts: Json;
  /** Compared, and shown by name alone. */
  readonly rest: Json;
  /** For a pool's member: that pool. */
  readonly pool?: string;
}

/** By label: where the fact stands in the resource. */
export type Labels = Readonly<Record<string, string>>;

function without(value: unknown, [key, ...deeper]: readonly string[]): unknown {
  if (Array.isArray(value))
    return value.map<unknown>((inner, at) => (`${at}` === key ? without(inner, deeper) : inner));
  if (key === undefined) return undefined;
  if (!isJsonObject(value)) return value;
  return { ...value, [key]: deeper.length > 0 ? without(value[key], deeper) : undefined };
}

/** Whatever is neither labelled nor skipped is the rest, so that no attribute can change unseen. */
export function part(kind: Kind, name: unknown, values: Json, labels: Labels, skip: readonly string[] = []): Draft {
  const described = [...Object.values(labels), ...skip, "present"];
  return {
    kind,
    name: show(name),
    facts: mapValues(labels, (path) => valueAt(values, path)),
    rest: described.reduce<unknown>((left, path) => without(left, path.split(".")), values) as Json,
  };
}

/** For a resource whose other attributes only repeat those of others. */
export const follower = (...args: Parameters<typeof part>): Draft => ({ ...part(...args), rest: {} });

/** A collection that is sensitive, or unknown, as a whole. */
export class Unreadable extends Error {}

export function entries(collection: unknown): [string, Json][] {
  const all = Object.entries(collection ?? {}) as [string, unknown][];
  if (typeof collection === "string" || !all.every((entry): entry is [string, Json] => isJsonObject(entry[1])))
    throw new Unreadable();
  return all.filter(([, entry]) => entry.present !== false);
}

/** Gives facts the value that their absence stands for. */
export const withDefaults = (draft: Draft, defaults: Json): Draft => ({
  ...draft,
  facts: mapValues(draft.facts, (value, label) => value ?? defaults[label]),
});

/** By resource type, each reader returns the resource itself and then its entries. */
export type Readers = Record<string, (values: Json) => Draft[]>;
