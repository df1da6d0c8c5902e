import { ETHERNET_MTU } from "../../model/node-network";
import type { Node, Topology } from "../../model/topology";
import { listInterfaces } from "../boot-host/network/interfaces";

/** Lists what the bridges and switches must carry to each node. It is empty when every node has one plain port. */
export function listPortRows(topology: Topology): string[][] {
  const hasAny = topology.nodes.some(({ network }) => network);
  return hasAny ? topology.nodes.flatMap((node) => listRows(node, topology)) : [];
}

function listRows({ name, ip, mac, vm, network = {} }: Node, { site }: Topology): string[][] {
  const { bond, addresses = [] } = network;
  const interfaces = listInterfaces(mac, network);
  const uplink = bond ? `${bond.mode} bond of ${bond.macs.join(" ")}` : mac;
  const row = (
    title: string,
    address: string,
    port: string,
    bridge?: string,
    vlan?: number,
    mtu?: number,
  ): string[] => [
    name,
    title,
    address,
    bridge ? `${port} on ${bridge}` : port,
    String(vlan ?? "untagged"),
    String(mtu ?? (vm ? "the bridge's" : ETHERNET_MTU)),
  ];
  const { bridge, vlan } = vm ? (site.proxmox ?? {}) : { bridge: undefined, vlan: network.vlan };
  return [
    row("machine", ip, uplink, bridge, vlan, network.mtu),
    ...addresses.map((address, index) => {
      const port = vm?.furtherPorts[index];
      const mtu = interfaces.find(({ serves }) => serves === address)?.mtu;
      return row(address.name, address.ip, address.mac ?? uplink, port?.bridge, port?.vlan ?? address.vlan, mtu);
    }),
  ];
}
