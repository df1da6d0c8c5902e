/** The keys for MTUs, further networks, bonds and VLANs. */
import * as z from "zod";
import { BOND_MODES, MTUS } from "../formats";
import * as field from "./fields";

/** The pod network takes 100 bytes of each packet, and what remains must still be a valid MTU. */
export const machineMtu = field.whole(MTUS[0] + 100, MTUS[1]);

export const networks = z.record(
  z.string(),
  z.strictObject({
    cidr: field.cidr.describe("The network, such as 10.41.0.0/24."),
    bridge: field.identifier.optional().describe("The bridge that carries it. Needed when a VM has an address there."),
    vlan: field.vlan.optional().describe("VLAN tag on that bridge, and on a physical machine's own port or bond."),
    mtu: field
      .whole(...MTUS)
      .optional()
      .describe("Its MTU. Default: the bridge's own for a VM, 1500 for a physical machine."),
  }),
);

export const nodeNetworkKeys = {
  addresses: z
    .record(z.string(), field.address)
    .optional()
    .describe("The node's static address on each further network, by the network's name."),
  macs: z
    .record(z.string(), field.mac)
    .optional()
    .describe(
      "The MAC of the node's own port on each further network. Default: derived for a VM; a physical machine uses the network's VLAN.",
    ),
  bond: z
    .strictObject({
      macs: field.listOf(field.mac).describe("The MACs of the bond's ports. The node's mac is among them."),
      mode: field
        .oneOf(...BOND_MODES)
        .default("active-backup")
        .describe("The bonding mode. 802.3ad is LACP."),
    })
    .optional()
    .describe("Joins a physical machine's ports on the machine network."),
  vlan: field.vlan.optional().describe("The machine network's VLAN tag on a physical machine's port or bond."),
};
