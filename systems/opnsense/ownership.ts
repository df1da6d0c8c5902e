/** A derived uuid and a mark in the description tell our objects from everyone else's. */
import { sha256 } from "../../model/hash";
import type { Row, Table } from "./tables";

/**
 * The uuid is the same on every run, so a repeated create makes no duplicate. OPNsense takes only version 4's shape.
 */
export function uuidFor(owner: string, table: Table, key: string): string {
  const hex = sha256([owner, table.path, table.noun, key].join("\n"));
  return [hex.slice(0, 8), hex.slice(8, 12), `4${hex.slice(13, 16)}`, `8${hex.slice(17, 20)}`, hex.slice(20, 32)].join(
    "-",
  );
}

/** A writer names the state and the construct that wrote an object. Both ids are short hashes. */
export interface Writer {
  readonly stateId: string;
  readonly constructId: string;
}

export interface Mark {
  readonly owner: string;
  readonly key: string;
  /** The writer is absent on what 0.1.0 wrote, and on an object that several states share. */
  readonly writer?: Writer;
}

/**
 * The mark names the uuid, so that a copy made with the GUI's clone button is not taken for ours. The writer is part
 * of the owner's word, so that a site which still runs 0.1.0 sees another site's object and leaves it alone.
 */
export function markFor(owner: string, key: string, uuid: string, writer?: Writer): string {
  return `okd-site ${owner}${writer ? `+${writer.stateId}.${writer.constructId}` : ""} ${key} ${uuid.slice(0, 8)}`;
}

const MARK = /^okd-site ([^\s+]+)(?:\+([0-9a-f]+)\.([0-9a-f]+))? (\S+) ([0-9a-f]{8})$/;

/** This owner marks an object that several resources may want. */
export const SHARED = "shared";

export function markOn(table: Table, row: Row): Mark | undefined {
  return parseMark(row[table.note ?? ""] ?? "", row.uuid);
}

export function parseMark(description: string, uuid: string): Mark | undefined {
  const [, owner, stateId, constructId, key, start] = MARK.exec(description) ?? [];
  if (!owner || !key || !start || !uuid.startsWith(start)) return undefined;
  return { owner, key, writer: stateId && constructId ? { stateId, constructId } : undefined };
}
