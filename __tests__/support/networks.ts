/** A site with every kind of node network. */
import { type Draft, sample } from "./sites";

export const NETWORKS = {
  storage: { cidr: "10.41.0.0/24", bridge: "vmbr1", vlan: 41, mtu: 9000 },
  backup: { cidr: "10.42.0.0/23", bridge: "vmbr2", vlan: 42 },
};

const metal = (index: number, more: object) => ({
  ip: `192.168.50.3${index}`,
  mac: `3c:ec:ef:00:0${index}:01`,
  bareMetal: true,
  installDisk: "/dev/nvme0n1",
  ...more,
});

export const WORKERS = {
  "worker-0": { ip: "192.168.50.21", addresses: { storage: "10.41.0.21", backup: "10.42.0.21" } },
  "worker-1": "192.168.50.22",
  trunk: metal(1, {
    bond: { macs: ["3c:ec:ef:00:01:01", "3c:ec:ef:00:01:02"], mode: "802.3ad" },
    vlan: 40,
    addresses: { storage: "10.41.0.31", backup: "10.42.0.31" },
  }),
  bonded: metal(2, {
    bond: { macs: ["3c:ec:ef:00:02:01", "3c:ec:ef:00:02:02"] },
    addresses: { storage: "10.41.0.32" },
    macs: { storage: "3c:ec:ef:00:02:03" },
  }),
  tagged: metal(3, { vlan: 40 }),
  native: metal(4, { addresses: { backup: "10.42.0.34" } }),
};

export function withNetworks(site: Draft = sample()): Draft {
  const network = { ...site.network, mtu: 1450 };
  return structuredClone({ ...site, network, networks: NETWORKS, workers: { nodes: WORKERS } });
}
