import { checked } from "../../model/formats";
import { toNetwork } from "../../model/ipv4";
import { TFTP_FILES } from "../boot-host/layout";
import type { Design, View, Wanted } from "./design";
import { type Subnet, findReservationConflicts, listReservations, subnetRefusal } from "./dhcp";
import { markOn } from "./ownership";
import { type Row, TABLES } from "./tables";

const IPXE_IN_HEX = Buffer.from("iPXE").toString("hex");

/** Every setting belongs to a reservation, so other clients see no change. */
export function designKea(subnet: Subnet, view: View): Design {
  const reservations = listReservations(subnet);
  const cidr = checked("cidr", subnet.cidr, "The subnet");
  const url = subnet.boot_url ? checked("url", subnet.boot_url, "The boot URL") : "";
  const theirs = view
    .rows(TABLES.keaSubnet)
    .find((row) => toNetwork(row.subnet ?? "") === cidr && !markOn(TABLES.keaSubnet, row));
  const chainloader = reservations.find(({ chainload }) => chainload);

  // iPXE and the installed system send different client ids, and must get the same lease.
  const ownSubnet: Wanted = {
    table: TABLES.keaSubnet,
    key: cidr,
    entry: "(subnet)",
    shared: true,
    fields: () => ({ subnet: cidr, "match-client-id": "0" }),
  };
  const ipxeOption: Wanted = {
    table: TABLES.keaOption,
    key: "boot-url",
    entry: "(boot-url)",
    fields: () => ({
      code: "67",
      encoding: "string",
      data: url,
      match_code: "77",
      match_encoding: "hex",
      match_data: IPXE_IN_HEX,
    }),
  };
  const hosts = reservations.map((reservation): Wanted => ({
    table: TABLES.keaReservation,
    key: reservation.name,
    fields: (uuidOf) => ({
      subnet: theirs?.uuid ?? uuidOf(TABLES.keaSubnet, cidr),
      ip_address: reservation.ip,
      hw_address: reservation.mac,
      "option_data.routers": subnet.gateway ?? "",
      "option_data.domain_name_servers": subnet.dns_servers?.join(",") ?? "",
      "option_data.boot_file_name": reservation.chainload ? TFTP_FILES[reservation.chainload] : url,
      next_server: (reservation.chainload && subnet.tftp_server) ?? "",
      option: reservation.chainload ? uuidOf(TABLES.keaOption, ipxeOption.key) : "",
    }),
    possibleConflicts: findReservationConflicts(reservation, view, TABLES.keaReservation, {
      ip: "ip_address",
      mac: "hw_address",
      name: "hostname",
    }),
  }));

  const isNeeded = (row: Row): boolean =>
    Boolean(row.pools) || view.others(TABLES.keaReservation).some((other) => other.subnet === row.uuid);
  const tooOld = chainloader && !view.knows(TABLES.keaReservation, "next_server");
  return {
    wanted: [...(theirs ? [] : [ownSubnet]), ...(chainloader ? [ipxeOption] : []), ...hosts],
    keeps: (table, row) => table === TABLES.keaSubnet && isNeeded(row),
    warnings:
      theirs?.["match-client-id"] === "1" && url
        ? [
            `Kea's subnet ${cidr} matches clients by client id, and iPXE and the installed system send different ones. If a node gets no address after its install, untick "Match client-id" on that subnet.`,
          ]
        : [],
    refusal: tooOld
      ? {
          summary: `Kea on this OPNsense cannot chain-load iPXE, which ${chainloader.name} needs: a reservation has no next server before 26.1.9.`,
          remedy: "Upgrade OPNsense to 26.1.9 or later, or use dhcp: dnsmasq, dhcp: none, or VMs with firmware: bios.",
        }
      : subnetRefusal(subnet, reservations),
  };
}
