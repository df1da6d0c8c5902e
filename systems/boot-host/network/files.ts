/**
 * Renders the files that keep a node's network after its first boot. The node's OS would save the kernel's arguments by
 * itself, but only if no MachineConfig brings a profile of its own.
 */
import { toAddress, toRange } from "../../../model/ipv4";
import { isPlainNetwork, listFurtherIps } from "../../../model/node-network";
import type { StaticNetwork } from "../../../model/topology";
import type { NetworkedNode } from "./arguments";
import { type Interface, listBondOptions, listInterfaces } from "./interfaces";

export interface NetworkFile {
  readonly path: string;
  readonly content: string;
  readonly mode: number;
}

/** What a node's files must know of the machine network. */
export interface MachineNetwork {
  readonly cidr: string;
  /** It is absent where the node asks DHCP. */
  readonly fixed?: StaticNetwork;
}

type Sections = Readonly<Record<string, readonly (string | false | undefined)[]>>;

function renderSections(sections: Sections): string {
  return Object.entries(sections)
    .map(([title, entries]) => [`[${title}]`, ...entries.filter(Boolean), ""].join("\n"))
    .join("\n");
}

export function renderNetworkFiles(node: NetworkedNode, machine: MachineNetwork): NetworkFile[] {
  if (isPlainNetwork(node.network)) return [];
  const interfaces = listInterfaces(node.mac, node.network);
  return [
    ...interfaces.flatMap(renderLink),
    ...interfaces.map((each) => renderProfile(each, node, machine)),
    ...(listFurtherIps(node.network).length > 0 ? [renderNodeIpHint(machine.cidr)] : []),
  ];
}

/** A bond gives its ports another MAC, and it and its VLANs share one, so only the permanent MAC tells a port. */
function renderLink(each: Interface): NetworkFile[] {
  if (each.kind !== "port" || !each.name) return [];
  const content = renderSections({
    Match: [`PermanentMACAddress=${each.mac.toLowerCase()}`],
    Link: [`Name=${each.name}`],
  });
  return [{ path: `/etc/systemd/network/10-okd-site-${each.name}.link`, content, mode: 0o644 }];
}

function renderProfile(each: Interface, node: NetworkedNode, machine: MachineNetwork): NetworkFile {
  const { kind, name, serves, mtu } = each;
  const id = `okd-site-${serves === undefined ? name : serves === "machine" ? serves : `network-${serves.name}`}`;
  const bond = kind === "port" ? each.bond : undefined;
  const content = renderSections({
    connection: [
      `id=${id}`,
      `type=${kind === "port" ? "ethernet" : kind}`,
      name && `interface-name=${name}`,
      ...(bond ? [`master=${bond}`, "slave-type=bond"] : []),
    ],
    ethernet: [
      kind === "port" && !name && `mac-address=${each.mac.toUpperCase()}`,
      kind === "bond" && `cloned-mac-address=${each.mac.toUpperCase()}`,
      mtu !== undefined && `mtu=${mtu}`,
    ],
    ...(kind === "bond" && { bond: listBondOptions(each) }),
    ...(kind === "vlan" && { vlan: [`id=${each.id}`, `parent=${each.parent}`] }),
    ...(!bond && renderAddressing(each, node, machine)),
  });
  // NetworkManager passes over a profile that others may read.
  return { path: `/etc/NetworkManager/system-connections/${id}.nmconnection`, content, mode: 0o600 };
}

function renderAddressing({ serves }: Interface, { ip }: NetworkedNode, { fixed }: MachineNetwork): Sections {
  const ipv6 = ["method=disabled"];
  const manual = (own: string, cidr: string): string[] => ["method=manual", `address1=${own}/${toRange(cidr).prefix}`];
  if (serves === undefined) return { ipv4: ["method=disabled"], ipv6 };
  if (serves !== "machine") return { ipv4: [...manual(serves.ip, serves.cidr), "never-default=true"], ipv6 };
  if (!fixed) return { ipv4: ["method=auto", "may-fail=false"], ipv6: ["method=auto", "addr-gen-mode=eui64"] };
  const resolvers = `dns=${fixed.dnsServers.map((server) => `${server};`).join("")}`;
  return { ipv4: [...manual(ip, fixed.cidr), `gateway=${fixed.gateway}`, resolvers, "may-fail=false"], ipv6 };
}

/** The hint picks the kubelet's address and OVN's interface. It must lie in their network, and be no node's address. */
function renderNodeIpHint(cidr: string): NetworkFile {
  const content = `NODEIP_HINT=${toAddress(toRange(cidr).first)}\n`;
  return { path: "/etc/default/nodeip-configuration", content, mode: 0o644 };
}
