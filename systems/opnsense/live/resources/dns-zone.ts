import { listPresent } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { dnsZone } from "../../attributes";
import { designZone } from "../../dns";
import { TABLES } from "../../tables";
import { isServed, recordName, unappliedRecords } from "../../unbound";
import type { OpnsenseClient } from "../client/client";
import { readServiceStatus } from "../client/system";
import { SERVICE, notRunning, requireNoPendingStop, restart } from "./daemons";
import { ownedObjects } from "./owned-objects";

/** The set is empty only until Unbound has loaded its records, since they always include localhost. */
async function servedBy(client: OpnsenseClient): Promise<Set<string>> {
  const { data = [] } = await client.read<{ data?: { name: string; value: string }[] }>(
    "unbound/diagnostics/listlocaldata",
  );
  return new Set(data.map(({ name, value }) => `${name.toLowerCase()} ${value}`));
}

export const dnsZoneResource = ownedObjects(dnsZone, {
  service: () => "unbound",
  tables: () => [TABLES.override],
  consults: [TABLES.alias],
  design: designZone,
  async require(client) {
    if ((await readServiceStatus(client, "unbound")) !== "disabled") return;
    throw new SiteError(
      "Unbound is switched off on OPNsense.",
      "Enable it under Services: Unbound DNS: General, or set dns: external.",
    );
  },
  async unapplied(client, view) {
    await requireNoPendingStop(client, "unbound");
    const status = await readServiceStatus(client, "unbound");
    if (status === "disabled") return [];
    const { names, fatal } = unappliedRecords(view, await servedBy(client));
    if (!fatal) return status === "running" ? names.map((name) => `the host override ${name}`) : [];
    throw new SiteError(
      `Unbound would not start on what someone else has saved: ${fatal}. Nothing was changed.`,
      "Correct that under Services: Unbound DNS: Overrides, and deploy again.",
    );
  },
  async notLive(client, { domain, records }) {
    const stopped = await notRunning(client, "unbound");
    if (SERVICE in stopped) return stopped;
    const served = await servedBy(client);
    const missing = listPresent(records).filter(([key, { ip }]) => !isServed(served, recordName(key, domain), ip));
    return Object.fromEntries(missing.map(([key, { ip }]) => [key, `Unbound does not answer with ${ip}`]));
  },
  activation: (client) => ({
    activate: () => restart(client, "unbound", async () => (await servedBy(client)).size > 0),
  }),
});
