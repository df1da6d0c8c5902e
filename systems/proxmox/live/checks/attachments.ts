import type { Survey } from "../../../../checks/survey";
import type { VmPort } from "../../../../model/node-network";
import type { Machine } from "../../../../model/topology";
import { proxmoxSettings } from "./questions";

/** An attachment says how a network reaches the VMs. */
export interface Attachment extends VmPort {
  /** The site gives the bridge and the VLAN under this key. */
  readonly key: string;
  readonly mtuKey: string;
}

/** Lists the machine network, and the further networks on which one of these VMs has a port. */
export function listAttachments(survey: Survey, machines: readonly Machine[]): Attachment[] {
  const { site, nodes } = survey.topology;
  const { bridge, vlan } = proxmoxSettings(survey);
  const paths = new Set(machines.map(({ path }) => path));
  const addresses = nodes.filter(({ path }) => paths.has(path)).flatMap(({ network }) => network?.addresses ?? []);
  const further = Object.entries(site.networks ?? {})
    .filter(([name]) => addresses.some((address) => address.name === name))
    .map(([name, network]) => ({ bridge: "", ...network, key: `networks.${name}`, mtuKey: `networks.${name}.mtu` }));
  return [{ bridge, vlan, mtu: site.network.mtu, key: "proxmox", mtuKey: "network.mtu" }, ...further];
}

/** A token needs SDN.Use on this path to put a port there. */
export const bridgePath = ({ bridge, vlan }: VmPort): string =>
  `/sdn/zones/localnetwork/${bridge}${vlan ? `/${vlan}` : ""}`;
