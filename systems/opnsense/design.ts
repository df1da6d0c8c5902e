/** How a resource says which objects it wants on OPNsense, given what is there. */
import type { Fields, Row, Table } from "./tables";

/** What is on the firewall. */
export interface View {
  readonly owner: string;
  /** The firewall's own full name. */
  readonly hostName: string;
  /** Such as 25.7.11. */
  readonly release: string;
  /** In stored order. */
  rows(table: Table): readonly Row[];
  /** The rows that do not carry our mark. */
  others(table: Table): readonly Row[];
  /** What an interface has now, with prefix lengths and its own address first. Read along with the virtual IPs. */
  addresses(onInterface: string): readonly string[];
  /** Whether this release has the field. */
  knows(table: Table, field: string): boolean;
}

/** Someone else's object that has to do with one of ours. */
export interface Conflict {
  readonly table: Table;
  readonly row: Row;
  /** Why both cannot exist. Absent when they can. */
  readonly conflict?: string;
  /** It says what ours would, so it may be taken over. */
  readonly matches?: boolean;
  readonly remedy?: string;
}

export type UuidOf = (table: Table, key: string) => string;

export interface Wanted {
  readonly table: Table;
  /** Unique in its table, without spaces. */
  readonly key: string;
  /** The entry of the resource that it stands for. @default - the key */
  readonly entry?: string;
  /** Several resources may want it; it has no single owner. */
  readonly shared?: boolean;
  readonly fields: (uuidOf: UuidOf) => Fields;
  readonly rivals?: readonly Conflict[];
  /** Words the drift of a field that can differ although nobody has edited the row. */
  readonly explain?: (row: Row, field: string) => string | undefined;
  /** The uuids of rows of its table that must be stored before it. */
  readonly follows?: (uuidOf: UuidOf) => readonly string[];
}

export interface Design {
  /** In an order in which they can be created. */
  readonly wanted: readonly Wanted[];
  readonly warnings?: readonly string[];
  /** Whether a row of ours that is no longer wanted must stay, because others rely on it. */
  readonly keeps?: (table: Table, row: Row) => boolean;
  /** Someone else's object that OPNsense would delete along with a row. */
  readonly takesAlong?: (table: Table, row: Row) => Conflict | undefined;
  /** What the settings or this release cannot express. Reported when a change is planned, never on destroy. */
  readonly refusal?: { readonly summary: string; readonly remedy: string };
}

/** The first two items that share a value. */
export function findRepeat<T>(items: readonly T[], valueOf: (item: T) => string): [T, T] | undefined {
  const seen = new Map<string, T>();
  for (const item of items) {
    const first = seen.get(valueOf(item));
    if (first !== undefined) return [first, item];
    seen.set(valueOf(item), item);
  }
  return undefined;
}
