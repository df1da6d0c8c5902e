import { contains, toAddress, toRange } from "../../model/ipv4";
import { ETHERNET_MTU } from "../../model/node-network";
import type { Topology } from "../../model/topology";
import type { Host } from "../proxmox";

/** The hosts have an address on an untagged further network, and on the machine network if the endpoint lies in it. */
function findHostAddress(bridge: string, sites: readonly Topology[]): string | undefined {
  const addresses = sites.flatMap(({ site: { proxmox, network, networks = {} } }) => {
    const endpoint = proxmox?.endpoint ? new URL(proxmox.endpoint).hostname : "";
    if (proxmox?.bridge === bridge) return !proxmox.vlan && contains(network.cidr, endpoint) ? endpoint : [];
    const further = Object.values(networks).filter((each) => each.bridge === bridge && !each.vlan);
    return further.map(({ cidr }) => toAddress(toRange(cidr).last - 1));
  });
  return addresses[0];
}

/** Lists the bridges that the sites name. One whose networks give an MTU has the largest of them. */
export function listBridges(sites: readonly Topology[]): Host["bridges"] {
  const uses = sites.flatMap(({ site }) => [
    { bridge: site.proxmox?.bridge, mtu: site.network.mtu },
    ...Object.values(site.networks ?? {}),
  ]);
  return [...new Set(uses.flatMap(({ bridge }) => bridge ?? []))].map((name) => {
    const largest = Math.max(...uses.filter(({ bridge }) => bridge === name).map(({ mtu }) => mtu ?? ETHERNET_MTU));
    return {
      name,
      vlanAware: true,
      address: findHostAddress(name, sites),
      ...(largest !== ETHERNET_MTU && { mtu: largest }),
    };
  });
}
