import { listFurtherIps, listFurtherMacs } from "./node-network";
import { nodeCapacity } from "./rules/networks";
import { MAX_NODES, type NodeSettings } from "./site/schema";
import type { Node, Topology } from "./topology";

const listClaims = ({ ip, mac, vm, network }: Node): (string | number)[] => [
  ip,
  mac,
  ...(vm ? [vm.id] : []),
  ...listFurtherIps(network),
  ...listFurtherMacs({ mac, network }),
];

/**
 * A roster holds the workers of a site that grows one at a time. Checking the whole site for each would take quadratic
 * time, so a new worker is checked with only a few others. `fits` tells whether the rest could have changed the result.
 */
export class Roster {
  private readonly workers: Node[] = [];
  private readonly claims = new Set<string | number>();
  private readonly room: number;

  constructor({ site, masters, workers }: Topology) {
    this.room = Math.min(MAX_NODES, nodeCapacity(site.network)) - masters.length;
    for (const worker of workers) this.add(worker);
  }

  add(worker: Node): void {
    this.workers.push(worker);
    for (const claim of listClaims(worker)) this.claims.add(claim);
  }

  get size(): number {
    return this.workers.length;
  }

  fits(worker: Node): boolean {
    return this.workers.length < this.room && !listClaims(worker).some((claim) => this.claims.has(claim));
  }

  /** Returns `workers.nodes`, or its first `count` entries. The workers of further pools are not among them. */
  nodes(count?: number): Record<string, NodeSettings> {
    return Object.fromEntries(
      this.workers
        .filter(({ pool }) => !pool)
        .slice(0, count)
        .map(({ name, settings }) => [name, settings]),
    );
  }
}
