/** This module finds what keeps two firewalls from taking a change as a CARP pair. */
import { isIpv4, toNetwork } from "../../model/ipv4";
import type { Row } from "./tables";

export interface CarpAddress {
  /** The address has its prefix length. */
  readonly address: string;
  readonly vhid: string;
  /** The status is MASTER, BACKUP or INIT. */
  readonly status: string;
}

export interface Interface {
  readonly identifier: string;
  readonly description: string;
  /** This is the first address, with its prefix length. It is an alias when the interface has no address of its own. */
  readonly primary?: string;
  /** The addresses have their prefix lengths, and include the applied VIPs. */
  readonly addresses: string[];
  /** The interface shares these addresses with another firewall. IPv6 ones are included. */
  readonly carp: CarpAddress[];
  readonly vlan?: number;
  readonly mtu?: number;
  /** An uplink has a gateway of its own. */
  readonly isUplink?: boolean;
}

export interface Side {
  readonly endpoint: URL;
  readonly interfaces: readonly Interface[];
}

export interface Sides {
  readonly primary: Side;
  readonly peer: Side;
  /** Without a VHID, every CARP group counts. */
  readonly vhid?: number;
}

export interface PairFault {
  /** This is the site's key that the fault concerns. */
  readonly path: string;
  readonly summary: string;
  readonly remedy: string;
}

export type CarpRole = "master" | "backup" | "inactive";

export const withoutPrefix = (address: string): string => address.split("/")[0] ?? "";

function listGroup({ carp }: Interface, vhid?: number): CarpAddress[] {
  return carp.filter((each) => vhid === undefined || each.vhid === String(vhid));
}

/** A firewall is inactive while CARP is disabled on it, or its link is down. */
export function findRole(interfaces: readonly Interface[], vhid?: number): CarpRole {
  const statuses = interfaces.flatMap((each) => listGroup(each, vhid)).map(({ status }) => status);
  return statuses.includes("BACKUP") ? "backup" : statuses.includes("MASTER") ? "master" : "inactive";
}

export function hasAddress(interfaces: readonly Interface[], ip: string): boolean {
  return interfaces.some(({ addresses }) => addresses.some((address) => withoutPrefix(address) === ip));
}

export function isShared(interfaces: readonly Interface[], ip: string): boolean {
  return interfaces.some(({ carp }) => carp.some(({ address }) => withoutPrefix(address) === ip));
}

function listOwnAddresses({ interfaces }: Side): string[] {
  return interfaces
    .flatMap(({ addresses }) => addresses.map(withoutPrefix))
    .filter((ip) => !isShared(interfaces, ip))
    .sort();
}

/** Finds endpoints that are not two firewalls, and interfaces that do not correspond. */
export function* findMismatches({ primary, peer, vhid }: Sides): Generator<PairFault> {
  for (const [path, { endpoint, interfaces }] of [
    ["opnsense.endpoint", primary],
    ["opnsense.peer.endpoint", peer],
  ] as const) {
    if (!isShared(interfaces, endpoint.hostname)) continue;
    const summary = `${endpoint.hostname} is a CARP address, at which either firewall may answer.`;
    yield { path, summary, remedy: `Set ${path} to an address that only that firewall has.` };
    return;
  }
  if (listOwnAddresses(primary).join() === listOwnAddresses(peer).join()) {
    yield {
      path: "opnsense.peer.endpoint",
      summary: `${primary.endpoint.host} and ${peer.endpoint.host} are the same firewall.`,
      remedy: "Give each firewall's own address as its endpoint.",
    };
    return;
  }
  const describeNetwork = (found?: Interface): string | undefined => found?.primary && toNetwork(found.primary);
  for (const ours of primary.interfaces.filter((each) => listGroup(each, vhid).length > 0)) {
    const theirs = peer.interfaces.find(({ identifier }) => identifier === ours.identifier);
    const [network, peerNetwork] = [ours, theirs].map(describeNetwork);
    if (theirs && (!network || !peerNetwork || network === peerNetwork)) continue;
    yield {
      path: "opnsense.peer",
      summary: theirs
        ? `The interface ${ours.identifier} is on ${network} on the primary, and on ${peerNetwork} on the peer.`
        : `The peer has no interface ${ours.identifier}.`,
      remedy: "The sync names interfaces by identifier. Make them match under Interfaces: Assignments on the peer.",
    };
  }
}

/** `vips` are the saved virtual IPs. OPNsense takes an alias only for a group that exists on the same interface. */
export function findMissingGroup(vips: readonly Row[], onInterface: string, vhid: number): PairFault | undefined {
  const groups = vips.filter((row) => row.mode === "carp" && row.interface === onInterface);
  if (groups.some((row) => row.vhid === String(vhid))) return undefined;
  const choices = groups.map((row) => `${row.vhid} (${row.subnet})`).join(", ");
  return {
    path: "opnsense.vhid",
    summary: `OPNsense has no CARP address with the VHID ${vhid} on ${onInterface}.`,
    remedy: choices
      ? `Set vhid to one of that interface's groups: ${choices}.`
      : "Add a CARP address there under Interfaces: Virtual IPs: Settings, and set vhid to its group.",
  };
}

export function* findWrongRoles({ primary, peer, vhid }: Sides): Generator<PairFault> {
  const [ours, theirs] = [primary, peer].map(({ interfaces }) => findRole(interfaces, vhid));
  const group = vhid === undefined ? "" : ` of the VHID ${vhid}`;
  if (ours !== "master")
    yield {
      path: "opnsense.endpoint",
      summary: `The primary firewall, ${primary.endpoint.host}, is not the CARP master${group}: it is ${ours}, and the peer is ${theirs}.`,
      remedy:
        "Under Interfaces: Virtual IPs: Status on the primary, enable CARP and leave the maintenance mode, or wait until it has taken over again. " +
        "A change now would restart services on the firewall that carries the traffic.",
    };
  else if (theirs === "master")
    yield {
      path: "opnsense.peer",
      summary: `Both firewalls are the CARP master${group}, so both answer at its addresses.`,
      remedy: "They do not hear each other. Check the link between them, its VLAN, and the group's password.",
    };
}

/** HAProxy does not start at all if it cannot bind one address. `frontends` are other people's public services. */
export function* findUnbindable({ primary, peer }: Sides, frontends: readonly Row[]): Generator<PairFault> {
  const isPrimaryOnly = (ip: string): boolean =>
    isIpv4(ip) && !ip.startsWith("127.") && listOwnAddresses(primary).includes(ip) && !hasAddress(peer.interfaces, ip);
  for (const { name, bind = "", enabled } of frontends) {
    const ip = bind
      .split(",")
      .map((each) => each.split(":")[0] ?? "")
      .find(isPrimaryOnly);
    if (enabled !== "1" || !ip) continue;
    yield {
      path: "opnsense.peer",
      summary: `The HAProxy public service ${name} listens on ${ip}, which only the primary has, so HAProxy could not start on the peer.`,
      remedy: "Move that service to an address that a CARP group carries, or disable it.",
    };
  }
}
