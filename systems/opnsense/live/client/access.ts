import { TABLES } from "../../tables";
import type { OpnsenseClient } from "./client";
import { interfacesOf, requireSupportedRelease, statusOf } from "./system";
import { rowsOf } from "./tables";

/** Reads that a plan makes anyway, one for each privilege that a service needs. */
const PROBES: Readonly<Record<string, (client: OpnsenseClient) => Promise<unknown>>> = {
  unbound: (client) => statusOf(client, "unbound"),
  dnsmasq: (client) => statusOf(client, "dnsmasq"),
  kea: (client) => statusOf(client, "kea"),
  haproxy: (client) => statusOf(client, "haproxy").then(() => interfacesOf(client)),
  vip: (client) => rowsOf(client, TABLES.vip).then(() => interfacesOf(client)),
  filter: (client) => rowsOf(client, TABLES.rule),
};

/** Throws when the firewall is out of reach or too old, or lacks a plugin or privilege that the services need. */
export async function requireAccess(client: OpnsenseClient, services: readonly string[]): Promise<void> {
  await requireSupportedRelease(client);
  await Promise.all(services.flatMap((service) => PROBES[service]?.(client) ?? []));
}
