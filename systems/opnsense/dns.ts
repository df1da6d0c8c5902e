import { type State, listPresent } from "../../model/attributes";
import { checked } from "../../model/formats";
import type { dnsZone } from "./attributes";
import { type Design, type Conflict, type View, type Wanted, findRepeat } from "./design";
import { isSince } from "./release";
import { type Row, TABLES } from "./tables";
import {
  type Name,
  type SavedRecord,
  createWildcardFinder,
  keepsOnePtr,
  recordName,
  othersRecords,
  formatName,
} from "./unbound";

type Zone = Pick<State<typeof dnsZone.attributes>, "domain" | "records">;
type Entry = Zone["records"][string] & Name & { readonly key: string };
type FindWildcard = (name: Name) => Name | undefined;

export function designZone({ domain, records }: Zone, view: View): Design {
  const entries = listPresent(records).map(([key, record]): Entry => ({
    key,
    ...record,
    ...recordName(checked("record", key, "A record's name"), checked("domain", domain, "The zone's domain")),
  }));
  const others = othersRecords(view);
  const findWildcard = createWildcardFinder<Name>([...entries, ...others], view);
  const ptrHolders = new Map(entries.filter(({ ptr }) => ptr).map((entry) => [entry.ip, entry.key]));
  const stored = view.rows(TABLES.override);
  // Where the release has no switch for PTRs, the first row of an address gets it.
  const orderDecides = keepsOnePtr(view) && stored.some((row) => !("addptr" in row));

  const wanted = entries
    .toSorted((a, b) => Number(b.ptr) - Number(a.ptr))
    .map((entry): Wanted => {
      const { key, ip, ptr, ttl, name, isWildcard } = entry;
      const [hostname = "", ...rest] = formatName(entry).split(".");
      const getsPtr = (row: Row): boolean => {
        const own = stored.findIndex(
          (each) => each.server === ip && recordName(each.hostname ?? "", each.domain ?? "").name === name,
        );
        return !keepsOnePtr(view) || own < 0 || stored.indexOf(row) < own;
      };
      const holder = ptrHolders.get(ip);
      return {
        table: TABLES.override,
        key,
        fields: () => ({
          enabled: "1",
          hostname,
          domain: rest.join("."),
          rr: "A",
          server: checked("address", ip, `The address of ${key}`),
          ttl: String(ttl ?? ""),
          addptr: ptr ? "1" : "0",
        }),
        possibleConflicts: others.flatMap((other) => findConflict(entry, other, findWildcard, getsPtr) ?? []),
        follows: (uuidOf) => (orderDecides && holder && !ptr && !isWildcard ? [uuidOf(TABLES.override, holder)] : []),
      };
    });
  return {
    wanted,
    refusal: findRefusal(entries, findWildcard, view),
    warnings: unwantedPtrs(entries, view),
    takesAlong: (_, row) => findAlias(row, view),
  };
}

/**
 * Before 26.1.3 a PTR cannot be switched off, so a name has none only if an earlier name of its address has taken it.
 */
function unwantedPtrs(entries: readonly Entry[], view: View): string[] {
  if (isSince(view.release, "26.1.3")) return [];
  const isOutranked = ({ ip }: Entry): boolean => entries.some((other) => other.ptr && other.ip === ip);
  const names = entries.filter(
    (entry) => !entry.ptr && !entry.isWildcard && !(keepsOnePtr(view) && isOutranked(entry)),
  );
  if (names.length === 0) return [];
  return [
    `OPNsense ${view.release} cannot leave out the PTR of ${names.map(formatName).join(", ")}. From ${names.every(isOutranked) ? "25.7.8" : "26.1.3"} it can.`,
  ];
}

function findConflict(
  ours: Entry,
  other: SavedRecord,
  findWildcard: FindWildcard,
  getsPtr: (row: Row) => boolean,
): Conflict | undefined {
  const { table, row, parent } = other;
  if (other.isWildcard && findWildcard(ours) === other) {
    return {
      table,
      row,
      conflict: `${formatName(other)} covers ${ours.name}, and Unbound would not start with both`,
      remedy: "Narrow that wildcard, or use a domain outside it.",
    };
  }
  if (ours.isWildcard && findWildcard(other) === ours)
    return {
      table,
      row,
      conflict: `${other.name} lies inside ${formatName(ours)}, and Unbound would not start with both`,
    };
  if (parent.rr !== "A") return undefined;
  const [isTwin, agrees] = [formatName(other) === formatName(ours), parent.server === ours.ip];
  // A wildcard and a plain record at its top are one name to Unbound, which would answer with both addresses.
  if (isTwin || (other.name === ours.name && !agrees)) {
    const conflict = `${formatName(other)} exists and points at ${parent.server}`;
    return { table, row, conflict, matches: isTwin && agrees && row === parent };
  }
  if (ours.ptr && agrees && other.wantsPtr && getsPtr(parent)) {
    return {
      table,
      row,
      conflict: `${other.name} holds the PTR of ${ours.ip}, which ${ours.name} needs`,
      remedy: "Switch its PTR off, or make it an alias.",
    };
  }
  return undefined;
}

function findRefusal(entries: readonly Entry[], findWildcard: FindWildcard, { hostName }: View): Design["refusal"] {
  const long = entries.find(({ name }) => name.length > 253);
  if (long)
    return {
      summary: `${formatName(long)} is longer than 253 characters, and Unbound would not start with it.`,
      remedy: "Shorten the name or its domain.",
    };
  for (const inside of [...entries, recordName(hostName, "")]) {
    const cover = findWildcard(inside);
    if (cover && entries.some((entry) => entry === cover))
      return {
        summary: `${inside.name} lies inside ${formatName(cover)}, and Unbound would not start with both.`,
        remedy: "Keep every other name out of a wildcard's domain.",
      };
  }
  const pointers = findRepeat(
    entries.filter(({ ptr }) => ptr),
    ({ ip }) => ip,
  );
  if (pointers)
    return {
      summary: `${pointers[0].name} and ${pointers[1].name} both want the PTR of ${pointers[0].ip}.`,
      remedy: "Give one of them ptr: false.",
    };
  const top = findRepeat(entries, ({ name }) => name);
  if (!top || top[0].ip === top[1].ip) return undefined;
  return {
    summary: `${formatName(top[0])} and ${formatName(top[1])} are one name to Unbound, which would answer with both addresses.`,
    remedy: "Leave the plain record out: a wildcard answers for its own domain too.",
  };
}

function findAlias(parent: Row, view: View): Conflict | undefined {
  const row = view.rows(TABLES.alias).find(({ host }) => host === parent.uuid);
  if (!row) return undefined;
  const name = `${row.hostname || parent.hostname}.${row.domain || parent.domain}`;
  return {
    table: TABLES.alias,
    row,
    conflict: `${name} would be deleted along with ${parent.hostname}.${parent.domain}`,
  };
}
