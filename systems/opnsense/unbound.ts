/** This module predicts what Unbound makes of OPNsense's host overrides and aliases. */
import { isIPv4, isIPv6 } from "node:net";
import type { View } from "./design";
import { isSince } from "./release";
import { type Row, TABLES, type Table } from "./tables";

export interface Name {
  /** The name leaves out the star of a wildcard. */
  readonly name: string;
  readonly isWildcard: boolean;
}

export interface SavedRecord extends Name {
  readonly table: Table;
  readonly row: Row;
  /** This override gives the record its type and address. It is the row itself, unless the row is an alias. */
  readonly parent: Row;
  /** The flag is true if the record asks for the PTR of its address. */
  readonly wantsPtr: boolean;
}

export function recordName(record: string, domain: string): Name {
  const full = [record, domain].filter(Boolean).join(".").toLowerCase();
  return { name: full.replace(/^\*\./, ""), isWildcard: full.startsWith("*.") };
}

export const formatName = ({ name, isWildcard }: Name): string => (isWildcard ? `*.${name}` : name);

/** Lists the records that are not ours and that Unbound's next start would load. */
export function othersRecords(view: View): SavedRecord[] {
  const overrides = new Map(view.rows(TABLES.override).map((row) => [row.uuid, row]));
  return [TABLES.override, TABLES.alias].flatMap((table) =>
    view.others(table).flatMap((row) => {
      const parent = table === TABLES.alias ? overrides.get(row.host ?? "") : row;
      if (row.enabled !== "1" || parent?.enabled !== "1") return [];
      // An alias inherits the half of its name that it leaves empty.
      const given = recordName(row.hostname || (parent.hostname ?? ""), row.domain || (parent.domain ?? ""));
      // In an MX or TXT record the star is a label like any other.
      const name = parent.rr === "A" || parent.rr === "AAAA" ? given : { name: formatName(given), isWildcard: false };
      const wantsPtr = row === parent ? row.addptr !== "0" : parent.hostname === "*" && !("addptr" in parent);
      return { table, row, parent, ...name, wantsPtr: wantsPtr && !name.isWildcard };
    }),
  );
}

/** Before 25.7.8, OPNsense fails to see that an address has a PTR already, and writes one for every name. */
export const keepsOnePtr = ({ release }: View): boolean => isSince(release, "25.7.8");

const isInZone = (zone: string, name: string): boolean => name === zone || name.endsWith(`.${zone}`);

/**
 * Finds the wildcard that a plain name lies below: OPNsense saves such a pair, and Unbound then refuses to start.
 * Only the closest zone counts, and the firewall's own domain is a zone too.
 */
export function createWildcardFinder<N extends Name>(
  names: readonly N[],
  { hostName }: View,
): (name: Name) => N | undefined {
  const wildcards = names.filter(({ isWildcard }) => isWildcard).sort((a, b) => b.name.length - a.name.length);
  const systemDomain = hostName.toLowerCase().replace(/^[^.]*\./, "");
  return ({ name, isWildcard }) => {
    const closest = isWildcard ? undefined : wildcards.find((zone) => isInZone(zone.name, name));
    if (!closest || closest.name === name) return undefined;
    return isInZone(systemDomain, name) && systemDomain.length > closest.name.length ? undefined : closest;
  };
}

/** `served` holds `name. address` for everything that Unbound answers now. */
export const isServed = (served: ReadonlySet<string>, { name }: Name, address = ""): boolean =>
  served.has(`${name}. ${address}`);

/**
 * Lists other people's A records that are saved but not answered. `fatal` says why Unbound would not start on the saved
 * ones.
 */
export function unappliedRecords(view: View, served: ReadonlySet<string>): { names: string[]; fatal?: string } {
  const records = othersRecords(view);
  const running = new Set([...served].map((line) => line.split(". ")[0]));
  const isNew = ({ name }: Name): boolean => !running.has(name);
  const findWildcard = createWildcardFinder(records, view);
  const faults = records.flatMap((record) => {
    const { rr, server = "" } = record.parent;
    if ((rr === "A" && !isIPv4(server)) || (rr === "AAAA" && !isIPv6(server)))
      return `${formatName(record)} is an ${rr} record with the address ${server}`;
    // If both names are running already, a zone in a file that the API does not show keeps them apart.
    const cover = findWildcard(record);
    return cover && (isNew(record) || isNew(cover)) ? `${record.name} lies inside ${formatName(cover)}` : [];
  });
  const waiting = records.filter((each) => each.parent.rr === "A" && !isServed(served, each, each.parent.server));
  return { names: waiting.map(formatName), fatal: faults[0] };
}
