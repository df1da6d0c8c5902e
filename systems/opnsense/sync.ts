/** This module works out what OPNsense's configuration sync would do to the peer. The sync copies whole sections. */
import { isIpv4 } from "../../model/ipv4";
import { isJsonObject } from "../../model/json";
import { type Mark, parseMark } from "./ownership";
import { type PairFault, type Side, hasAddress } from "./pair";
import { type Fields, type Row, selected } from "./tables";

export interface SyncItem {
  /** The id is the item's key in the sync's settings. */
  readonly id: string;
  readonly label: string;
}

/** Each service needs this item ticked under System: High Availability: Settings. */
export const SYNC_ITEMS = {
  vip: { id: "virtualip", label: "Virtual IPs" },
  unbound: { id: "dnsresolver", label: "Unbound DNS" },
  dnsmasq: { id: "dnsforwarder", label: "Dnsmasq DNS/DHCP" },
  kea: { id: "kea", label: "Kea DHCP" },
  haproxy: { id: "haproxy", label: "HAProxy Load Balancer" },
  filter: { id: "rules", label: "Firewall Rules" },
} as const satisfies Record<string, SyncItem>;

export type SyncedService = keyof typeof SYNC_ITEMS;

export interface SyncSettings {
  /** The primary synchronizes to this host. It is empty on a firewall that synchronizes to none. */
  readonly target: string;
  /** These items are ticked. */
  readonly items: readonly SyncItem[];
  /** If this is true, the primary has just logged in at the target. */
  readonly isAnswered: boolean;
}

const PAGE = "System: High Availability: Settings";

export function* findSyncFaults(sync: SyncSettings, peer: Side, services: readonly string[]): Generator<PairFault> {
  const fault = (summary: string, remedy: string): PairFault => ({ path: "opnsense.peer", summary, remedy });
  if (!sync.target) {
    yield fault(
      "The firewall at opnsense.endpoint synchronizes its configuration to no other.",
      `Enter the peer under ${PAGE}. If this firewall is the backup, swap opnsense.endpoint and opnsense.peer.endpoint.`,
    );
    return;
  }
  if (isIpv4(sync.target) && !hasAddress(peer.interfaces, sync.target)) {
    yield fault(
      `The primary synchronizes to ${sync.target}, which is no address of the peer at ${peer.endpoint.host}.`,
      `Correct opnsense.peer.endpoint, or "Synchronize Config" under ${PAGE}.`,
    );
    return;
  }
  const lacking = Object.entries(SYNC_ITEMS)
    .filter(([service, { id }]) => services.includes(service) && !sync.items.some((item) => item.id === id))
    .map(([, { label }]) => `"${label}"`);
  if (lacking.length > 0)
    yield fault(`The configuration sync leaves out ${lacking.join(", ")}.`, `Add that to "Services" under ${PAGE}.`);
  if (!sync.isAnswered)
    yield fault(
      `The primary cannot log in at ${sync.target} to synchronize its configuration.`,
      `Check the user and the password under ${PAGE}, and that a rule on the peer lets the primary reach its web GUI.`,
    );
}

/** A section is what one item of the sync copies from one firewall. */
export interface Section {
  readonly settings: Fields;
  /** `list` is where the section keeps the object, such as hosts.host. */
  readonly objects: readonly { readonly list: string; readonly row: Row }[];
}

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** Splits the answer to a controller's `get`, which also holds the lists that this project never writes. */
export function parseSection(model: unknown): Section {
  const objects: Section["objects"][number][] = [];
  const isChoice = (value: object): boolean =>
    Object.values(value).every((option) => isJsonObject(option) && "selected" in option);
  function flatten(value: unknown, path: string): [string, string][] {
    if (typeof value !== "object" || value === null) return [[path, typeof value === "string" ? value : ""]];
    if (Object.keys(value).length === 0) return [];
    if (isChoice(value)) return [[path, selected(value).sort().join()]];
    return Object.entries(value).flatMap(([key, inner]) => {
      if (!UUID.test(key)) return flatten(inner, path ? `${path}.${key}` : key);
      objects.push({ list: path, row: { ...Object.fromEntries(flatten(inner, "")), uuid: key } });
      return [];
    });
  }
  return { settings: Object.fromEntries(flatten(model, "")), objects };
}

/** The sync takes only the virtual IPs of a CARP group, and raises their skew. */
export function toVipSection(vips: readonly Row[]): Section {
  const grouped = vips.filter(({ vhid }) => vhid);
  return { settings: {}, objects: grouped.map((row) => ({ list: "vip", row: { ...row, advskew: "", vhid_txt: "" } })) };
}

/** The entries name objects and fields, and never quote a field that may hold a secret. */
export interface SyncEffect {
  /** Only the peer has these, so the sync would delete them. */
  readonly deleted: string[];
  /** The sync would add these to the peer, or change them there. */
  readonly carried: string[];
}

const NAMING_FIELDS = ["name", "host", "tag", "subnet", "ip", "ip_address", "start_addr", "description", "descr"];

function nameObject({ list, row }: Section["objects"][number]): string {
  const fullName = [row.hostname, row.domain].filter(Boolean).join(".");
  const name = (row.hostname ? fullName : NAMING_FIELDS.map((field) => row[field]).find(Boolean)) ?? row.uuid;
  return `${list.split(".").at(-1)} "${name}"`;
}

export function listChangedFields(ours: Fields, theirs: Fields): string[] {
  return Object.keys(ours).filter((field) => field !== "uuid" && field in theirs && ours[field] !== theirs[field]);
}

/** A Dnsmasq tag has no description to carry a mark, so ours are known by their names. */
const OUR_TAG = /^okd[0-9a-f]{8}(nodes|ipxe|efi)$/;

/** Compares other people's objects and the settings. `isOurs` tells which marks the deploy answers for. */
export function compareSections(
  { label }: SyncItem,
  [primary, peer]: readonly [Section, Section],
  isOurs: (mark: Mark) => boolean,
): SyncEffect {
  const ours = new Set(
    [...primary.objects, ...peer.objects].flatMap(({ row }) => {
      const mark = parseMark(row.description ?? row.descr ?? "", row.uuid);
      return (mark ? isOurs(mark) : OUR_TAG.test(row.tag ?? "")) ? row.uuid : [];
    }),
  );
  // The sync neither takes nor replaces an object that is ticked "No XMLRPC Sync".
  const [sent = [], held = []] = [primary, peer].map(({ objects }) =>
    objects.filter(({ row }) => !ours.has(row.uuid) && row.nosync !== "1"),
  );
  type Entry = (typeof sent)[number];
  // Two firewalls that were set up alike have the same objects under different uuids.
  const findTwin = ({ list, row }: Entry, others: readonly Entry[]): Entry | undefined =>
    others.find((other) => other.row.uuid === row.uuid) ??
    others.find((other) => other.list === list && listChangedFields(row, other.row).length === 0);

  const changedObjects = sent.flatMap((entry) => {
    const twin = findTwin(entry, held);
    if (!twin) return [`${nameObject(entry)} is new`];
    const fields = listChangedFields(entry.row, twin.row);
    return fields.length > 0 ? [`${nameObject(entry)} differs in ${fields.join(", ")}`] : [];
  });
  const changedSettings = listChangedFields(primary.settings, peer.settings)
    .filter((field) => !field.startsWith("dhcp.") || primary.settings["dhcp.nosync"] !== "1")
    .map((field) => `the setting ${field} differs`);
  return {
    deleted: held.filter((entry) => !findTwin(entry, sent)).map((entry) => `${label}: ${nameObject(entry)}`),
    carried: [...changedObjects, ...changedSettings].map((text) => `${label}: ${text}`),
  };
}

function listSome(entries: readonly string[]): string {
  return `${entries.slice(0, 10).join("; ")}${entries.length > 10 ? `; and ${entries.length - 10} more` : ""}`;
}

export function describeDeleted(deleted: readonly string[]): PairFault {
  return {
    path: "opnsense.peer",
    summary: `The configuration sync would delete what only the peer has: ${listSome(deleted)}.`,
    remedy:
      'Enter on the primary what should stay, or tick "No XMLRPC Sync" on it where OPNsense offers that. Delete the rest on the peer.',
  };
}

export function describeCarried(carried: readonly string[]): PairFault {
  return {
    path: "opnsense.peer",
    summary: `The configuration sync also carries other people's settings to the peer, in place of the peer's own: ${listSome(carried)}.`,
    remedy: "Undo on the primary what should not reach the peer, and enter there what the peer should keep.",
  };
}

const PEER_ENTRY = "on the peer: ";

/** Names an entry of a resource's `drift` that concerns the peer. */
export const toPeerEntry = (entry: string): string => PEER_ENTRY + entry;
export const isPeerEntry = (entry: string): boolean => entry.startsWith(PEER_ENTRY);
