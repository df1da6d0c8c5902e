/** The checks ask OPNsense these questions. Its client caches the answers to reads. */
import { NotYet } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { findOpnsenseServices } from "../../../../model/backends";
import type { Site } from "../../../../model/site/schema";
import type { Topology } from "../../../../model/topology";
import { isDenied } from "../../../../net/credentials";
import type { Interface } from "../../pair";
import { haproxyPrefix, listServices } from "../../site";
import type { Row, Table } from "../../tables";
import { OpnsenseClient } from "../client/client";
import { readMembers } from "../client/members";
import { readRole } from "../client/pair";
import { type Daemon, readInterfaces, readRelease } from "../client/system";
import { readRows } from "../client/tables";

export const balances = ({ site }: Topology): boolean => findOpnsenseServices(site).loadBalancer;
export const resolves = ({ site }: Topology): boolean => findOpnsenseServices(site).dns;
export const leases = ({ site }: Topology): boolean => findOpnsenseServices(site).dhcp !== undefined;

export const siteDhcpServer = ({ site }: Topology): "dnsmasq" | "kea" => findOpnsenseServices(site).dhcp ?? "dnsmasq";

export function listDaemons(topology: Topology): Daemon[] {
  return listServices(topology).filter((service) => service !== "vip" && service !== "filter");
}

export function opnsenseSettings({ topology: { site } }: Survey): NonNullable<Site["opnsense"]> {
  if (!site.opnsense || !findOpnsenseServices(site).any) throw new NotYet();
  return site.opnsense;
}

/** Every other call waits for this one, so that a wrong key is tried once. */
export async function firewall(survey: Survey): Promise<OpnsenseClient> {
  const client = new OpnsenseClient(
    { ...opnsenseSettings(survey), impatientMs: survey.callMs },
    survey.props.projectDir,
  );
  await readRelease(client).catch((error: unknown) => {
    if (!isDenied(error)) throw error;
  });
  return client;
}

export function peerFirewall(survey: Survey): OpnsenseClient {
  const { peer } = opnsenseSettings(survey);
  if (!peer) throw new NotYet();
  return new OpnsenseClient({ ...peer, isPeer: true, impatientMs: survey.callMs }, survey.props.projectDir);
}

/** Returns the firewall that carries the traffic, which after a failover is the peer. */
async function servingFirewall(survey: Survey): Promise<OpnsenseClient> {
  const { peer, vhid } = opnsenseSettings(survey);
  const role = peer && (await readRole(survey.ask(peerFirewall), vhid).catch(() => undefined));
  return survey.ask<OpnsenseClient | Promise<OpnsenseClient>>(role === "master" ? peerFirewall : firewall);
}

export async function interfaces(survey: Survey): Promise<Interface[]> {
  return readInterfaces(await survey.ask(firewall));
}

/** Returns no rows when the API user may not list the table, as on a site that writes nothing to it. */
export async function rowsIfPermitted(survey: Survey, table: Table): Promise<Row[]> {
  return readRows(await survey.ask(firewall), table).catch((error: unknown) => {
    if (!isDenied(error)) throw error;
    return [];
  });
}

/** Maps each neighbour's address to the MAC that the firewall last saw there. */
export async function neighbours(survey: Survey): Promise<Map<string, string>> {
  type Entry = { ip: string; mac: string; permanent?: boolean; expired?: boolean };
  const table = await (await survey.ask(firewall)).read<Entry[]>("diagnostics/interface/get_arp");
  const current = table.filter(({ mac, permanent, expired }) => !permanent && !expired && /^(\w\w:){5}\w\w$/.test(mac));
  return new Map(current.map(({ ip, mac }) => [ip, mac.toLowerCase()]));
}

/** Maps each member's IP:PORT to whether HAProxy reports it as up. */
export async function memberHealth(survey: Survey): Promise<Map<string, boolean>> {
  if (!balances(survey.topology)) throw new NotYet();
  const members = await readMembers(await survey.ask(servingFirewall), haproxyPrefix(survey.topology.domain));
  return new Map(members.map(({ address, status }) => [address, status.startsWith("UP")]));
}
