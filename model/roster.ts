import { listFurtherIps, listFurtherMacs } from "./node-network";
import { nodeCapacity } from "./rules/networks";
import { MAX_NODES, type NodeSettings } from "./site/schema";
import { repelsPods } from "./taints";
import type { Node, Topology, WorkerCount } from "./topology";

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
  private readonly samples = new Map<string | undefined, { first: Node; untainted: Node[] }>();
  private readonly room: number;
  private untainted = 0;

  constructor({ site, masters, workers }: Topology) {
    this.room = Math.min(MAX_NODES, nodeCapacity(site.network)) - masters.length;
    for (const worker of workers) this.add(worker);
  }

  add(worker: Node): void {
    this.workers.push(worker);
    for (const claim of listClaims(worker)) this.claims.add(claim);
    const sample = this.samples.get(worker.pool) ?? { first: worker, untainted: [] };
    this.samples.set(worker.pool, sample);
    if (repelsPods(worker.taints)) return;
    this.untainted += 1;
    if (sample.untainted.length < 2) sample.untainted.push(worker);
  }

  get count(): WorkerCount {
    return { all: this.workers.length, untainted: this.untainted };
  }

  fits(worker: Node): boolean {
    return this.workers.length < this.room && !listClaims(worker).some((claim) => this.claims.has(claim));
  }

  /** Returns the declared workers of `workers`, or of a further pool, in the form of its `nodes`. */
  nodes(pool?: string): Record<string, NodeSettings> {
    return toEntries(this.workers.filter((worker) => worker.pool === pool));
  }

  /** Returns as few of `nodes(pool)` as the rules that count workers need: one, or two that have no taint. */
  sample(pool?: string): Record<string, NodeSettings> {
    const { first, untainted } = this.samples.get(pool) ?? { untainted: [] };
    return toEntries([...(first ? [first] : []), ...untainted]);
  }
}

function toEntries(workers: readonly Node[]): Record<string, NodeSettings> {
  return Object.fromEntries(workers.map(({ name, settings }) => [name, settings]));
}
