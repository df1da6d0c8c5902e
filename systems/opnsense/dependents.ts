/**
 * This module finds other people's objects that would break if one of ours were removed, or that would make OPNsense
 * refuse the removal.
 */
import { SiteError } from "../../model/errors";
import type { Step } from "./reconcile";
import { type Fields, type Row, TABLES, type Table, splitList } from "./tables";

const haproxyList = (label: string, noun: string): Table => ({
  label: `HAProxy ${label}`,
  path: "haproxy/settings",
  noun,
  root: noun,
  search: `search_${noun}s`,
});
const natList = (label: string, controller: string): Table => ({
  label,
  path: `firewall/${controller}`,
  noun: "rule",
  root: "rule",
});

/** These tables are never written, and are read only when a plan removes something. */
export const HAPROXY_RULES = [haproxyList("rule", "action"), haproxyList("condition", "acl")];
export const NAT_RULES = [
  natList("port forward", "d_nat"),
  natList("source NAT rule", "source_nat"),
  natList("one-to-one NAT rule", "one_to_one"),
];

export interface Saved {
  readonly table: Table;
  readonly row: Row;
}

export interface Dependents {
  /** Each dependent is described in one sentence. */
  readonly found: readonly string[];
  /** The API user may not list these kinds of object, so they were not checked. */
  readonly unchecked?: readonly string[];
}

const NOTES = ["uuid", "name", "description", "descr"];
/** These fields hold lines of HAProxy's own syntax, which refer to objects by name. */
const RAW_LINES = ["customOptions", "custom", "custom_acl"];

const listSettings = (row: Row): string[] =>
  Object.entries(row).flatMap(([field, value]) => (NOTES.includes(field) ? [] : splitList(value)));

function describe({ table, row }: Saved): string {
  const name = row.name || row.host || row.hostname || row.tag || row.description || row.descr;
  return `The ${table.label} ${name ? `${name} ` : ""}(uuid ${row.uuid})`;
}

/** Finds the rows that the steps delete for good, or in which they change the given field. */
export function findLosses(steps: readonly Step[], field: string): Saved[] {
  return steps.flatMap(({ table, uuid, before }) => {
    const after = steps.findLast((step) => step.uuid === uuid)?.fields;
    return before && (!after || after[field] !== before[field]) ? { table, row: before } : [];
  });
}

/**
 * Finds the objects that link to a row that the steps delete, name a pool that they rename, or forward to a listener
 * that they close.
 */
export function findReferrers(steps: readonly Step[], others: readonly Saved[]): string[] {
  const deleted = steps.filter(({ table, fields }) => table.referenced && !fields);
  const renamed = findLosses(steps, "name").filter(({ table }) => table === TABLES.backend);
  const opened = steps.flatMap(({ fields }) => fields?.bind ?? []);
  const closed = findLosses(steps, "bind").filter(({ row }) => row.bind && !opened.includes(row.bind));
  return others.flatMap((other) => {
    const { table, row } = other;
    const settings = listSettings(row);
    const isOn = row.enabled !== "0";
    const words = isOn ? RAW_LINES.flatMap((field) => (row[field] ?? "").split(/[^\w.-]+/)) : [];
    const target = isOn && table === TABLES.server ? `${row.address}:${row.port}` : undefined;
    const used = [
      ...deleted.flatMap(({ table, before }) =>
        before && settings.includes(before.uuid) ? { table, row: before } : [],
      ),
      ...renamed.filter((ours) => ours.row.name && words.includes(ours.row.name)),
      ...closed.filter((ours) => ours.row.bind === target),
    ];
    return used.map(
      (ours) => `${describe(other)} uses our ${ours.table.label} ${ours.row.name ?? ours.row.tag ?? ours.row.uuid}.`,
    );
  });
}

/** Finds the addresses that the steps take off their interface. */
export function findLostAddresses(steps: readonly Step[]): string[] {
  const vips = steps.filter(({ table }) => table === TABLES.vip);
  return vips.flatMap(({ fields, before }) => {
    const returns = vips.some(
      (step) => step.fields?.network?.startsWith(`${before?.subnet}/`) && step.fields.interface === before?.interface,
    );
    return fields || returns ? [] : (before?.subnet ?? []);
  });
}

/** Finds the names that the steps take out of DNS. A wildcard starts with `*.`. */
export function findLostNames(steps: readonly Step[]): string[] {
  const records = steps.filter(({ table }) => table === TABLES.override);
  const fullName = ({ hostname, domain }: Fields): string => `${hostname}.${domain}`.toLowerCase();
  const written = records.flatMap(({ fields }) => (fields ? fullName(fields) : []));
  return records.flatMap(({ before }) => (before ? fullName(before) : [])).filter((name) => !written.includes(name));
}

/** HAProxy does not start while a real server or a listener has a name that does not resolve. */
export function findNameUsers(names: readonly string[], others: readonly Saved[]): string[] {
  const covers = (name: string, host: string): boolean =>
    name.startsWith("*.") ? host.endsWith(name.slice(1)) : host === name;
  return others.flatMap((other) => {
    const { enabled, address, bind } = other.row;
    const hosts = splitList(address ?? bind).map((host) => host.toLowerCase().replace(/\.?(:[\d-]+)?$/, ""));
    const used = enabled === "0" ? [] : names.filter((name) => hosts.some((host) => covers(name, host)));
    return used.map((name) => `${describe(other)} uses our DNS record ${name}.`);
  });
}

/**
 * Finds what listens on an address, forwards to it or translates it. A port forward has no `enabled` field, and counts
 * also when it is disabled, because OPNsense then still refuses to delete the address.
 */
export function findAddressUsers(ip: string, others: readonly Saved[]): string[] {
  const namesAddress = (value: string): boolean => value === ip || value === `${ip}/32` || value.startsWith(`${ip}:`);
  return others
    .filter(
      ({ row }) => row.enabled !== "0" && !row.uuid.startsWith("automatic") && listSettings(row).some(namesAddress),
    )
    .map(
      (other) => `${describe(other)} ${other.table === TABLES.frontend ? "listens on" : "uses"} our virtual IP ${ip}.`,
    );
}

export function stillInUseError(found: readonly string[]): SiteError {
  const lines = [...new Set(found)];
  return new SiteError(
    "This plan would remove or move something on OPNsense that other objects there depend on. Nothing was changed. [still-in-use]",
    [
      ...lines.slice(0, 20).map((line) => `- ${line}`),
      ...(lines.length > 20 ? [`- and ${lines.length - 20} more`] : []),
      "Remove those references on the firewall and run this again, or undo the change.",
    ].join("\n"),
  );
}
