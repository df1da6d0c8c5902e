import { toRange, toAddress } from "../../model/ipv4";
import { type Topology, listMachines } from "../../model/topology";

export interface Spare {
  /** The machine that runs the deploy. */
  readonly deployer: string;
  readonly dhcpRange: [string, string];
}

const RANGE_SIZE = 12;

export function listUsedAddresses(sites: readonly Topology[]): Set<string> {
  return new Set(
    sites.flatMap((topology) => {
      const { site, apiVip, ingressVip, dnsServers, bootUrl } = topology;
      const urls = [
        bootUrl,
        site.proxmox?.endpoint,
        site.opnsense?.endpoint,
        site.opnsense?.peer?.endpoint,
        site.proxy?.httpProxy,
      ];
      const hosts = urls.flatMap((url) => (url ? new URL(url).hostname : []));
      return [
        site.network.gateway,
        apiVip,
        ingressVip,
        ...dnsServers,
        ...hosts,
        ...listMachines(topology).map(({ ip }) => ip),
      ];
    }),
  );
}

/** Addresses at the top of a machine network that no site uses. */
export function spareAddresses(cidr: string, sites: readonly Topology[]): Spare {
  const used = listUsedAddresses(sites);
  const { first, last } = toRange(cidr);
  const isFree = (value: number): boolean => value > first && !used.has(toAddress(value));
  const freeBelow = (value: number): number =>
    value - 1 <= first || isFree(value - 1) ? value - 1 : freeBelow(value - 1);
  const deployer = freeBelow(last);
  const top = freeBelow(deployer);
  let bottom = top;
  while (top - bottom + 1 < RANGE_SIZE && isFree(bottom - 1)) bottom -= 1;
  return { deployer: toAddress(deployer), dhcpRange: [toAddress(bottom), toAddress(top)] };
}
