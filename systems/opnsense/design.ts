/** With these types, a resource says which objects it wants on OPNsense, given what is there. */
import type { Fields, Row, Table } from "./tables";

/** A view shows what is on the firewall, as one owner sees it. */
export interface View {
  readonly owner: string;
  /** This is the firewall's own full name. */
  readonly hostName: string;
  /** The release is a version such as 25.7.11. */
  readonly release: string;
  /** Returns a table's rows in stored order. */
  rows(table: Table): readonly Row[];
  /** Returns the rows that do not carry our mark. */
  others(table: Table): readonly Row[];
  /**
   * Returns an interface's current addresses with their prefix lengths, its own first. They are loaded only along with
   * the virtual IPs.
   */
  addresses(onInterface: string): readonly string[];
  /** Tells whether this release has the field. */
  knows(table: Table, field: string): boolean;
}

/** A conflict is someone else's object that collides with one of ours, or could be adopted in its place. */
export interface Conflict {
  readonly table: Table;
  readonly row: Row;
  /** The text says why the two cannot both exist. It is absent when they can. */
  readonly conflict?: string;
  /** If this is true, the row does what ours would, so it may be adopted. */
  readonly matches?: boolean;
  readonly remedy?: string;
}

export type UuidOf = (table: Table, key: string) => string;

export interface Wanted {
  readonly table: Table;
  /** The key is unique in its table, and has no spaces. */
  readonly key: string;
  /** The object stands for this entry of the resource. @default - the key */
  readonly entry?: string;
  /** A shared object has no single owner, since several resources may want it. */
  readonly shared?: boolean;
  readonly fields: (uuidOf: UuidOf) => Fields;
  readonly possibleConflicts?: readonly Conflict[];
  /** Words the drift of a field that can differ although nobody has edited the row. */
  readonly explain?: (row: Row, field: string) => string | undefined;
  /** Returns the uuids of the rows in the same table that must be stored before this object. */
  readonly follows?: (uuidOf: UuidOf) => readonly string[];
}

export interface Design {
  /** The objects are listed in an order in which they can be created. */
  readonly wanted: readonly Wanted[];
  readonly warnings?: readonly string[];
  /** Tells whether a row of ours that is no longer wanted must stay, because others rely on it. */
  readonly keeps?: (table: Table, row: Row) => boolean;
  /** Finds someone else's object that OPNsense would delete along with a row. */
  readonly takesAlong?: (table: Table, row: Row) => Conflict | undefined;
  /**
   * The refusal says what the settings or this release cannot express. It stops a planned change, but never a destroy.
   */
  readonly refusal?: { readonly summary: string; readonly remedy: string };
}

/** Finds the first two items that share a value. */
export function findRepeat<T>(items: readonly T[], getValue: (item: T) => string): [T, T] | undefined {
  const seen = new Map<string, T>();
  for (const item of items) {
    const first = seen.get(getValue(item));
    if (first !== undefined) return [first, item];
    seen.set(getValue(item), item);
  }
  return undefined;
}
