import { Interpreter } from "./interpreter";
import { addressOf, contains } from "./ipv4";
import { decode, type KeaConfig, type KeaScope, parseKea } from "./kea-config";
import { type Packet, toHex } from "./kea-expression";
import { Leases } from "./leases";
import type { DhcpOffer, DhcpRequest, DhcpServer } from "./types";

export class Kea extends Interpreter<KeaConfig> implements DhcpServer {
  readonly leases = new Leases();

  offer(request: DhcpRequest): DhcpOffer | undefined {
    const config = this.config;
    if (!config?.["interfaces-config"].interfaces.some((name) => name === "*" || name === request.device)) {
      return undefined;
    }
    const subnet = config.subnet4.find((candidate) => contains(candidate.subnet, addressOf(request.network)));
    if (!subnet) return undefined;
    const mac = request.mac.toLowerCase();
    const host = subnet.reservations.find((reservation) => reservation["hw-address"] === mac);
    const reserved = subnet.reservations.map((reservation) => reservation["ip-address"]);
    const ip = host?.["ip-address"] ?? this.leases.take(mac, subnet.pools, reserved);
    if (!ip) return undefined;

    const packet = packetOf(request, host ? ["KNOWN", ...host["client-classes"]] : ["UNKNOWN"]);
    for (const { name, test, "only-in-additional-list": additional } of config["client-classes"]) {
      const evaluated = !additional || subnet["evaluate-additional-classes"].includes(name);
      if (evaluated && test?.(packet)) packet.classes.add(name);
    }
    const classes = config["client-classes"].filter(({ name }) => packet.classes.has(name));
    const own = host ? [host] : [];
    // A subnet outranks a class for options, and a class outranks a subnet for the fixed BOOTP fields.
    const option = (code: number): string | undefined =>
      superseded(config, code, packet) ?? configured([...own, subnet, ...classes, config], code, packet);
    const field = <Key extends keyof KeaScope>(key: Key): KeaScope[Key] | undefined =>
      [...own, ...classes, subnet, config].map((scope: KeaScope) => scope[key]).find(Boolean);
    return {
      ip,
      router: option(3)?.split(/\s*,\s*/)[0],
      dnsServers: option(6)?.split(/\s*,\s*/) ?? [],
      hostname: host?.hostname ?? option(12),
      domain: option(15),
      bootFile: option(67) ?? field("boot-file-name"),
      nextServer: field("next-server"),
      leaseSeconds: field("valid-lifetime") ?? 7200,
    };
  }

  protected parse(text: string): KeaConfig {
    return parseKea(text);
  }
}

function packetOf({ mac, userClass, architecture }: DhcpRequest, classes: string[]): Packet {
  return {
    mac: mac.replaceAll(":", "").toUpperCase(),
    options: { 77: userClass && toHex(userClass), 93: architecture?.toString(16).toUpperCase().padStart(4, "0") },
    classes: new Set(["ALL", ...classes]),
  };
}

/** Within one scope an entry for a class of the client's beats an entry for everyone. */
function configured(scopes: KeaScope[], code: number, { classes }: Packet): string | undefined {
  for (const scope of scopes) {
    const entries = scope["option-data"].filter((entry) => entry.code === code);
    const entry =
      entries.find(({ needs }) => needs.some((name) => classes.has(name))) ??
      entries.find(({ needs }) => needs.length === 0);
    if (entry) return entry.text;
  }
  return undefined;
}

/** The flex-option hook runs last; each of its expressions that is not empty replaces the option. */
function superseded(config: KeaConfig, code: number, packet: Packet): string | undefined {
  const hex = config["hooks-libraries"]
    .flatMap((hook) => hook.parameters?.options ?? [])
    .filter((entry) => entry.code === code)
    .map((entry) => entry.supersede(packet))
    .findLast(Boolean);
  return hex && decode(code, hex);
}
