import { isIP } from "node:net";
import { addressOf, bitsOf, boundsOf, isNetwork, toNumber } from "../../daemons/ipv4";
import { ApiError } from "../api";
import type { Module } from "../crud";
import * as f from "../fields";
import type { Row } from "../state";

const cidrOf = ({ subnet, subnet_bits: bits }: Row): string => (subnet ? `${subnet}/${bits}` : "");

function networkFault(row: Row, others: Row[]): string | false {
  const { subnet = "", subnet_bits: bits = "" } = row;
  if (!isIP(subnet)) return "A valid network address is required.";
  const cidr = cidrOf(row);
  if (!/^\d+$/.test(bits) || (isIP(subnet) === 4 && !isNetwork(cidr))) return "A valid network subnet is required.";
  if (f.repeats(row, others, "subnet")) return "Address already assigned.";
  const reserved = isNetwork(cidr) && bitsOf(cidr) <= 30 && boundsOf(cidr).includes(toNumber(subnet));
  return reserved && "You cannot use the network or broadcast address.";
}

function groupFault({ mode, vhid, interface: key }: Row, others: Row[]): string | false {
  const hasGroup = others.some((other) => other.mode === "carp" && other.interface === key && other.vhid === vhid);
  if (mode === "carp") return hasGroup && `VHID ${vhid} is already in use on interface ${key}.`;
  return Boolean(vhid) && !hasGroup && `VHID ${vhid} must be defined on interface ${key} as a CARP VIP first.`;
}

const item: f.Table = {
  name: "vip",
  noun: "item",
  root: "vip",
  path: "vip",
  missCrashesUntil: "26.1.9",
  fields: {
    interface: f.required(f.networkInterface),
    mode: f.required(f.choice({ ipalias: "IP Alias", carp: "CARP", proxyarp: "Proxy ARP" }, "ipalias")),
    ...f.each("subnet subnet_bits gateway password vhid", f.text()),
    ...f.each("noexpand nobind nosync", f.flag("0")),
    advbase: f.text("1"),
    advskew: f.text("0"),
    address: { since: "25.7.11", computed: cidrOf },
    network: { computed: cidrOf },
    descr: f.description,
  },
  prepare(row, posted, state) {
    const [subnet = "", bits = ""] = (posted.network ?? "").split("/");
    const spelledOut = posted.subnet !== undefined && posted.subnet_bits !== undefined;
    if (posted.network || (state.since("26.7") && !spelledOut)) Object.assign(row, { subnet, subnet_bits: bits });
  },
  rules: (row, others) => ({ network: networkFault(row, others), vhid: groupFault(row, others) }),
  presentFaults: (faults) => (typeof faults.network === "string" ? { ...faults, network: [faults.network] } : faults),
  presentItem: (fields) => ({ ...fields, subnet: undefined, subnet_bits: undefined }),
  presentRow: () => ({ network: undefined }),
  onUpdate({ uuid = "", subnet = "" }, { network = "" }, state) {
    const moved = !state.since("26.7") && addressOf(network) !== subnet;
    if (moved && !state.vipMarkers.has(uuid)) state.vipMarkers.set(uuid, [subnet]);
  },
  onDelete({ uuid = "", subnet = "" }, state) {
    const forward = state.rows("nat.rule").find(({ target }) => target === subnet);
    if (forward)
      throw new ApiError(`Address ${subnet} referenced by port forward "${forward.descr}"`, "Item in use by");
    const { vipMarkers } = state;
    vipMarkers.set(uuid, [...(vipMarkers.get(uuid) ?? []), subnet]);
  },
};

export const vip: Module = { controller: "interfaces/vip_settings", mount: "virtualip", tables: [item] };
