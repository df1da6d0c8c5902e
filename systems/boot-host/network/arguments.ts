/** Renders the kernel arguments from which NetworkManager sets up the installer's network, and that of the first boot. */
import { toNetmask } from "../../../model/ipv4";
import { type NodeNetwork, isPlainNetwork } from "../../../model/node-network";
import type { StaticNetwork } from "../../../model/topology";
import { type Interface, listBondOptions, listInterfaces } from "./interfaces";

export interface NetworkedNode {
  readonly fqdn: string;
  readonly ip: string;
  readonly mac: string;
  readonly network?: NodeNetwork;
}

export const hyphenated = (mac: string): string => mac.toLowerCase().replaceAll(":", "-");

/** NetworkManager takes a MAC in place of the device's name, which differs from machine to machine. */
const nameDevice = (each: Interface): string =>
  each.kind === "port" ? (each.name ?? hyphenated(each.mac)) : each.name;

export function renderNetworkArguments(node: NetworkedNode, fixed?: StaticNetwork): string[] {
  // Without any argument, every port asks DHCP.
  if (!fixed && isPlainNetwork(node.network)) return [];
  const interfaces = listInterfaces(node.mac, node.network);
  return [
    ...interfaces.flatMap(renderDevice),
    ...interfaces.flatMap((each) => (each.kind === "port" && each.bond ? [] : renderAddress(each, node, fixed))),
    ...renderResolvers(interfaces, fixed?.dnsServers ?? []),
  ];
}

function renderDevice(each: Interface): string[] {
  if (each.kind === "vlan") return [`vlan=${each.name}:${each.parent}`];
  if (each.kind === "bond") return [`bond=${each.name}:${each.ports.join(",")}:${listBondOptions(each).join(",")}`];
  return each.name ? [`ifname=${each.name}:${each.mac.toLowerCase()}`] : [];
}

function renderAddress(each: Interface, node: NetworkedNode, fixed?: StaticNetwork): string {
  const { serves, mtu = "" } = each;
  const device = nameDevice(each);
  const link = `:${mtu}:${each.kind === "bond" ? each.mac.toLowerCase() : ""}`.replace(/:+$/, "");
  if (serves === undefined) return `ip=${device}:off${link}`;
  if (serves !== "machine") return `ip=${serves.ip}:::${toNetmask(serves.cidr)}::${device}:none${link}`;
  if (!fixed) return `ip=${device}:dhcp${link}`;
  return `ip=${node.ip}::${fixed.gateway}:${toNetmask(fixed.cidr)}:${node.fqdn}:${device}:none${link}`;
}

/** `nameserver=` lands on every interface with an address. A second `ip=` gives resolvers to one, two at a time. */
function renderResolvers(interfaces: readonly Interface[], servers: readonly string[]): string[] {
  const [machine, further] = interfaces.filter(({ serves }) => serves);
  if (!machine || !further) return servers.map((server) => `nameserver=${server}`);
  return servers.flatMap((_, index) =>
    index % 2 === 0 ? [`ip=:::::${nameDevice(machine)}:none:${servers.slice(index, index + 2).join(":")}`] : [],
  );
}
