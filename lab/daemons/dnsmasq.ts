import { isIPv4 } from "node:net";
import { type DnsmasqConfig, type Host, parseDnsmasq, type Tagged } from "./dnsmasq-config";
import { Interpreter } from "./interpreter";
import { addressOf, boundsOf, contains, reverseName, toAddress, toNumber } from "./ipv4";
import { Leases, type Pool } from "./leases";
import { canonical, closestZone } from "./names";
import type { DhcpOffer, DhcpRequest, DhcpServer, DnsServer } from "./types";

export class Dnsmasq extends Interpreter<DnsmasqConfig> implements DhcpServer, DnsServer {
  readonly leases = new Leases();

  resolve(query: string): string[] {
    if (!this.config?.port) return [];
    const { addresses, wildcards } = this.config;
    const name = canonical(query);
    const exact = addresses.filter((address) => address.name === name);
    const domains = wildcards.map(({ domain }) => domain);
    const zone = closestZone(domains, name);
    const found = exact.length > 0 ? exact : wildcards.filter(({ domain }) => domain === zone);
    return found.map(({ ip }) => ip).filter((ip) => isIPv4(ip));
  }

  reverse(ip: string): string[] {
    if (!this.config?.port) return [];
    return [...new Set(this.config.pointers.filter(({ owner }) => owner === reverseName(ip)).map(({ name }) => name))];
  }

  offer(request: DhcpRequest): DhcpOffer | undefined {
    const config = this.config;
    if (!config || !serves(config, request.device)) return undefined;
    const mac = request.mac.toLowerCase();
    const host = config.hosts.findLast(({ macs, ip }) => macs.includes(mac) && (!ip || contains(request.network, ip)));
    const tags = tagsOf(config, request, host);
    if (host?.ignore || config.ignores.some((rule) => holds(rule, tags))) return undefined;

    const ranges = config.ranges.filter((range) => contains(request.network, range.start) && holds(range, tags));
    const own = addressOf(request.network);
    const pools = ranges.flatMap(({ start, end }): Pool[] => (end ? [[start, end]] : []));
    const ip = host?.ip ?? this.leases.take(mac, pools, [own, ...config.hosts.map((other) => other.ip)]);
    const range = ranges.find(({ start, end }) => ip && end && between(ip, start, end)) ?? ranges.at(-1);
    if (!ip || !range) return undefined;
    for (const tag of range.sets) tags.add(tag);

    const option = (code: number): string[] | undefined => {
      const rows = config.options.filter((row) => row.code === code);
      return winner(rows, tags)?.values.map((value) => (value === "0.0.0.0" ? own : value));
    };
    const boot = winner(config.boots, tags);
    return {
      ip,
      broadcast: option(28)?.[0] ?? findBroadcast(request),
      router: (option(3) ?? [own])[0],
      dnsServers: option(6) ?? (config.port === 53 ? [own] : []),
      hostname: option(12)?.[0] ?? host?.name?.split(".")[0],
      domain: option(15)?.[0] ?? domainOf(config, ip, request.device),
      bootFile: boot?.file ?? option(67)?.[0],
      nextServer: boot?.server && isIPv4(boot.server) ? boot.server : own,
      leaseSeconds: host?.leaseSeconds ?? range.leaseSeconds,
    };
  }

  protected parse(text: string): DnsmasqConfig {
    return parseDnsmasq(text);
  }
}

/** Each of the device's addresses inside the network overwrites the broadcast address, so the last one decides. */
function findBroadcast({ network, addresses = [] }: DhcpRequest): string {
  const last = addresses.findLast(({ ip }) => contains(network, ip));
  return last && contains(network, last.broadcast) ? last.broadcast : toAddress(boundsOf(network)[1]);
}

function serves({ devices, devicesWithoutDhcp }: DnsmasqConfig, device: string): boolean {
  return (devices.length === 0 || devices.includes(device)) && !devicesWithoutDhcp.includes(device);
}

function between(ip: string, start: string, end: string): boolean {
  return toNumber(ip) >= toNumber(start) && toNumber(ip) <= toNumber(end);
}

function domainOf(config: DnsmasqConfig, ip: string, device: string): string | undefined {
  const scoped = config.rangeDomains.findLast(({ scope: [first = "", last = ""] }) =>
    isIPv4(last) ? between(ip, first, last) : first === device || contains(first, ip),
  );
  return scoped?.name ?? config.domain;
}

function holds({ needs }: Tagged, tags: Set<string>): boolean {
  return needs.every((tag) => (tag.startsWith("!") ? !tags.has(tag.slice(1)) : tags.has(tag)));
}

/** The last matching tagged row wins, however specific the others are. An untagged row is only a fallback. */
function winner<Row extends Tagged>(rows: Row[], tags: Set<string>): Row | undefined {
  return (
    rows.findLast((row) => row.needs.length > 0 && holds(row, tags)) ?? rows.findLast((row) => row.needs.length === 0)
  );
}

function tagsOf(config: DnsmasqConfig, request: DhcpRequest, host: Host | undefined): Set<string> {
  const matched = config.matches.filter(({ code, value }) => sends(request, code, value)).flatMap(({ sets }) => sets);
  const tags = new Set([request.device, ...(host ? ["known", ...host.sets] : []), ...matched]);
  for (const rule of config.derivedTags) if (holds(rule, tags)) rule.sets.forEach((tag) => tags.add(tag));
  return tags;
}

function sends({ userClass, architecture }: DhcpRequest, code: number, value: string): boolean {
  if (code === 77) return userClass?.includes(value) ?? false;
  // iPXE always adds its own encapsulated options.
  if (code === 175) return userClass === "iPXE";
  if (architecture === undefined) return false;
  if (code === 60) return `PXEClient:Arch:${String(architecture).padStart(5, "0")}:UNDI:002001`.includes(value);
  return code === 93 && (value === "" || Number(value) === architecture);
}
