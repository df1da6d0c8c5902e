/** This module says which services on OPNsense a plan restarts, and who notices. */
import { isJsonObject } from "../model/json";
import { changedKeys } from "../model/review/values";
import { dhcpSubnet, dnsZone, firewallRules, haproxy, virtualIp } from "../systems/opnsense/attributes";
import { isPeerEntry } from "../systems/opnsense/sync";
import { isWrongPrefix } from "../systems/opnsense/vip-prefix";
import type { ResourceChange } from "./plan";

const INTERRUPTS = {
  Unbound: "DNS pauses briefly for everyone who resolves through the firewall, the LAN included.",
  Dnsmasq: "DHCP, and any DNS that Dnsmasq serves, pauses briefly, and the filter reloads. Leases stay valid.",
  Kea: "DHCP pauses briefly. Leases stay valid.",
  HAProxy: "Open API and ingress connections drop, like all others through it, unless it is set to stop gracefully.",
  "Virtual IP":
    "The address is put back with the network's prefix length in one step, so API and ingress traffic may stall for a moment. DHCP clients get the right broadcast address when they renew their leases.",
  "Packet filter": "Its rules are reloaded. Open connections stay.",
} as const;

type Service = keyof typeof INTERRUPTS;

export interface Restart {
  readonly service: Service;
  readonly interrupts: string;
}

const SERVICES = new Map<string, Service>([
  [dnsZone.type, "Unbound"],
  [haproxy.type, "HAProxy"],
  [firewallRules.type, "Packet filter"],
]);

/** These attributes only steer the provider, so their change restarts nothing. */
const INERT = ["adopt", "opnsense", "construct", "state_id", "lasting", "switched_on"];

function hasWrongPrefix(drift: unknown): boolean {
  return isJsonObject(drift) && Object.values(drift).some((text) => typeof text === "string" && isWrongPrefix(text));
}

function hasRules(values: ResourceChange["after"]): boolean {
  return [values?.rules, values?.kept].some((rules) => Object.keys(rules ?? {}).length > 0);
}

/** A new peer, or drift there, restarts nothing on the primary. */
function concernsPeerAlone({ action, before, after }: ResourceChange): boolean {
  const isPeers = (key: string): boolean =>
    key === "peer" || (key === "drift" && Object.keys(before?.drift ?? {}).every(isPeerEntry));
  return action === "change" && changedKeys(before, after).every((key) => INERT.includes(key) || isPeers(key));
}

function listServices({ type, action, before, after }: ResourceChange): (Service | undefined)[] {
  if (action === "keep" || action === "forget") return [];
  if (action === "change" && changedKeys(before, after).every((key) => INERT.includes(key))) return [];
  if (type === firewallRules.type && ![before, after].some(hasRules)) return [];
  if (type === virtualIp.type) return action === "change" && hasWrongPrefix(before?.drift) ? ["Virtual IP"] : [];
  if (type !== dhcpSubnet.type) return [SERVICES.get(type)];
  return [before, after].map((side) => side && (side.server === "kea" ? "Kea" : "Dnsmasq"));
}

export function listRestarts(resources: readonly ResourceChange[]): Restart[] {
  const onPrimary = new Set(resources.filter((each) => !concernsPeerAlone(each)).flatMap(listServices));
  const onPeer = new Set(resources.filter(({ before, after }) => (after ?? before)?.peer).flatMap(listServices));
  const describe = (service: Service): string => {
    if (!onPrimary.has(service)) return "Only on the peer, which carries no traffic as the backup.";
    return onPeer.has(service) ? `${INTERRUPTS[service]} The peer follows.` : INTERRUPTS[service];
  };
  return (Object.keys(INTERRUPTS) as Service[])
    .filter((service) => onPrimary.has(service) || onPeer.has(service))
    .map((service) => ({ service, interrupts: describe(service) }));
}
