import { checked } from "../../model/formats";
import { sha256 } from "../../model/hash";
import { contains, toRange, toAddress } from "../../model/ipv4";
import { TFTP_FILES } from "../boot-host/layout";
import type { Design, UuidOf, View, Wanted } from "./design";
import { type Subnet, WITHOUT_API, findReservationConflicts, listReservations, subnetRefusal } from "./dhcp";
import { markOn, uuidFor } from "./ownership";
import { type Fields, type Row, TABLES, type Table, splitList } from "./tables";

/** A control-plane node may wait long for its config, and must not lose its lease meanwhile. */
const LEASE_SECONDS = "86400";

/** Every option and boot row depends on a tag that only our reservations set, so other clients see no change. */
export function designDnsmasq(subnet: Subnet, view: View): Design {
  const reservations = listReservations(subnet);
  const { gateway, dns_servers, boot_url, tftp_server } = subnet;
  const chainloads = tftp_server !== null && boot_url !== null;
  const tags = (uuidOf: UuidOf, ...keys: string[]): string => keys.map((key) => uuidOf(TABLES.tag, key)).join(",");

  // The last matching row wins, so ours must follow any row that may match our machines too.
  const competing = (table: Table, isAlike: (row: Row) => boolean): string[] =>
    view
      .others(table)
      .filter((row) => !markOn(table, row) && isAlike(row))
      .filter((row) => (row.interface ? splitList(row.interface).includes(subnet.interface) : row.tag))
      .filter((row) => !splitList(row.tag).includes(uuidFor(view.owner, TABLES.tag, "nodes")))
      .map(({ uuid }) => uuid);

  // Older releases take only letters and digits in a tag.
  const tag = (key: string): Wanted => ({
    table: TABLES.tag,
    key,
    entry: `(tag ${key})`,
    fields: () => ({ tag: `okd${sha256(view.owner).slice(0, 8)}${key}` }),
  });
  const option = (key: string, code: number, value: string, how: (uuidOf: UuidOf) => Fields): Wanted => ({
    table: TABLES.option,
    key,
    entry: `(${key})`,
    fields: (uuidOf) => ({ option: String(code), value, ...how(uuidOf) }),
  });
  const tell = (key: string, code: number, addresses: readonly string[]): Wanted => {
    const value = addresses.map((ip) => checked("address", ip, `The subnet's ${key}`)).join(",");
    return {
      ...option(key, code, value, (uuidOf) => ({ type: "set", tag: tags(uuidOf, "nodes"), interface: "" })),
      follows: () => competing(TABLES.option, (row) => row.type === "set" && row.option === String(code)),
    };
  };
  const match = (key: string, code: number, value: string, sets: string): Wanted =>
    option(key, code, value, (uuidOf) => ({ type: "match", set_tag: tags(uuidOf, sets) }));

  const boot = (key: string, filename: string, server: string, more: string[], earlier?: string): Wanted => ({
    table: TABLES.boot,
    key,
    entry: `(${key})`,
    // Without a server name, OPNsense writes the address into the name's place.
    fields: (uuidOf) => ({
      tag: tags(uuidOf, "nodes", ...more),
      interface: "",
      filename,
      servername: server,
      address: server,
    }),
    follows: (uuidOf) => (earlier ? [uuidOf(TABLES.boot, earlier)] : competing(TABLES.boot, () => true)),
  });
  const url = boot_url && checked("url", boot_url, "The boot URL");
  const tftp = tftp_server ? checked("address", tftp_server, "The TFTP server") : "";

  const hosts = reservations.map((reservation): Wanted => ({
    table: TABLES.host,
    key: reservation.name,
    fields: (uuidOf) => ({
      ip: reservation.ip,
      hwaddr: reservation.mac,
      set_tag: tags(uuidOf, "nodes"),
      lease_time: LEASE_SECONDS,
      ignore: "0",
    }),
    possibleConflicts: findReservationConflicts(reservation, view, TABLES.host, {
      ip: "ip",
      mac: "hwaddr",
      name: "host",
    }),
  }));
  const wanted = [
    ...(chainloads ? ["nodes", "ipxe", "efi"] : ["nodes"]).map(tag),
    ...hosts,
    ...(gateway ? [tell("gateway", 3, [gateway])] : []),
    ...(dns_servers?.length ? [tell("dns-servers", 6, dns_servers)] : []),
    ...(url && !chainloads ? [boot("boot-url", url, "", [])] : []),
    ...(url && chainloads
      ? [
          match("match-ipxe", 77, "iPXE", "ipxe"),
          match("match-efi", 93, "7", "efi"),
          match("match-efi-9", 93, "9", "efi"),
          boot("boot-bios", TFTP_FILES.bios, tftp, []),
          boot("boot-efi", TFTP_FILES.uefi, tftp, ["efi"], "boot-bios"),
          boot("boot-url", url, "", ["ipxe"], "boot-efi"),
        ]
      : []),
    ...staticRange(subnet, view),
  ];
  const hasRange = view.rows(TABLES.range).some((row) => contains(subnet.cidr, row.start_addr ?? ""));
  const warning = `Dnsmasq has no range in ${subnet.cidr}, and gets one for these reservations alone. If another DHCP server answers there, the two will compete. ${WITHOUT_API}`;
  return { wanted, warnings: hasRange ? [] : [warning], refusal: subnetRefusal(subnet, reservations) };
}

/** Dnsmasq offers nothing on a network without a range. A static one serves reservations only. */
function staticRange({ cidr, interface: onInterface }: Subnet, view: View): Wanted[] {
  const own = uuidFor(view.owner, TABLES.range, "range");
  const isServed = view
    .others(TABLES.range)
    .some((row) => row.uuid !== own && !markOn(TABLES.range, row) && contains(cidr, row.start_addr ?? ""));
  const fields = {
    interface: onInterface,
    start_addr: toAddress(toRange(checked("cidr", cidr, "The subnet")).first),
    end_addr: "",
    mode: "static",
  };
  return isServed ? [] : [{ table: TABLES.range, key: "range", entry: "(range)", fields: () => fields }];
}
