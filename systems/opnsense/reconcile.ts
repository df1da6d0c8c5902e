/** Compares a design with the firewall: what differs, what is in the way, and which writes would close the gap. */
import { SiteError } from "../../model/errors";
import type { Design, Conflict, UuidOf, View, Wanted } from "./design";
import { SHARED, type Writer, markFor, markOn, uuidFor } from "./ownership";
import type { Fields, Row, Table } from "./tables";

export interface Intent {
  readonly owner: string;
  /** The writer is absent for a state that 0.1.0 wrote. */
  readonly writer?: Writer;
  readonly design: Design;
}

export interface Step {
  readonly table: Table;
  readonly uuid: string;
  readonly entry: string;
  /** The fields are absent for a delete. */
  readonly fields?: Fields;
  /** This is the row before the step. It is absent for a create. */
  readonly before?: Row;
}

export interface Reconciled {
  readonly steps: readonly Step[];
  /** The map says what differs, by entry. */
  readonly drift: Record<string, string>;
  /** The rows with these uuids are ours, or are about to be adopted. */
  readonly ours: ReadonlySet<string>;
  /** These objects of other people are in the way. */
  readonly conflicts: readonly Conflict[];
  /** This error is set when someone else's object is in the way. */
  readonly clash?: SiteError;
}

/** `tables` must be in the order of creation. `former` is what was last applied, and `next` is absent for a destroy. */
export function reconcile(
  tables: readonly Table[],
  view: View,
  next: Intent | undefined,
  former: Intent | undefined,
  adopt: boolean,
): Reconciled {
  const intents = [next, former].filter((intent) => intent !== undefined);
  const ours = ownRows(tables, view, intents);
  const claims = next ? claim(next, ours, adopt) : new Map<Wanted, Claim>();
  const claimed = new Set([...claims.values()].map(({ uuid }) => uuid));
  const stale = [...ours.values()].filter(
    ({ table, row }) => !claimed.has(row.uuid) && !intents.some(({ design }) => design.keeps?.(table, row)),
  );

  const drift: Record<string, string> = {};
  const note = (entry: string, text: string): void =>
    void (drift[entry] = entry in drift ? `${drift[entry]}; ${text}` : text);
  const removals: Step[] = stale.map(({ table, row, key }) => ({ table, uuid: row.uuid, entry: key, before: row }));
  for (const { table, entry } of removals) note(entry, `${table.label} is left over`);
  const writes = writesFor(claims, view, removals, note);

  const isOurs = ({ row }: Conflict): boolean => ours.has(row.uuid) || claimed.has(row.uuid);
  const conflicts = [
    ...[...claims.keys()].flatMap(({ possibleConflicts = [] }) =>
      possibleConflicts.filter((other) => other.conflict && !isOurs(other)),
    ),
    ...removals.flatMap(({ table, before }) => (before && intents[0]?.design.takesAlong?.(table, before)) ?? []),
  ];
  // The last row is removed first, so that an undo restores the rows' order, which matters to Dnsmasq and Unbound.
  const position = ({ table, uuid }: Step): number => view.rows(table).findIndex((row) => row.uuid === uuid);
  removals.sort((a, b) => tables.indexOf(b.table) - tables.indexOf(a.table) || position(b) - position(a));
  const last = removals.filter(({ table }) => table.referenced);
  return {
    steps: [...removals.filter(({ table }) => !table.referenced), ...writes, ...last],
    drift,
    ours: new Set([...ours.keys(), ...claimed]),
    conflicts,
    clash: describeClash(conflicts),
  };
}

interface Own {
  readonly table: Table;
  readonly row: Row;
  readonly owner: string;
  readonly key: string;
}

/** Finds, by uuid, the rows with our mark, and the rows under a uuid of ours whose description someone has edited. */
function ownRows(tables: readonly Table[], view: View, intents: readonly Intent[]): Map<string, Own> {
  const derived = new Map<string, { owner: string; key: string }>();
  for (const intent of intents) {
    for (const wanted of intent.design.wanted) {
      const owner = readOwner(wanted, intent);
      derived.set(uuidFor(owner, wanted.table, wanted.key), { owner, key: wanted.key });
    }
  }
  const own = tables.flatMap((table) =>
    view.rows(table).flatMap((row): [string, Own][] => {
      const mark = markOn(table, row);
      const found = derived.get(row.uuid) ?? (intents.some(({ owner }) => owner === mark?.owner) ? mark : undefined);
      return found ? [[row.uuid, { table, row, ...found }]] : [];
    }),
  );
  return new Map(own);
}

const readOwner = (wanted: Wanted, { owner }: Intent): string => (wanted.shared ? SHARED : owner);
const slot = (table: Table, key: string): string => `${table.label}\n${key}`;

interface Claim {
  readonly owner: string;
  readonly writer?: Writer;
  readonly uuid: string;
  readonly row?: Row;
}

/** Picks the row that each wanted object will live in: one of ours, an adopted one, or a new one. */
function claim(intent: Intent, ours: ReadonlyMap<string, Own>, adopt: boolean): Map<Wanted, Claim> {
  const existing = new Map([...ours.values()].map((own) => [`${own.owner}\n${slot(own.table, own.key)}`, own.row]));
  const taken = new Set(ours.keys());
  const claims = new Map<Wanted, Claim>();
  for (const wanted of intent.design.wanted) {
    const owner = readOwner(wanted, intent);
    const isFree = ({ table, row, matches }: Conflict): boolean =>
      matches === true && table === wanted.table && !taken.has(row.uuid) && !markOn(table, row);
    const row =
      existing.get(`${owner}\n${slot(wanted.table, wanted.key)}`) ??
      (adopt ? wanted.possibleConflicts?.find(isFree)?.row : undefined);
    if (row) taken.add(row.uuid);
    const writer = wanted.shared ? undefined : intent.writer;
    claims.set(wanted, { owner, writer, row, uuid: row?.uuid ?? uuidFor(owner, wanted.table, wanted.key) });
  }
  return claims;
}

/** Returns the writes. It also adds to `removals` the rows that can only be changed by creating them anew. */
function writesFor(
  claims: ReadonlyMap<Wanted, Claim>,
  view: View,
  removals: Step[],
  note: (entry: string, text: string) => void,
): Step[] {
  const uuids = new Map([...claims].map(([{ table, key }, { uuid }]) => [slot(table, key), uuid]));
  const uuidOf: UuidOf = (table, key) => uuids.get(slot(table, key)) ?? "";
  const appended = new Set<string>();
  const writes: Step[] = [];
  const needed = new Set(
    [...claims.keys()].flatMap(({ table, fields }) =>
      (table.unique ?? []).map((field) => valueKey(table, field, fields(uuidOf))),
    ),
  );
  for (const [wanted, { owner, writer, uuid, row }] of claims) {
    const { table, key, entry = key } = wanted;
    const fields: Fields = {
      ...wanted.fields(uuidOf),
      ...(table.note && { [table.note]: markFor(owner, key, uuid, writer) }),
    };
    // A field that is missing from the row does not exist in this release, so it counts as unchanged.
    const changed = Object.keys(fields).filter((field) => row && field in row && row[field] !== fields[field]);
    const position = (of: string): number => view.rows(table).findIndex((each) => each.uuid === of);
    const isMisplaced =
      row && wanted.follows?.(uuidOf).some((earlier) => appended.has(earlier) || position(earlier) > position(uuid));
    if (row && changed.length === 0 && !isMisplaced) continue;

    note(entry, `${table.label} ${row ? describeDrift(wanted, row, fields, changed) : "is missing"}`);
    // A row is recreated when another needs its unique value, as when two hosts swap addresses.
    const blocks = (field: string, held: Row): boolean =>
      valueKey(table, field, held) !== valueKey(table, field, fields) && needed.has(valueKey(table, field, held));
    const recreates =
      row && (isMisplaced || changed.some((field) => table.fixed?.includes(field) || blocks(field, row)));
    if (recreates) removals.push({ table, uuid, entry, before: row });
    if (recreates || !row) appended.add(uuid);
    writes.push({ table, uuid, entry, fields, before: recreates ? undefined : row });
  }
  return writes;
}

function describeDrift({ explain }: Wanted, row: Row, fields: Fields, changed: readonly string[]): string {
  if (changed.length === 0) return "is overruled by a later one";
  const explained = changed.flatMap((field) => explain?.(row, field) ?? []);
  const edits = changed
    .filter((field) => !explain?.(row, field))
    .map((field) => `${field} is "${row[field]}", not "${fields[field]}"`);
  return [...explained, ...(edits.length > 0 ? [`was edited: ${edits.join(", ")}`] : [])].join(", and ");
}

const valueKey = (table: Table, field: string, fields: Fields): string =>
  `${slot(table, field)}\n${fields[field]?.toLowerCase()}`;

function describeClash(conflicts: readonly Conflict[]): SiteError | undefined {
  const distinct = [...new Map(conflicts.map((other) => [other.row.uuid, other])).values()];
  if (distinct.length === 0) return undefined;
  const lines = distinct.slice(0, 20).map(({ table, row, conflict, matches, remedy }) => {
    const owner = markOn(table, row)?.owner;
    const advice = owner ? `It belongs to ${owner}.` : (remedy ?? (matches ? "It matches, so it can be adopted." : ""));
    return `- ${table.label} ${conflict} (uuid ${row.uuid}). ${advice}`.trim();
  });
  const more = distinct.length > lines.length ? [`- and ${distinct.length - lines.length} more`] : [];
  const adoptable = distinct.some(({ table, row, matches }) => matches && !markOn(table, row));
  return new SiteError(
    `OPNsense already has ${distinct.length === 1 ? "an object that is" : `${distinct.length} objects that are`} in the way. Nothing was changed.`,
    [
      ...lines,
      ...more,
      `Remove or change ${distinct.length === 1 ? "it" : "them"} on the firewall${adoptable ? ", or set opnsense.adopt: true to take over what matches" : ""}.`,
    ].join("\n"),
  );
}
