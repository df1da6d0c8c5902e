/** All of OPNsense's lists of objects are searched, saved and deleted in the same way. */
import { SiteError } from "../../../../model/errors";
import { merge, valueAt } from "../../../../model/json";
import { AccessError } from "../../../../net/credentials";
import { isSince } from "../../release";
import { type Fields, type Row, TABLES, type Table, selected } from "../../tables";
import type { OpnsenseClient } from "./client";
import { readRelease } from "./system";

/** The rows come in stored order, except for filter rules. */
export async function readRows(client: OpnsenseClient, table: Table): Promise<Row[]> {
  const found = await (table === TABLES.rule && !isSince(await readRelease(client), "26.7")
    ? rulesInModel(client)
    : search(client, table));
  // Taking a strange answer for an empty list would plan to recreate everything.
  if (!found)
    throw new SiteError(
      `OPNsense did not list its ${table.label}s.`,
      "Check that its release is 25.7 or later, and deploy again.",
    );
  // The filter's search also lists automatic and legacy rules, which the API cannot change.
  return found
    .filter(({ legacy }) => !legacy)
    .map((each) => {
      const row = Object.fromEntries(
        Object.entries(each).filter(([field, value]) => typeof value === "string" && !field.startsWith("%")),
      ) as Row;
      return table.complete?.(row) ?? row;
    });
}

type Found = Record<string, unknown>;

async function search(client: OpnsenseClient, table: Table): Promise<Found[] | undefined> {
  const path = `${table.path}/${table.search ?? `search_${table.noun}`}`;
  return (await client.read<{ rows?: Found[] } | undefined>(path, {}))?.rows;
}

/** An older search lists one interface at a time, and would miss a moved rule, so the whole model is read instead. */
async function rulesInModel(client: OpnsenseClient): Promise<Found[] | undefined> {
  const rules = valueAt(await client.read("firewall/filter/get"), "filter.rules.rule");
  if (typeof rules !== "object" || rules === null) return undefined;
  const flat = (value: unknown): string => (typeof value === "string" ? value : selected(value).join(","));
  return Object.entries(rules as Record<string, Found>).map(([uuid, rule]) => ({
    ...Object.fromEntries(Object.entries(rule).map(([field, value]) => [field, flat(value)])),
    uuid,
  }));
}

/** Lists the fields that this release knows. OPNsense silently drops any other. */
export async function knownFields(client: OpnsenseClient, table: Table): Promise<string[]> {
  return Object.keys(valueAt(await client.read(`${table.path}/get_${table.noun}`), table.root) ?? {});
}

/** Updates the object, or creates it under that uuid. */
export async function save(
  client: OpnsenseClient,
  table: Table,
  uuid: string,
  fields: Fields,
  name: string,
): Promise<void> {
  const nested = Object.entries(fields).reduce((all, [field, value]) => {
    const [outer = "", inner] = field.split(".");
    return merge(all, { [outer]: inner ? { [inner]: value } : value });
  }, {});
  requireSaved(
    await client.write(`${table.path}/set_${table.noun}/${uuid}`, { [table.root]: nested }),
    `the ${table.label} ${name}`,
    fields,
  );
}

/** OPNsense reports a refusal with HTTP 200. */
export function requireSaved(answer: unknown, what: string, sent: Fields = {}): void {
  if (valueAt(answer, "result") === "saved") return;
  const faults = Object.entries(valueAt(answer, "validations") ?? {}).map(([key, said]) => {
    const field = key.replace(/^[^.]*\./, "");
    return `${field}${field in sent ? ` = "${sent[field]}"` : ""}: ${[said].flat().join(" ")}`;
  });
  throw new SiteError(
    `OPNsense rejected ${what}. ${faults.join(" ") || "It gave no reason."}`,
    "Correct that value in the site, or on the firewall what it refers to.",
  );
}

export async function remove(client: OpnsenseClient, table: Table, uuid: string, name: string): Promise<void> {
  const answer = await client.write(`${table.path}/del_${table.noun}/${uuid}`).catch(async (error: unknown) => {
    // Before 26.1.9 it is an internal error to delete a virtual IP that is gone, as a repeated call does.
    const mayBeGone = table === TABLES.vip && error instanceof AccessError && error.kind === "failed";
    if (!mayBeGone || (await readRows(client, table)).some((row) => row.uuid === uuid)) throw error;
    return { result: "not found" };
  });
  const result = valueAt(answer, "result");
  if (result !== "deleted" && result !== "not found")
    throw new SiteError(
      `OPNsense did not delete the ${table.label} ${name}.`,
      "Read System: Log Files: Backend on the firewall.",
    );
}
