/** These helpers compare and show attribute values. Placeholder texts stand for sensitive and unknown ones. */
import { isDeepStrictEqual } from "node:util";
import { sha256 } from "../hash";
import { isJsonObject, mapValues } from "../json";
import { sortable } from "../text";

export const UNKNOWN = "(known after apply)";

/** Replaces a value with a digest that compares as the value does. `withoutDigests` removes it before any output. */
export function concealed(value: unknown): string {
  return `(sensitive)\0${sha256(JSON.stringify(value ?? null)).slice(0, 16)}`;
}

export const withoutDigests = (text: string): string => text.replace(/\0[0-9a-f]{16}/g, "");

export function mapStrings(value: unknown, change: (text: string) => unknown): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((inner) => mapStrings(inner, change));
  return isJsonObject(value) ? mapValues(value, (inner) => mapStrings(inner, change)) : value;
}

/** Sorts keys, and drops the many ways in which Terraform says "not set", so that equal values compare as equal. */
export function pruned(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(pruned) : undefined;
  if (!isJsonObject(value)) return value === null || value === "" ? undefined : value;
  const entries = Object.keys(value)
    .sort()
    .map((key) => [key, pruned(value[key])])
    .filter(([, inner]) => inner !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export const isSame = (a: unknown, b: unknown): boolean => a === b || isDeepStrictEqual(pruned(a), pruned(b));

/** Lists the keys under which two records differ, in the order of their first appearance. */
export function changedKeys(before: Record<string, unknown> = {}, after: Record<string, unknown> = {}): string[] {
  return Object.keys({ ...after, ...before }).filter((key) => !isSame(before[key], after[key]));
}

export function show(value: unknown): string {
  const plain = pruned(value);
  if (plain === undefined) return "none";
  if (Array.isArray(plain)) return plain.map(show).join(", ");
  return typeof plain === "string" ? plain : JSON.stringify(mapStrings(plain, withoutDigests));
}

export function groupBy<T>(items: Iterable<T>, getKey: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = getKey(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Puts worker-2 before worker-10, in every locale. */
export function byName(a: string, b: string): number {
  const [left, right] = [sortable(a), sortable(b)];
  return left === right ? 0 : left < right ? -1 : 1;
}
