/** These checks hold each network against its bridge, on the hosts that run a VM with a port there. */
import { CannotTell, type Check, fault, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listed } from "../../../../checks/words";
import { ETHERNET_MTU } from "../../../../model/node-network";
import { type Bridge, carriesVlan, isUp } from "../../host";
import { type Attachment, bridgePath, listAttachments } from "./attachments";
import { onHosts, permissions } from "./questions";

const bridges = onHosts<Bridge[]>("network?type=any_bridge");

interface Use extends Attachment {
  readonly host: string;
  /** It is absent when the host does not show the bridge. */
  readonly found?: Bridge;
  readonly others: readonly string[];
}

async function listUses(survey: Survey): Promise<Use[]> {
  return (await survey.ask(bridges)).flatMap(({ host, machines, answer }) =>
    listAttachments(survey, machines).map((attachment) => ({
      ...attachment,
      host,
      found: answer.find(({ iface }) => iface === attachment.bridge),
      others: answer.map(({ iface }) => iface),
    })),
  );
}

export const missingBridge: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    for (const use of await survey.ask(listUses)) {
      const { host, key, bridge, found, others } = use;
      if (found && isUp(found)) continue;
      if (found) {
        yield fault(
          `${key}.bridge`,
          `The bridge ${bridge} is down on ${host}.`,
          "Apply the host's network configuration.",
        );
        continue;
      }
      // Proxmox hides the bridges that a token may not use.
      const may = await survey.ask(permissions);
      if (!may(bridgePath(use), "SDN.Use")) throw new CannotTell("The Proxmox token lacks SDN.Use.");
      yield fault(
        `${key}.bridge`,
        `${host} has no bridge ${bridge}.`,
        `Create it under the host's System: Network${others.length > 0 ? `, or use one that it has: ${listed(others, 12)}` : ""}.`,
      );
    }
  },
};

export const vlanNotOnBridge: Check = {
  gates: ["surroundings"],
  applies: ({ site }) => [site.proxmox, ...Object.values(site.networks ?? {})].some((each) => each?.vlan !== undefined),
  async *findProblems(survey) {
    for (const { host, key, bridge, vlan = 1, found } of await survey.ask(listUses)) {
      if (!found || carriesVlan(found, vlan)) continue;
      yield fault(
        `${key}.vlan`,
        `${bridge} on ${host} carries the VLANs ${found.bridge_vids}, and not ${vlan}.`,
        "Add it to the bridge's VLAN IDs.",
      );
    }
  },
};

/** An SDN vnet has its zone's MTU, which the host's list does not show. */
const readMtu = (found?: Bridge): number | undefined =>
  found && (found.mtu !== undefined || found.type !== "vnet") ? Number(found.mtu ?? ETHERNET_MTU) : undefined;

export const bridgeMtu: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    const uses = await survey.ask(listUses);
    for (const { host, bridge, mtu, mtuKey, found } of uses) {
      const carried = readMtu(found);
      if (mtu === undefined || carried === undefined || mtu <= carried) continue;
      yield fault(
        mtuKey,
        `${bridge} on ${host} has an MTU of ${carried}, so no VM starts there with ${mtu}.`,
        `Set the MTU of ${bridge} and of its ports to ${mtu} under the host's System: Network, or set ${mtuKey} to ${carried}.`,
      );
    }
    for (const mtuKey of new Set(uses.filter(({ mtu }) => mtu === undefined).map((use) => use.mtuKey))) {
      const known = uses.flatMap((use) => {
        const carried = use.mtuKey === mtuKey ? readMtu(use.found) : undefined;
        return carried === undefined ? [] : [{ ...use, carried }];
      });
      const smallest = Math.min(...known.map(({ carried }) => carried));
      if (smallest >= ETHERNET_MTU && known.every(({ carried }) => carried === smallest)) continue;
      yield risk(
        mtuKey,
        `${known[0]?.bridge} has an MTU of ${listed(
          known.map(({ host, carried }) => `${carried} on ${host}`),
          12,
        )}, and the site sets none. A machine may then send frames that the network drops.`,
        `Set ${mtuKey} to ${smallest} before the nodes are installed, or give the bridge the same MTU of ${ETHERNET_MTU} or more on every host.`,
      );
    }
    const vnet = uses.find(({ mtu, found }) => mtu !== undefined && found && readMtu(found) === undefined);
    if (vnet) throw new CannotTell(`Proxmox does not tell the MTU of the SDN vnet ${vnet.bridge}.`);
  },
};
