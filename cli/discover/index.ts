/** `okd-site init --discover` fills in the answers from Proxmox and OPNsense. It only reads. */
import { SiteError } from "../../model/errors";
import { isIpv4, toRange } from "../../model/ipv4";
import { ETHERNET_MTU } from "../../model/node-network";
import * as field from "../../model/site/fields";
import { FILL_IN } from "../../model/site/prepare";
import type { Answers } from "../../model/site/starter";
import { resolveEndpoint } from "../../net/credentials";
import { renderAccountSteps } from "../accounts";
import type { Ask } from "../dialogue";
import { askEndpoint } from "../interview";
import { UsageError } from "../output";
import { type FoundFirewall, discoverFirewall } from "./firewall";
import type { Notes } from "./notes";
import { type FoundProxmox, UNKNOWN_PROXMOX, discoverProxmox } from "./proxmox";

export interface DiscoverOptions {
  readonly interface?: string;
  readonly trust: readonly string[];
}

export interface Discovery {
  readonly answers: Answers;
  readonly found: readonly string[];
  readonly toDo: readonly string[];
  /** Proxmox's authority, in PEM form, is to be saved for `proxmox.caFile`. */
  readonly authority?: string;
}

const SYSTEMS = {
  proxmox: { title: "Proxmox", endpoint: "PROXMOX_VE_ENDPOINT", credential: "PROXMOX_VE_API_TOKEN" },
  opnsense: { title: "OPNsense", endpoint: "OPNSENSE_URI", credential: "OPNSENSE_API_KEY" },
} as const;

/** A system without credentials is left out, since some sites have no OPNsense and some have no VM. */
async function findEndpoint(system: keyof typeof SYSTEMS, { ask, toDo }: Notes): Promise<URL | undefined> {
  const { title, endpoint, credential } = SYSTEMS[system];
  if (!process.env[credential]?.trim()) {
    toDo.push(`${title} was not read, because ${credential} is not set.`);
    return undefined;
  }
  const given = process.env[endpoint]?.trim() || !ask ? undefined : await askEndpoint(system, ask);
  return resolveEndpoint(given, endpoint, `${system}.endpoint`);
}

function parseFingerprint(text: string): string {
  const { data } = field.hexDigest(64).safeParse(text);
  if (!data) throw new UsageError("--trust takes a SHA-256 fingerprint: 64 hex digits, with or without colons.");
  return data;
}

/** A frame must fit both the bridge and the firewall's interface. */
function findMtu({ network }: FoundFirewall, { mtu = ETHERNET_MTU }: FoundProxmox): number | undefined {
  const lowest = Math.min(mtu, network?.mtu ?? mtu);
  return lowest === ETHERNET_MTU && mtu === ETHERNET_MTU ? undefined : lowest;
}

export async function discover(known: Answers, options: DiscoverOptions, ask?: Ask): Promise<Discovery> {
  const notes: Notes = { trusted: options.trust.map(parseFingerprint), ask, found: [], toDo: [] };
  const [proxmoxUrl, opnsenseUrl] = [await findEndpoint("proxmox", notes), await findEndpoint("opnsense", notes)];
  if (!proxmoxUrl && !opnsenseUrl)
    throw new SiteError(
      "Nothing was written, because there are no credentials with which to read Proxmox or OPNsense.",
      `Make the two API accounts, and run this again.\n\n${renderAccountSteps()}`,
    );
  const firewall: FoundFirewall = opnsenseUrl
    ? await discoverFirewall(opnsenseUrl, { interface: options.interface, cidr: known.cidr }, notes)
    : { keys: { interface: FILL_IN }, taken: [] };
  const { network } = firewall;
  const cidr = network?.cidr ?? known.cidr;
  const proxmox: FoundProxmox = proxmoxUrl
    ? await discoverProxmox(proxmoxUrl, { cidr, vlan: network?.vlan }, notes)
    : { keys: UNKNOWN_PROXMOX };
  const mtu = findMtu(firewall, proxmox);
  const answers: Answers = {
    ...known,
    cidr,
    gateway: known.gateway ?? network?.gateway,
    proxmoxEndpoint: proxmoxUrl?.origin,
    opnsenseEndpoint: opnsenseUrl?.origin,
    network: { ...(mtu && { mtu }), ...known.network },
    proxmox: proxmox.keys,
    opnsense: firewall.keys,
    rooms: proxmox.hosts,
    taken: [...firewall.taken, ...(proxmox.addresses ?? []).filter(isIpv4).map(toRange)],
    more: { dhcp: network ? (network.dhcp ?? "none") : FILL_IN, ...known.more },
  };
  return { answers, found: notes.found, toDo: notes.toDo, authority: proxmox.authority };
}
