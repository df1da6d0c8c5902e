import { TABLES } from "../../tables";
import type { OpnsenseClient } from "./client";
import { readInterfaces, requireSupportedRelease, readServiceStatus } from "./system";
import { readRows } from "./tables";

/** Each probe tests the privileges that a service needs, with reads that a plan makes anyway. */
const PROBES: Readonly<Record<string, (client: OpnsenseClient) => Promise<unknown>>> = {
  unbound: (client) => readServiceStatus(client, "unbound"),
  dnsmasq: (client) => readServiceStatus(client, "dnsmasq"),
  kea: (client) => readServiceStatus(client, "kea"),
  haproxy: (client) => readServiceStatus(client, "haproxy").then(() => readInterfaces(client)),
  vip: (client) => readRows(client, TABLES.vip).then(() => readInterfaces(client)),
  filter: (client) => readRows(client, TABLES.rule),
};

/** Throws when the firewall is out of reach or too old, or lacks a plugin or privilege that the services need. */
export async function requireAccess(client: OpnsenseClient, services: readonly string[]): Promise<void> {
  await requireSupportedRelease(client);
  await Promise.all(services.flatMap((service) => PROBES[service]?.(client) ?? []));
}
