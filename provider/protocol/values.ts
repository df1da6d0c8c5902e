import { decode, encode, ExtData } from "@msgpack/msgpack";
import { type Attributes, object, type Type } from "../../model/attributes";
import { mapValues } from "../../model/json";
import type { Value } from "./messages";
import { UNKNOWN } from "./types";

export type Values = Record<string, unknown>;

const UNKNOWN_ON_THE_WIRE = new ExtData(0, Uint8Array.of(0));

function isContainer(value: unknown): value is Values {
  return typeof value === "object" && value !== null && !(value instanceof ExtData);
}

function member(container: unknown, key: string | number): unknown {
  return isContainer(container) && Object.hasOwn(container, key) ? container[key] : undefined;
}

/** Rebuilds a value in the shape of its type: undeclared attributes go, missing ones are null. */
function conform(type: Type, value: unknown, leaf: (value: unknown, type: Type) => unknown): unknown {
  if (value === undefined || value === null) return null;
  if (!isContainer(value)) return leaf(value, type);
  if (type.kind === "object") {
    return mapValues(type.attributes, (attribute, name) => conform(attribute.type, member(value, name), leaf));
  }
  if (!("of" in type)) return value;
  const element = (inner: unknown): unknown => conform(type.of, inner, leaf);
  return Array.isArray(value) ? value.map(element) : mapValues(value, element);
}

// Any msgpack extension is an unknown, refined or not. Fractions travel as decimal text, which Terraform keeps exact.

export function decodeValues(attributes: Attributes, value: Value): Values | null {
  return conform(object(attributes), decode(value.msgpack), (leaf, type) => {
    if (leaf instanceof ExtData) return UNKNOWN;
    return type.kind === "number" ? Number(leaf) : leaf;
  }) as Values | null;
}

export function encodeValues(attributes: Attributes, values: object | null): Value {
  const wire = conform(object(attributes), values, (leaf) => {
    if (leaf === UNKNOWN) return UNKNOWN_ON_THE_WIRE;
    return typeof leaf === "number" && !Number.isSafeInteger(leaf) ? String(leaf) : leaf;
  });
  return { msgpack: encode(wire) };
}

/**
 * Proposes the planned value. What the provider sets is carried over from the prior value, or is unknown in a new
 * object.
 */
export function propose(type: Type, config: unknown, prior: unknown): unknown {
  if (!isContainer(config)) return config;
  if (type.kind === "object") {
    return mapValues(type.attributes, ({ mode, type: inner }, name) => {
      const providerSets = mode === "computed" || (mode === "either" && config[name] === null);
      if (!providerSets) return propose(inner, config[name], member(prior, name));
      return isContainer(prior) ? structuredClone(prior[name]) : UNKNOWN;
    });
  }
  if (!("of" in type)) return config;
  const element = (inner: unknown, key: string | number): unknown => propose(type.of, inner, member(prior, key));
  return Array.isArray(config) ? config.map(element) : mapValues(config, element);
}

/**
 * Finds the paths that hold null where the declaration requires a value. Terraform leaves this check to the provider.
 */
export function misplacedNulls(type: Type, value: unknown, path: readonly string[] = []): string[][] {
  if (!isContainer(value)) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const slot = "of" in type ? { type: type.of, mode: "required" } : "attributes" in type && type.attributes[key];
    if (!slot) return [];
    if (inner === null) return slot.mode === "required" ? [[...path, key]] : [];
    return misplacedNulls(slot.type, inner, [...path, key]);
  });
}
