import { isJsonObject, valueAt } from "../../model/json";

export type Fields = Readonly<Record<string, string>>;
export type Row = Fields & { readonly uuid: string };

/** A table is one of OPNsense's lists of objects. */
export interface Table {
  /** The label is what an operator calls one of the table's objects. */
  readonly label: string;
  readonly path: string;
  readonly noun: string;
  /** A request wraps an object in this key. */
  readonly root: string;
  readonly search?: string;
  /** This field carries the owner's mark. */
  readonly note?: string;
  /** Other objects refer to these, so they are deleted last. */
  readonly referenced?: boolean;
  /** A change to one of these fields needs a delete and a create. */
  readonly fixed?: readonly string[];
  /** No two rows may share a value in these fields, not even between two writes. */
  readonly unique?: readonly string[];
  /** Adds fields that are written but not listed. */
  readonly complete?: (row: Row) => Row;
}

const table = (label: string, path: string, noun: string, more: Partial<Table> = {}): Table => ({
  label,
  path,
  noun,
  root: noun,
  note: "description",
  ...more,
});
const haproxy = (label: string, noun: string): Table =>
  table(`HAProxy ${label}`, "haproxy/settings", noun, { search: `search_${noun}s`, referenced: noun !== "frontend" });

export const TABLES = {
  override: table("Unbound host override", "unbound/settings", "host_override", { root: "host" }),
  alias: table("Unbound host alias", "unbound/settings", "host_alias", { root: "alias" }),

  healthCheck: haproxy("health monitor", "healthcheck"),
  server: haproxy("real server", "server"),
  backend: haproxy("backend pool", "backend"),
  frontend: haproxy("public service", "frontend"),

  // The address is fixed, since some releases leave the old one on the interface after an edit. A new prefix length is
  // safe to save in place: the kernel then swaps the address in one call.
  vip: table("virtual IP", "interfaces/vip_settings", "item", {
    root: "vip",
    note: "descr",
    fixed: ["subnet", "interface"],
    complete: (row) => ({ ...row, network: `${row.subnet}/${row.subnet_bits}` }),
  }),
  rule: table("firewall rule", "firewall/filter", "rule"),

  tag: table("Dnsmasq tag", "dnsmasq/settings", "tag", { note: undefined, referenced: true }),
  host: table("Dnsmasq host", "dnsmasq/settings", "host", { note: "descr", unique: ["ip"] }),
  option: table("Dnsmasq option", "dnsmasq/settings", "option"),
  boot: table("Dnsmasq boot option", "dnsmasq/settings", "boot"),
  range: table("Dnsmasq range", "dnsmasq/settings", "range"),

  keaSubnet: table("Kea subnet", "kea/dhcpv4", "subnet", { root: "subnet4", referenced: true }),
  keaOption: table("Kea option", "kea/dhcpv4", "option", { referenced: true }),
  keaReservation: table("Kea reservation", "kea/dhcpv4", "reservation", { unique: ["ip_address", "hw_address"] }),
} as const;

export function splitList(field: string | undefined): string[] {
  return (field ?? "").split(",").filter(Boolean);
}

/** Lists the chosen keys of an option field, in the form in which `get` returns it. */
export function selected(field: unknown): string[] {
  return Object.entries(isJsonObject(field) ? field : {}).flatMap(([key, option]) =>
    key !== "" && valueAt(option, "selected") ? [key] : [],
  );
}
