/** Reads what a new site must know of the firewall's networks. */
import { type Span, contains, isCidr, isIpv4, toNetwork, toRange } from "../../../../model/ipv4";
import { isDenied } from "../../../../net/credentials";
import { readDynamicRanges } from "../../dhcp-ranges";
import { type Interface, withoutPrefix } from "../../pair";
import { type Row, TABLES, type Table, splitList } from "../../tables";
import type { OpnsenseClient } from "./client";
import { dhcpFault, readInterfaces } from "./system";
import { readRows } from "./tables";

export interface FirewallNetwork extends Interface {
  readonly cidr: string;
  /** This is the firewall's own address there. */
  readonly address: string;
  /** The server is absent when neither of those with an API hands out addresses there. */
  readonly dhcp?: "dnsmasq" | "kea";
}

export interface FirewallInventory {
  readonly networks: readonly FirewallNetwork[];
  /** These addresses are in a range, leased, reserved, named in DNS, or seen on the wire. */
  readonly taken: readonly Span[];
  /** Each sentence names a privilege without which some taken addresses went unseen. */
  readonly denied: readonly string[];
}

class Reader {
  readonly denied = new Set<string>();

  constructor(readonly client: OpnsenseClient) {}

  async orElse<T>(read: Promise<T>, fallback: T): Promise<T> {
    try {
      return await read;
    } catch (error) {
      if (!isDenied(error)) throw error;
      this.denied.add(error.remedy);
      return fallback;
    }
  }

  rows(table: Table): Promise<Row[]> {
    return this.orElse(readRows(this.client, table), []);
  }

  async leases(path: string): Promise<string[]> {
    const { rows = [] } = await this.orElse(this.client.read<{ rows?: { address: string }[] }>(path, {}), {});
    return rows.map(({ address }) => address);
  }
}

async function findDhcpServer(reader: Reader, identifier: string, cidr: string): Promise<FirewallNetwork["dhcp"]> {
  const listens = (server: "dnsmasq" | "kea"): Promise<boolean> =>
    reader.orElse(
      dhcpFault(reader.client, server, identifier).then((fault) => !fault),
      false,
    );
  if (await listens("kea")) return "kea";
  // Dnsmasq listens everywhere by default, and hands out addresses only where it has a range.
  const isInside = ({ start_addr = "" }: Row): boolean => contains(cidr, start_addr);
  return (await reader.rows(TABLES.range)).some(isInside) && (await listens("dnsmasq")) ? "dnsmasq" : undefined;
}

async function readTaken(reader: Reader, interfaces: readonly Interface[]): Promise<Span[]> {
  const column = async (table: Table, field: string): Promise<string[]> =>
    (await reader.rows(table)).flatMap((row) => splitList(row[field]));
  const arp = reader.orElse(reader.client.read<{ ip: string }[]>("diagnostics/interface/get_arp"), []);
  const [ranges, subnets, ...lists] = await Promise.all([
    reader.rows(TABLES.range),
    reader.rows(TABLES.keaSubnet),
    column(TABLES.host, "ip"),
    column(TABLES.keaReservation, "ip_address"),
    column(TABLES.override, "server"),
    column(TABLES.vip, "subnet"),
    reader.leases("dnsmasq/leases/search"),
    reader.leases("kea/leases4/search"),
    arp.then((entries) => entries.map(({ ip }) => ip)),
  ]);
  const own = interfaces.flatMap(({ addresses }) => addresses.map(withoutPrefix));
  return [
    ...[...ranges, ...subnets].flatMap(readDynamicRanges),
    ...[...own, ...lists.flat()].filter(isIpv4).map(toRange),
  ];
}

export async function readFirewall(client: OpnsenseClient): Promise<FirewallInventory> {
  const reader = new Reader(client);
  const interfaces = await readInterfaces(client);
  const inner = interfaces.filter(({ identifier, isUplink }) => !isUplink && !["wan", "lo0"].includes(identifier));
  const networks = inner.flatMap(({ primary = "", ...rest }) =>
    isCidr(primary) ? [{ ...rest, cidr: toNetwork(primary), address: withoutPrefix(primary) }] : [],
  );
  return {
    networks: await Promise.all(
      networks.map(async (each) => ({ ...each, dhcp: await findDhcpServer(reader, each.identifier, each.cidr) })),
    ),
    taken: await readTaken(reader, interfaces),
    denied: [...reader.denied],
  };
}
