/**
 * This module tells whether the packet filter lets DHCP requests reach Dnsmasq. Kea needs no rule, since it reads them
 * from a raw socket, ahead of the filter.
 */
import { contains } from "../../model/ipv4";
import { isSince } from "./release";
import { type Row, splitList } from "./tables";

export interface DnsmasqSetup {
  readonly release: string;
  /** This is the setting "DHCP register firewall rules". */
  readonly registersRules: boolean;
  /** The list is empty when the setting is "All". */
  readonly interfaces: readonly string[];
  readonly ranges: readonly Row[];
}

export interface MissingRules {
  readonly reason: string;
  readonly remedy: string;
}

/** Says why OPNsense would register no pass rule for DHCP on the interface, even after a deploy. */
export function findMissingRules(setup: DnsmasqSetup, onInterface: string, cidr: string): MissingRules | undefined {
  if (!setup.registersRules)
    return { reason: '"DHCP register firewall rules" is off', remedy: 'tick "DHCP register firewall rules"' };
  if (setup.interfaces.length > 0) return undefined;
  const remedy = `select ${onInterface} and the other interfaces that it serves by name`;
  if (!isSince(setup.release, "25.7.5"))
    return { reason: `it listens on all interfaces, for which OPNsense ${setup.release} makes no rules`, remedy };
  // A network without a range gets one from the deploy, which names the interface.
  const hasRange = setup.ranges.some((range) => contains(cidr, range.start_addr ?? ""));
  if (!hasRange || setup.ranges.some((range) => range.interface === onInterface)) return undefined;
  return { reason: `it listens on all interfaces, and none of its ranges names ${onInterface}`, remedy };
}

function coversPort(field: string | undefined, port: number, name: string): boolean {
  const [low = 0, high = low] = (field ?? "").split("-").map(Number);
  return !field || field === name || (low <= port && port <= high);
}

function coversAddress(field: string | undefined, negated: string | undefined, ip: string): boolean {
  return negated !== "1" && splitList(field).some((net) => net === "any" || contains(net, ip));
}

/** Tells whether a rule passes the broadcast of a client that has no address yet. */
export function passesDhcp(rule: Row, onInterface: string): boolean {
  const isOnInterface =
    !rule.interface || splitList(rule.interface).includes(onInterface) !== (rule.interfacenot === "1");
  return (
    isOnInterface &&
    rule.enabled === "1" &&
    rule.action === "pass" &&
    rule.direction !== "out" &&
    rule.ipprotocol !== "inet6" &&
    /any|udp/i.test(rule.protocol ?? "") &&
    coversAddress(rule.source_net, rule.source_not, "0.0.0.0") &&
    coversAddress(rule.destination_net, rule.destination_not, "255.255.255.255") &&
    coversPort(rule.source_port, 68, "bootpc") &&
    coversPort(rule.destination_port, 67, "bootps")
  );
}
