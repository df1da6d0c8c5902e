/** This module designs what is attached to the firewall's interfaces: virtual IPs and pass rules. */
import type { State } from "../../model/attributes";
import { checked } from "../../model/formats";
import type { firewallRules } from "./attributes";
import type { Design, View, Wanted } from "./design";
import { type Row, TABLES } from "./tables";
import { describeWrongPrefix, findPrefix } from "./vip-prefix";

export interface Alias {
  readonly interface: string;
  readonly ip: string;
  readonly vhid?: number | null;
}

export function designVip({ interface: onInterface, ip, vhid }: Alias, view: View, former?: Alias): Design {
  const table = TABLES.vip;
  const possibleConflicts = view
    .others(table)
    .filter((row) => row.subnet === ip)
    .map((row) => ({
      table,
      row,
      conflict: `${row.network} exists on ${row.interface}`,
      matches: row.interface === onInterface && row.mode === "ipalias",
    }));
  const subnet = checked("address", ip, "The virtual IP");
  const isInPlace = (row: Row): boolean => row.subnet === ip && row.interface === onInterface;
  // An address outside the interface's networks has no mask to copy, as when the interface is waiting for a lease.
  const prefix = String(
    findPrefix(ip, view.addresses(onInterface), view.rows(table)) ??
      view.rows(table).find(isInPlace)?.subnet_bits ??
      32,
  );
  // nobind keeps the web GUI off the address, where the GUI listens on chosen interfaces.
  const fields = {
    interface: onInterface,
    mode: "ipalias",
    subnet,
    network: `${subnet}/${prefix}`,
    nobind: "1",
    // A group that someone has set by hand on an alias without one stays.
    ...(vhid ? { vhid: checked("vhid", vhid, "The VHID"), nosync: "0" } : former?.vhid ? { vhid: "" } : {}),
  };
  const explain = (row: Row, field: string): string | undefined =>
    field === "network" && isInPlace(row) ? describeWrongPrefix(row.subnet_bits ?? "", prefix, onInterface) : undefined;
  return { wanted: [{ table, key: "address", entry: ip, fields: () => fields, possibleConflicts, explain }] };
}

export function designRules(
  { rules, peer }: Pick<State<typeof firewallRules.attributes>, "rules" | "peer">,
  view: View,
): Design {
  const table = TABLES.rule;
  const wanted = Object.entries(rules).map(([key, rule]): Wanted => {
    const fields = {
      enabled: "1",
      action: "pass",
      quick: "1",
      direction: "in",
      ipprotocol: "inet",
      interface: rule.interface,
      interfacenot: "0",
      protocol: rule.protocol,
      source_net: checked("source", rule.source, `The source of ${key}`),
      source_not: "0",
      source_port: "",
      destination_net: checked("source", rule.destination, `The destination of ${key}`),
      destination_not: "0",
      destination_port: checked("port", rule.port, `The port of ${key}`),
    };
    const twins = view
      .others(table)
      .filter((row) => Object.entries(fields).every(([field, value]) => row[field] === value));
    return {
      table,
      key: checked("owner", key, "A rule's name"),
      fields: () => (peer ? { ...fields, nosync: "0" } : fields),
      possibleConflicts: twins.map((row) => ({ table, row, matches: true })),
    };
  });
  return { wanted };
}
