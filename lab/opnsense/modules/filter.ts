import { addressOf, contains, isNetwork } from "../../daemons/ipv4";
import type { Module } from "../crud";
import * as f from "../fields";
import { isEnabled, type Row, split, type State } from "../state";

const isFloating = (rule: Row): boolean => split(rule.interface).length !== 1;
const groupOf = (rule: Row): string => (isFloating(rule) ? "200000" : "400000");
const orderOf = (rule: Row): string => `${groupOf(rule)}.${(rule.sequence ?? "").padStart(7, "0")}`;

export function inOrder(rules: Row[]): Row[] {
  return rules.toSorted((a, b) => orderOf(a).localeCompare(orderOf(b)));
}

const ports: f.Field = {
  valid: (value) => /^\d+(-\d+)?$/.test(value) && value.split("-").every((n) => Number(n) > 0 && Number(n) < 65_536),
  message: "Please specify a valid portnumber, name, alias or range.",
};

function networkFault(value: string | undefined, { interfaces }: State): string | false {
  const names = ["any", "(self)", ...Object.keys(interfaces).flatMap((key) => [key, `${key}ip`])];
  return (
    !!value && !names.includes(value) && !isNetwork(value) && `${value} is not a valid source IP address or alias.`
  );
}

const rule: f.Table = {
  name: "filter.rule",
  noun: "rule",
  root: "rule",
  path: "rules.rule",
  fields: {
    ...f.each("enabled quick", f.required(f.flag("1"))),
    statetype: f.required(f.choice({ keep: "keep state", sloppy: "sloppy state", none: "no state" }, "keep")),
    sequence: {
      ...f.required(f.integer(1, 999_999)),
      default: (state) => `${Math.max(0, ...state.rows("filter.rule").map((row) => Number(row.sequence))) + 100}`,
    },
    sort_order: { computed: (row) => (row.uuid ? orderOf(row) : "") },
    prio_group: { computed: (row) => (row.uuid ? groupOf(row) : "") },
    action: f.required(f.choice({ pass: "Pass", block: "Block", reject: "Reject" }, "pass")),
    interface: f.several(f.networkInterface),
    direction: f.required(f.choice({ in: "In", out: "Out" }, "in")),
    ipprotocol: f.required(f.choice({ inet: "IPv4", inet6: "IPv6", inet46: "any" }, "inet")),
    protocol: {
      ...f.required(f.choice(["any", "TCP", "UDP", "TCP/UDP", "ICMP"], "any")),
      normalize: (value, state) => (state.since("26.1") && value !== "any" ? value.toUpperCase() : value),
    },
    ...f.each("source_net destination_net", f.required(f.text("any"))),
    ...f.each("source_port destination_port", ports),
    ...f.each("interfacenot source_not destination_not log nosync", f.required(f.flag("0"))),
    description: f.description,
  },
  rules: (row, _, state) => ({
    source_net: networkFault(row.source_net, state),
    destination_net: networkFault(row.destination_net, state),
    destination_port:
      row.destination_port &&
      !/^(TCP|UDP)/.test(row.protocol ?? "") &&
      "Destination ports are only valid for tcp or udp type rules.",
  }),
  select(rows, query, state) {
    const wanted = split(query.interface);
    if (wanted.length === 0 && state.since("26.1.11")) return inOrder(rows);
    return inOrder(rows.filter((row) => isFloating(row) || wanted.includes(row.interface ?? "")));
  },
};

export const filter: Module = { controller: "firewall/filter", mount: "Filter", root: "filter", tables: [rule] };

export interface Packet {
  readonly interfaceKey: string;
  readonly source: string;
  readonly destination: string;
  readonly port: number;
  /** @default - one that no rule names */
  readonly sourcePort?: number;
  readonly protocol: string;
}

/** pf's verdict on a new connection: the first quick match decides, else the last match, else it is blocked. */
export function passes(rules: Row[], packet: Packet, state: State, own: string[]): boolean {
  const covers = (net = "", negated: string | undefined, ip: string): boolean => {
    const single = net.endsWith("ip") ? state.interfaces[net.slice(0, -2)] : undefined;
    const cidr = single ? addressOf(single.address) : (state.interfaces[net]?.address ?? net);
    return (net === "any" || (net === "(self)" ? own.includes(ip) : contains(cidr, ip))) !== (negated === "1");
  };
  const matches = rules.filter((row) => {
    const [low = 1, high = row.destination_port ? low : 65_535] = row.destination_port
      ? row.destination_port.split("-").map(Number)
      : [];
    return [
      isEnabled(row) && row.direction === "in" && row.ipprotocol !== "inet6",
      !row.source_port || row.source_port === String(packet.sourcePort),
      !row.interface || split(row.interface).includes(packet.interfaceKey) !== (row.interfacenot === "1"),
      row.protocol === "any" || row.protocol?.split("/").includes(packet.protocol.toUpperCase()),
      covers(row.source_net, row.source_not, packet.source),
      covers(row.destination_net, row.destination_not, packet.destination),
      packet.port >= low && packet.port <= high,
    ].every(Boolean);
  });
  return (matches.find((row) => row.quick === "1") ?? matches.at(-1))?.action === "pass";
}
