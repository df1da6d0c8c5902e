/** This module lists what a CARP pair must have before a site is deployed to it. */
import { findOpnsenseServices } from "../../model/backends";
import type { Topology } from "../../model/topology";
import { listServices, listVips } from "../opnsense/site";
import { SYNC_ITEMS } from "../opnsense/sync";

/** There are no rows for a single firewall. */
export function listPairRows(topology: Topology): string[][] {
  const { opnsense } = topology.site;
  const { any, loadBalancer } = findOpnsenseServices(topology.site);
  if (!opnsense?.peer || !any) return [];
  const vips = listVips(topology).map(({ ip }) => ip);
  const items = listServices(topology).map((service) => SYNC_ITEMS[service].label);
  return [
    ["Primary", opnsense.endpoint ?? "$OPNSENSE_URI"],
    ["Peer", opnsense.peer.endpoint ?? "$OPNSENSE_PEER_URI"],
    ...(loadBalancer
      ? [["CARP group", `VHID ${opnsense.vhid} on ${opnsense.interface}, for ${vips.join(" and ")}`]]
      : []),
    ["Synchronize", items.join(", ")],
  ];
}
