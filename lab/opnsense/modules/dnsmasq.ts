import { isIPv4 } from "node:net";
import type { Module } from "../crud";
import * as f from "../fields";
import { type Row, split, type State } from "../state";

const tag = f.relation("dnsmasq.tag", (row) => row.tag);
const anyInterface = { ...f.networkInterface, none: "Any" };
const word = f.matching(/^\S+$/, "Text may not contain spaces.");
const seconds = f.integer(0, 2 ** 31 - 1);

function table(
  noun: "tag" | "host" | "option" | "boot" | "range",
  path: string,
  rest: Pick<f.Table, "fields" | "rules" | "prepare">,
): f.Table {
  return { name: `dnsmasq.${noun}`, noun, root: noun, path, guardedSince: "0", ...rest };
}

const tags = table("tag", "dhcp_tags", {
  fields: {
    tag: {
      required: true,
      valid: (value, state) => (state.since("26.1.11") ? /^.{1,255}$/ : /^[0-9a-z]{1,1024}$/i).test(value),
      message: "Text does not validate.",
    },
  },
  rules: (row, others) => ({ tag: others.some((other) => other.tag === row.tag) && "Tag names should be unique." }),
});

const isReservation = (row: Row): boolean => Boolean(row.hwaddr || row.client_id);

function reservationFaults(row: Row, others: Row[]): f.Faults {
  const ips = split(row.ip);
  const taken = ips.find((ip) => others.some((other) => isReservation(other) && split(other.ip).includes(ip)));
  const many = ips.filter((ip) => isIPv4(ip)).length > 1;
  return {
    ip: taken
      ? `'${taken}' is already used in another DHCP host entry.`
      : many && "For IPv4 dhcp reservations, only a single address is allowed.",
    host:
      row.host === "*"
        ? "Wildcard entries are not allowed for DHCP reservations."
        : !row.host && !row.ip && "At least a hostname or IP address must be provided for DHCP reservations.",
  };
}

const hosts = table("host", "hosts", {
  fields: {
    host: f.matching(/^(\*|[a-z0-9][\w-]{0,62})$/i, "A valid hostname must be specified."),
    domain: f.domain,
    local: f.flag("0"),
    ip: f.several(f.address),
    client_id: f.text(),
    hwaddr: f.several(f.mac),
    lease_time: seconds,
    ignore: f.flag("0"),
    set_tag: tag,
    ...f.each("descr comments", f.text()),
  },
  rules: (row, others) =>
    isReservation(row)
      ? reservationFaults(row, others)
      : { host: !(row.host && row.ip) && "Both hostname and IP address are required for host overrides." },
});

const options = table("option", "dhcp_options", {
  fields: {
    type: f.required(f.choice({ set: "Set", match: "Match" }, "set")),
    option: f.dhcpOptionCode,
    interface: anyInterface,
    tag: f.several(tag),
    set_tag: tag,
    value: f.text(),
    force: f.flag("0"),
    description: f.description,
  },
  prepare(row) {
    Object.assign(row, row.type === "match" ? { tag: "", interface: "", force: "" } : { set_tag: "" });
  },
  rules: (row) => ({
    option: !row.option && "Either 'Option' or 'Option6' is required.",
    set_tag: row.type === "match" && !row.set_tag && "When type is 'Match', a tag must be set.",
  }),
});

const boots = table("boot", "dhcp_boot", {
  fields: {
    interface: anyInterface,
    tag: f.several(tag),
    filename: f.required(word),
    ...f.each("servername address", word),
    description: f.description,
  },
});

const ranges = table("range", "dhcp_ranges", {
  fields: {
    interface: anyInterface,
    set_tag: tag,
    start_addr: f.required(f.address),
    ...f.each("end_addr subnet_mask", f.address),
    mode: f.several(f.choice(["static"])),
    lease_time: seconds,
    domain: f.domain,
    description: f.description,
  },
  rules(row) {
    const onlyStart = "Static only accepts a starting address.";
    return row.mode === "static"
      ? { end_addr: row.end_addr && onlyStart, subnet_mask: row.subnet_mask && onlyStart }
      : { end_addr: !row.end_addr && "End address may only be left empty for static ipv4 ranges." };
  },
});

/** The interfaces on which the next filter reload passes DHCP by itself. */
export function listDhcpInterfaces(state: State): string[] {
  const [general, rows] = [state.settings.dnsmasq, state.rows("dnsmasq.range")];
  if (general.enable !== "1" || general["dhcp.default_fw_rules"] !== "1" || rows.length === 0) return [];
  const followsRanges = !general.interface && state.since("25.7.5");
  const keys = followsRanges ? rows.flatMap((row) => split(row.interface)) : split(general.interface);
  return keys.filter((key) => !split(general["dhcp.no_interface"]).includes(key));
}

export const dnsmasq: Module = {
  controller: "dnsmasq/settings",
  mount: "dnsmasq",
  tables: [tags, hosts, options, boots, ranges],
  settings: {
    name: "dnsmasq",
    root: "dnsmasq",
    fields: {
      enable: f.flag("0"),
      interface: f.several(f.networkInterface),
      port: { ...f.integer(0, 65_535), default: (state) => (state.since("26.1") ? "53053" : "0") },
      "dhcp.no_interface": f.several(f.networkInterface),
      "dhcp.domain": f.domain,
      ...f.each("dhcp.fqdn dhcp.default_fw_rules", f.flag("1")),
      "dhcp.authoritative": f.flag("0"),
    },
    rules(row, _, { settings: { unbound } }) {
      const shared = unbound["general.enabled"] === "1" && (row.port || "53") === unbound["general.port"];
      return { port: row.enable === "1" && shared && "Unbound is currently using this port." };
    },
  },
};
