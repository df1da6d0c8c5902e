/** This module compares the objects that a deploy would want with the firewall, using the same code as a plan. */
import { type Survey, needed } from "../../../../checks/survey";
import { deriveDhcpNetwork, deriveReservation, listDnsEntries, listPools } from "../../../../model/services";
import type { Design, Conflict, View } from "../../design";
import { designZone } from "../../dns";
import { designDnsmasq } from "../../dnsmasq";
import { designHaproxy } from "../../haproxy";
import { designVip } from "../../interfaces";
import { designKea } from "../../kea";
import { reconcile } from "../../reconcile";
import { haproxyPrefix, listVips, ownerMark } from "../../site";
import { TABLES, type Table } from "../../tables";
import { loadView } from "../client/view";
import { firewall, opnsenseSettings } from "./questions";

export interface Compared {
  readonly conflicts: readonly Conflict[];
  readonly refusal?: Design["refusal"];
}

async function compare(
  survey: Survey,
  part: string,
  tables: readonly Table[],
  designOn: (view: View) => Design,
): Promise<Compared> {
  const owner = ownerMark(survey.topology.domain, part);
  const viewFor = await loadView(await survey.ask(firewall), tables);
  const design = designOn(viewFor(owner));
  const { conflicts } = reconcile(tables, viewFor(""), { owner, design }, undefined, opnsenseSettings(survey).adopt);
  return {
    conflicts: [...new Map(conflicts.map((other) => [other.row.uuid, other])).values()],
    refusal: design.refusal,
  };
}

export async function zone(survey: Survey): Promise<Compared> {
  const { topology } = survey;
  const entries = listDnsEntries({ ...topology, nodes: await needed(survey, topology.nodes) });
  const records = Object.fromEntries(entries.map(({ name, ip, ptr }) => [name, { ip, ptr, ttl: null, present: true }]));
  return compare(survey, "dns", [TABLES.override, TABLES.alias], (view) =>
    designZone({ domain: topology.domain, records }, view),
  );
}

export async function subnet(survey: Survey): Promise<Compared> {
  const { site, nodes } = survey.topology;
  const { cidr, gateway, dnsServers, bootUrl, tftpServer } = deriveDhcpNetwork(survey.topology);
  const reservations = (await needed(survey, nodes)).map((node) => {
    const { ip, mac, chainload = null } = deriveReservation(survey.topology, node);
    return [node.name, { ip, mac, chainload, present: true }] as const;
  });
  const wanted = {
    server: site.dhcp,
    interface: opnsenseSettings(survey).interface,
    cidr,
    gateway,
    dns_servers: [...dnsServers],
    boot_url: bootUrl,
    tftp_server: tftpServer ?? null,
    reservations: Object.fromEntries(reservations),
  };
  return site.dhcp === "kea"
    ? compare(survey, "dhcp", [TABLES.keaSubnet, TABLES.keaReservation], (view) => designKea(wanted, view))
    : compare(survey, "dhcp", [TABLES.host], (view) => designDnsmasq(wanted, view));
}

export function vip(survey: Survey, ip: string): Promise<Compared> {
  const part = listVips(survey.topology).find((each) => each.ip === ip)?.part ?? "";
  return compare(survey, part, [TABLES.vip], (view) =>
    designVip({ interface: opnsenseSettings(survey).interface, ip }, view),
  );
}

/** The pools are compared without their members, which never conflict with anything. */
export function balancer(survey: Survey): Promise<Compared> {
  const pools = listPools(survey.topology);
  const backends = pools.map(({ name, balance, idleTimeout, check }) => {
    return [name, { balance, idle_timeout: idleTimeout, check: { port: null, ...check }, servers: {} }] as const;
  });
  const frontends = pools.map(({ name, vip: ip, port, idleTimeout }) => {
    return [name, { ip, port, backend: name, idle_timeout: idleTimeout, allow_from: null }] as const;
  });
  const wanted = {
    name_prefix: haproxyPrefix(survey.topology.domain),
    backends: Object.fromEntries(backends),
    frontends: Object.fromEntries(frontends),
  };
  return compare(survey, "haproxy", [TABLES.backend, TABLES.frontend], (view) => designHaproxy(wanted, view));
}
