/** A Proxmox host, its datastores and its bridges, as the API describes them. */

export interface HostStatus {
  readonly cpuinfo: { readonly model: string; readonly cpus: number; readonly flags?: string };
  readonly memory: { readonly total: number; readonly free: number; readonly available?: number };
}

export interface Storage {
  readonly storage: string;
  readonly type: string;
  readonly content: string;
  readonly active?: number;
  readonly shared?: number;
  readonly avail?: number;
}

export interface Bridge {
  readonly iface: string;
  readonly active?: number | string;
  readonly type?: string;
  readonly bridge_vlan_aware?: number;
  readonly bridge_vids?: string;
  /** It is absent where the host's network configuration sets none. */
  readonly mtu?: number | string;
  /** This is the host's own IPv4 address on the bridge. */
  readonly address?: string;
  readonly gateway?: string;
}

export const holdsContent = ({ content }: Storage, wanted: string): boolean => content.split(",").includes(wanted);

export function carriesVlan({ bridge_vlan_aware, bridge_vids }: Bridge, vlan: number): boolean {
  // On a bridge that is not VLAN-aware, Proxmox makes a bridge for the tag.
  const ranges = (bridge_vlan_aware ? bridge_vids : undefined)
    ?.split(/[\s,;]+/)
    .map((range) => range.split("-").map(Number));
  // VLAN 1 is the bridge's untagged network, which the list leaves out.
  return vlan === 1 || !ranges || ranges.some(([from = 0, to = from]) => vlan >= from && vlan <= to);
}

export const isUp = ({ type, active }: Bridge): boolean => type === "vnet" || Number(active) === 1;
