import { ETHERNET_MTU } from "../../model/node-network";
import type { Topology } from "../../model/topology";
import type { Host } from "../proxmox";

/** Lists the bridges that the sites name. One whose networks give an MTU has the largest of them. */
export function listBridges(sites: readonly Topology[]): Host["bridges"] {
  const uses = sites.flatMap(({ site }) => [
    { bridge: site.proxmox?.bridge, mtu: site.network.mtu },
    ...Object.values(site.networks ?? {}),
  ]);
  return [...new Set(uses.flatMap(({ bridge }) => bridge ?? []))].map((name) => {
    const largest = Math.max(...uses.filter(({ bridge }) => bridge === name).map(({ mtu }) => mtu ?? ETHERNET_MTU));
    return { name, vlanAware: true, ...(largest !== ETHERNET_MTU && { mtu: largest }) };
  });
}
