/** This module reads the two firewalls of a CARP pair, and starts the configuration sync between them. */
import { isJsonObject, valueAt } from "../../../../model/json";
import { AccessError } from "../../../../net/credentials";
import type { Mark } from "../../ownership";
import { type CarpRole, type Side, type Sides, findRole } from "../../pair";
import {
  SYNC_ITEMS,
  type Section,
  type SyncEffect,
  type SyncSettings,
  type SyncedService,
  compareSections,
  parseSection,
  toVipSection,
} from "../../sync";
import { TABLES, selected } from "../../tables";
import type { OpnsenseClient } from "./client";
import { readInterfaces } from "./system";
import { readRows } from "./tables";

export interface Pair {
  /** Changes are saved on the primary, which synchronizes them to the peer. */
  readonly primary: OpnsenseClient;
  readonly peer: OpnsenseClient;
  readonly vhid?: number;
  /** The services that must reach the peer, by the keys of `SYNC_ITEMS`. */
  readonly services: readonly string[];
}

/** A firewall that is starting answers with server errors for a while. */
export const isDown = (error: unknown): error is AccessError =>
  error instanceof AccessError && (error.kind === "unreachable" || error.kind === "failed");

export async function readSides({ primary, peer, vhid }: Pair): Promise<Sides> {
  const read = async (client: OpnsenseClient): Promise<Side> => ({
    endpoint: client.endpoint,
    interfaces: await readInterfaces(client),
  });
  const [ours, theirs] = await Promise.all([read(primary), read(peer)]);
  return { primary: ours, peer: theirs, vhid };
}

/** Asks anew each time, since a failover can come at any moment. */
export async function readRole(client: OpnsenseClient, vhid?: number): Promise<CarpRole | "down"> {
  client.forget();
  try {
    return findRole(await readInterfaces(client), vhid);
  } catch (error) {
    if (isDown(error)) return "down";
    throw error;
  }
}

/** The target is an address, a name or a URL. Only its host is kept, since a URL may hold a password. */
function parseTarget(given: unknown): string {
  const text = typeof given === "string" ? given.trim() : "";
  if (!text.startsWith("http")) return text;
  return URL.canParse(text) ? new URL(text).hostname : "an address that is not a URL";
}

/** The answer holds the peer's password in the clear, so it is neither cached nor passed on. */
export async function readSyncSettings(primary: OpnsenseClient): Promise<SyncSettings> {
  const settings = valueAt(await primary.call("core/hasync/get"), "hasync");
  const target = parseTarget(valueAt(settings, "synchronizetoip"));
  const choices = valueAt(settings, "syncitems");
  const items = selected(choices).map((id) => {
    const label = valueAt(choices, [id, "value"]);
    return { id, label: typeof label === "string" ? label : id };
  });
  const version = target ? await primary.call("core/hasync_status/version") : undefined;
  return { target, items, isAnswered: isJsonObject(valueAt(version, "response.firmware")) };
}

/**
 * Copies every ticked section to the peer, which then sets its CARP addresses and reloads its filter. OPNsense syncs
 * only on the way to starting a service there, and pf has no start command, so nothing else happens. The answer does
 * not say whether the sync worked.
 */
export async function synchronize({ primary, peer }: Pair): Promise<void> {
  await primary.write("core/hasync_status/start/pf").finally(() => peer.forget());
}

const MODELS: Readonly<Record<Exclude<SyncedService, "vip">, readonly [path: string, root: string]>> = {
  unbound: ["unbound/settings/get", "unbound"],
  dnsmasq: ["dnsmasq/settings/get", "dnsmasq"],
  kea: ["kea/dhcpv4/get", "dhcpv4"],
  haproxy: ["haproxy/settings/get", "haproxy"],
  filter: ["firewall/filter/get", "filter.rules"],
};

async function readSection(client: OpnsenseClient, service: SyncedService): Promise<Section> {
  if (service === "vip") return toVipSection(await readRows(client, TABLES.vip));
  const [path, root] = MODELS[service];
  return parseSection(valueAt(await client.read(path), root));
}

export interface SyncPreview extends SyncEffect {
  /** The sync also copies the items with these labels, which could not be compared. */
  readonly unchecked: string[];
}

export async function previewSync(
  { primary, peer }: Pair,
  { items }: SyncSettings,
  isOurs: (mark: Mark) => boolean,
): Promise<SyncPreview> {
  const services = Object.keys(SYNC_ITEMS) as SyncedService[];
  const previews = items.map(async (item): Promise<SyncPreview> => {
    const unchecked = { deleted: [], carried: [], unchecked: [item.label] };
    const service = services.find((each) => SYNC_ITEMS[each].id === item.id);
    if (!service) return unchecked;
    try {
      const sections = await Promise.all([readSection(primary, service), readSection(peer, service)]);
      return { ...compareSections(item, sections, isOurs), unchecked: [] };
    } catch (error) {
      if (error instanceof AccessError && (error.kind === "privilege" || error.kind === "missing")) return unchecked;
      throw error;
    }
  });
  const all = await Promise.all(previews);
  const gather = (key: keyof SyncPreview): string[] => all.flatMap((each) => each[key]);
  return { deleted: gather("deleted"), carried: gather("carried"), unchecked: gather("unchecked") };
}
