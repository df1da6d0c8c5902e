import type { View } from "../../design";
import { markOn } from "../../ownership";
import { type Row, TABLES, type Table } from "../../tables";
import type { OpnsenseClient } from "./client";
import { readHostName, readInterfaces, readRelease } from "./system";
import { knownFields, readRows } from "./tables";

/** Reads some tables, one request each, and returns how a given owner sees them. */
export async function loadView(client: OpnsenseClient, tables: readonly Table[]): Promise<(owner: string) => View> {
  const usesKea = tables.includes(TABLES.keaReservation);
  const [hostName, release, keaFields, interfaces] = await Promise.all([
    readHostName(client),
    readRelease(client),
    usesKea ? knownFields(client, TABLES.keaReservation) : ([] as string[]),
    tables.includes(TABLES.vip) ? readInterfaces(client) : [],
  ]);
  const exists = (table: Table): boolean => table !== TABLES.keaOption || keaFields.includes("option");
  const loaded = new Map(
    await Promise.all(tables.filter(exists).map(async (table) => [table, await readRows(client, table)] as const)),
  );
  const rows = (table: Table): Row[] => loaded.get(table) ?? [];
  return (owner) => {
    const others = new Map(
      [...loaded].map(([table, all]) => [table, all.filter((row) => markOn(table, row)?.owner !== owner)]),
    );
    return {
      owner,
      hostName,
      release,
      rows,
      others: (table) => others.get(table) ?? [],
      addresses: (onInterface) => interfaces.find(({ identifier }) => identifier === onInterface)?.addresses ?? [],
      knows: (table, field) => table !== TABLES.keaReservation || keaFields.includes(field),
    };
  };
}
