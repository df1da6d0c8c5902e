/** These helpers read and merge values that came from JSON or YAML. */

export type Json = Record<string, unknown>;

export function isJsonObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Returns the value at a dotted key, or undefined if there is none. */
export function valueAt(value: unknown, path: string | readonly PropertyKey[]): unknown {
  const keys = typeof path === "string" ? path.split(".") : path;
  return keys.reduce<unknown>(
    (inner, key) => (typeof inner === "object" && inner !== null ? Reflect.get(inner, key) : undefined),
    value,
  );
}

/** Merges the patch's maps into the base. Any other value replaces the old one, and null removes a key. */
export function merge(base: Json, patch: Json): Json {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    const old = merged.get(key);
    if (value === null) merged.delete(key);
    else merged.set(key, isJsonObject(old) && isJsonObject(value) ? merge(old, value) : value);
  }
  return Object.fromEntries(merged);
}

/** Copies a value as JSON would carry it, and leaves out each key that is null. */
export function withoutNulls(value: object): Json {
  return JSON.parse(JSON.stringify(value, (_, inner: unknown) => inner ?? undefined)) as Json;
}

export function mapValues<T, U>(
  record: Readonly<Record<string, T>>,
  change: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

/** Lists a dotted key and every key above it: a.b gives a and a.b. */
export function listPrefixes(path: string): string[] {
  return path.split(".").map((_, index, keys) => keys.slice(0, index + 1).join("."));
}

/** Reads a list that may be absent. */
export const itemsAt = (value: unknown, path: string): unknown[] => [valueAt(value, path) ?? []].flat();
