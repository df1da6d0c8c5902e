/** Proposes which Proxmox host runs which VM of a new site. */
import { BOOT_HOST_SIZE, defaultSize } from "../topology";

export interface HostRoom {
  readonly name: string;
  readonly freeMiB: number;
}

export interface NodeCounts {
  readonly masters: number;
  readonly workers: number;
}

export interface Spread {
  readonly bootHost: string;
  readonly bootstrap: string;
  readonly masters: readonly string[];
  readonly workers: readonly string[];
  /** The flag is false when some host would need more memory than it has free. */
  readonly fits: boolean;
}

/** Puts the nodes of one role on different hosts where it can, and otherwise on the host with the most free memory. */
export function spreadVms(hosts: readonly HostRoom[], counts: NodeCounts): Spread {
  const rooms = hosts.map((host) => ({ ...host }));
  const place = (count: number, memoryMiB: number): string[] => {
    const placed: string[] = [];
    const share = (name: string): number => placed.filter((each) => each === name).length;
    const isFull = ({ freeMiB }: HostRoom): number => Number(freeMiB < memoryMiB);
    while (placed.length < count) {
      const [best] = rooms.toSorted(
        (a, b) => isFull(a) - isFull(b) || share(a.name) - share(b.name) || b.freeMiB - a.freeMiB,
      );
      if (!best) break;
      best.freeMiB -= memoryMiB;
      placed.push(best.name);
    }
    return placed.sort();
  };
  const masters = place(counts.masters, defaultSize("master", counts.masters === 1).memoryMiB);
  const [bootstrap = ""] = place(1, defaultSize("bootstrap", false).memoryMiB);
  const workers = place(counts.workers, defaultSize("worker", false).memoryMiB);
  const [bootHost = ""] = place(1, BOOT_HOST_SIZE.memoryMiB);
  return { bootHost, bootstrap, masters, workers, fits: rooms.every(({ freeMiB }) => freeMiB >= 0) };
}

const SMALLEST = { masters: 1, workers: 0 };
const SHAPES = [{ masters: 3, workers: 2 }, { masters: 3, workers: 0 }, SMALLEST];

/** Proposes the largest of the usual clusters that fits while its bootstrap node runs. */
export function proposeCounts(hosts: readonly HostRoom[]): NodeCounts {
  return SHAPES.find((counts) => spreadVms(hosts, counts).fits) ?? SMALLEST;
}
