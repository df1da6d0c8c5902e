/** The designs for Dnsmasq and for Kea share this code. */
import { type State, listPresent } from "../../model/attributes";
import { checked } from "../../model/formats";
import type { dhcpSubnet, ownedAttributes } from "./attributes";
import { type Design, type Conflict, type View, findRepeat } from "./design";
import { type Table, splitList } from "./tables";

export type Subnet = Omit<State<typeof dhcpSubnet.attributes>, keyof typeof ownedAttributes>;

export interface Reservation {
  readonly name: string;
  readonly ip: string;
  readonly mac: string;
  readonly chainload: "bios" | "uefi" | null;
}

export function listReservations({ reservations }: Subnet): Reservation[] {
  return listPresent(reservations).map(([name, { ip, mac, chainload }]) => ({
    name: checked("name", name, "A reservation's name"),
    ip: checked("address", ip, `The address of ${name}`),
    mac: checked("mac", mac, `The MAC of ${name}`).toLowerCase(),
    chainload: chainload === null ? null : chainload === "bios" ? "bios" : "uefi",
  }));
}

/** A reservation left from a manual install has the node's name and address but the old VM's MAC, so it matches too. */
export function findReservationConflicts(
  { name, ip, mac }: Reservation,
  view: View,
  table: Table,
  fields: { ip: string; mac: string; name: string },
): Conflict[] {
  return view.others(table).flatMap((row) => {
    const macs = splitList(row[fields.mac]).map((each) => each.toLowerCase().replaceAll("-", ":"));
    const [sameIp, sameMac] = [splitList(row[fields.ip]).includes(ip), macs.includes(mac)];
    if (!sameMac && !(sameIp && (macs.length > 0 || row.client_id))) return [];
    const conflict = `${row[fields.name] || "without a name"} reserves ${row[fields.ip] || "no address"} for ${macs.join(", ") || row.client_id}, against ${name}`;
    // Taking over a host with further addresses or MACs would drop them.
    const isPlain = row[fields.ip] === ip && macs.length <= 1;
    return [{ table, row, conflict, matches: isPlain && (sameMac || row[fields.name]?.split(".")[0] === name) }];
  });
}

export function subnetRefusal(
  { boot_url, tftp_server }: Subnet,
  reservations: readonly Reservation[],
): Design["refusal"] {
  for (const field of ["ip", "mac"] as const) {
    const pair = findRepeat(reservations, (reservation) => reservation[field]);
    if (pair)
      return {
        summary: `${pair[0].name} and ${pair[1].name} both reserve ${pair[0][field]}.`,
        remedy: "Give each reservation its own address and MAC.",
      };
  }
  const machine = reservations.find(({ chainload }) => chainload);
  if (!machine || (boot_url && tftp_server)) return undefined;
  return {
    summary: `${machine.name} is to chain-load iPXE, but its subnet has no ${boot_url ? "tftpServer" : "bootUrl"}.`,
    remedy: "Give the DhcpSubnet both.",
  };
}

export const WITHOUT_API =
  "ISC DHCP and servers on other machines have no API: use dhcp: external and enter what `okd-site render` writes, or dhcp: none for static addresses.";
