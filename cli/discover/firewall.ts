/** Finds the machine network, its DHCP server and a CARP peer on OPNsense. */
import { listed } from "../../checks/words";
import { SiteError } from "../../model/errors";
import { type Span, contains } from "../../model/ipv4";
import type { Json } from "../../model/json";
import { FILL_IN } from "../../model/site/prepare";
import { resolveEndpoint } from "../../net/credentials";
import { OpnsenseClient } from "../../systems/opnsense/live/client/client";
import { type FirewallNetwork, readFirewall } from "../../systems/opnsense/live/client/inventory";
import { readSyncSettings } from "../../systems/opnsense/live/client/pair";
import { readRelease, requireSupportedRelease } from "../../systems/opnsense/live/client/system";
import { withoutPrefix } from "../../systems/opnsense/pair";
import { CALL_MS, type Notes, choose } from "./notes";
import { describeUnconfirmed, examineCertificate } from "./trust";

export interface FoundFirewall {
  /** These are the keys under `opnsense`. */
  readonly keys: Json;
  readonly network?: FirewallNetwork & { readonly gateway: string };
  readonly taken: readonly Span[];
}

export interface Wanted {
  readonly interface?: string;
  readonly cidr?: string;
}

const SHOWN_AT = "the web GUI's certificate, which your browser shows, or System: Trust: Certificates";

async function connect(endpoint: URL, isPeer: boolean, notes: Notes): Promise<{ client?: OpnsenseClient; keys: Json }> {
  const server = { title: isPeer ? "OPNsense's peer" : "OPNsense", endpoint, shownAt: SHOWN_AT };
  const { kind, fingerprint } = await examineCertificate(server, notes);
  const keys = { endpoint: endpoint.origin, ...(fingerprint && { fingerprint }) };
  if (kind !== "unconfirmed")
    return { keys, client: new OpnsenseClient({ ...keys, isPeer, impatientMs: CALL_MS }, process.cwd()) };
  notes.toDo.push(describeUnconfirmed(server, fingerprint));
  return { keys: { ...keys, fingerprint: FILL_IN } };
}

const describe = ({ identifier, description, cidr, dhcp }: FirewallNetwork): string =>
  `${identifier} (${description}, ${cidr}, ${dhcp ? `DHCP by ${dhcp}` : "no DHCP"})`;

async function chooseNetwork(
  all: readonly FirewallNetwork[],
  wanted: Wanted,
  notes: Notes,
): Promise<FirewallNetwork | undefined> {
  const named = wanted.interface?.toLowerCase();
  const fitting = all.filter(({ identifier, description, cidr }) =>
    named ? [identifier, description.toLowerCase()].includes(named) : cidr === (wanted.cidr ?? cidr),
  );
  if (fitting.length === 0)
    throw new SiteError(
      `OPNsense has no inner interface ${named ?? `on ${wanted.cidr ?? "an IPv4 network"}`}.`,
      `Its inner interfaces are: ${listed(all.map(describe), 12) || "none"}.`,
    );
  // Machines boot from a network that hands out addresses, unless there is none.
  const served = fitting.filter(({ dhcp }) => dhcp);
  const choices = new Map((served.length > 0 ? served : fitting).map((each) => [each.identifier, each]));
  return choose("the nodes' interface (--interface)", choices, notes, (_, each) => describe(each));
}

/** The sync may use a link of its own, which this machine cannot reach. The peer's endpoint is then left open. */
async function findPeer(primary: OpnsenseClient, notes: Notes): Promise<Pick<FoundFirewall, "keys" | "taken">> {
  try {
    const { target } = await readSyncSettings(primary);
    if (!target)
      throw new SiteError(
        `OPNsense at ${primary.endpoint.origin} has a CARP address, and synchronizes to no other firewall.`,
        "Point OPNSENSE_URI at the pair's primary, by that firewall's own address.",
      );
    const guess = Object.assign(new URL(primary.endpoint), { hostname: target }).origin;
    const endpoint = resolveEndpoint(
      process.env.OPNSENSE_PEER_URI ? undefined : guess,
      "OPNSENSE_PEER_URI",
      "opnsense.peer.endpoint",
    );
    const { client, keys } = await connect(endpoint, true, notes);
    const taken = client ? (await readFirewall(client)).taken : [];
    notes.found.push(`A CARP peer at ${endpoint.origin}.`);
    return { keys, taken };
  } catch (error) {
    if (!(error instanceof SiteError)) throw error;
    notes.toDo.push(`The peer was not read. ${error.summary} ${error.remedy}`);
    return { keys: { endpoint: FILL_IN }, taken: [] };
  }
}

export async function discoverFirewall(endpoint: URL, wanted: Wanted, notes: Notes): Promise<FoundFirewall> {
  const { client, keys } = await connect(endpoint, false, notes);
  const blank = { ...keys, interface: FILL_IN };
  if (!client) return { keys: blank, taken: [] };
  await requireSupportedRelease(client);
  const { networks, taken, denied } = await readFirewall(client);
  notes.found.push(`OPNsense ${await readRelease(client)}.`);
  for (const remedy of denied) notes.toDo.push(`The API user cannot see every address that is in use. ${remedy}`);
  const network = await chooseNetwork(networks, wanted, notes);
  if (!network) return { keys: blank, taken };

  notes.found.push(`The interface ${describe(network)}.`);
  if (!network.dhcp)
    notes.toDo.push(
      `Neither Dnsmasq nor Kea serves ${network.identifier}, so the nodes get static addresses. If another DHCP server does, see that the addresses lie outside its range.`,
    );
  const own = { ...keys, interface: network.identifier };
  const shared = network.carp.find(({ address }) => contains(network.cidr, withoutPrefix(address)));
  if (!shared) return { keys: own, network: { ...network, gateway: network.address }, taken };
  const peer = await findPeer(client, notes);
  return {
    keys: { ...own, vhid: Number(shared.vhid), peer: peer.keys },
    network: { ...network, gateway: withoutPrefix(shared.address) },
    taken: [...taken, ...peer.taken],
  };
}
