/** With manageCluster, the wait for the cluster also restarts the nodes whose new size waits on Proxmox. */
import { isDeepStrictEqual } from "node:util";
import type { State } from "../../../../model/attributes";
import { PROBE_MS } from "../../../../model/time";
import { AccessError } from "../../../../net/credentials";
import { createOperationContext } from "../../../../operations/context";
import { storedResources } from "../../../../operations/guards/ownership";
import { readNodes, restartNodes } from "../../../../operations/restart";
import {
  type Machine,
  type RestartNode,
  listDeployedNodes,
  readMachine,
} from "../../../../operations/restart/machines";
import { RESTARTING } from "../../../../operations/restart/marks";
import { Pools } from "../../../../operations/restart/pools";
import type { Session, SiteContext } from "../../../../provider/session";
import { listPendingResize, readRunningSize } from "../../../proxmox/pending";
import type { cluster } from "../../attributes";

type Cluster = State<typeof cluster.attributes>;
type Waiting = Cluster["restarts_waiting"];

function listMachines({ machines, nodes }: Cluster): RestartNode[] {
  return Object.entries(machines ?? {}).map(([name, { role, vm }]) => ({ name, role, vm, ip: nodes[name]?.ip ?? "" }));
}

/** Undefined for a VM that is not there, which the node's own plan deals with. */
async function findMachine({ vm }: RestartNode, session: Session): Promise<Machine | undefined> {
  const proxmox = vm && session.proxmox(vm.proxmox);
  if (!proxmox) return undefined;
  try {
    return await readMachine(proxmox, vm, (await session.vms(vm.proxmox)) ?? []);
  } catch (error) {
    if (error instanceof AccessError && error.kind !== "missing") throw error;
    return undefined;
  }
}

/** Anything here makes the plan update the resource. The review reads it, to say which nodes will restart. */
export async function readWaitingRestarts(state: Cluster, { provider }: SiteContext): Promise<Waiting> {
  if (!provider.cluster(state.cluster)?.manage_cluster) return null;
  // In the plan that turns manageCluster on, the resource does not know the machines yet.
  const nodes = state.machines
    ? listMachines(state)
    : listDeployedNodes(await storedResources(provider), state.installation);
  const found = await readNodes({ client: provider.kubernetes(state, PROBE_MS) });
  const waiting: NonNullable<Waiting> = {};
  for (const node of nodes) {
    const options = (await findMachine(node, provider))?.options;
    const unfinished = RESTARTING.read(found?.get(node.name)) !== undefined;
    if (options && (unfinished || listPendingResize(options).length > 0))
      waiting[node.name] = { ...readRunningSize(options), unfinished };
  }
  return Object.keys(waiting).length > 0 ? waiting : null;
}

function isResized({ name, vm }: RestartNode, prior: Cluster): boolean {
  const [before, after] = [prior.machines?.[name]?.vm, vm].map((each) => {
    const { cores, sockets, memory_mib } = each?.hardware ?? {};
    return [cores, sockets, memory_mib];
  });
  return Boolean(prior.machines?.[name]) && !isDeepStrictEqual(before, after);
}

/**
 * Runs after every VM has its new configuration. Proxmox says which of them still run with the old one. The nodes in
 * `also` have another reason, and restart in the same round.
 */
export async function applyRestarts(
  planned: Cluster,
  prior: Cluster,
  context: SiteContext,
  also: readonly string[] = [],
): Promise<void> {
  const { provider } = context;
  if (!planned.machines) return;
  const nodes = listMachines(planned);
  const asked: RestartNode[] = [];
  for (const node of nodes)
    if (also.includes(node.name) || listPendingResize((await findMachine(node, provider))?.options ?? []).length > 0)
      asked.push(node);
  // Without a pending change, a resize may be one that an interrupted deploy has applied and not finished.
  const isUnfinished = Object.values(prior.restarts_waiting ?? {}).some(({ unfinished }) => unfinished);
  if (asked.length === 0 && !isUnfinished && !nodes.some((node) => isResized(node, prior))) return;

  const operation = createOperationContext(planned, context, nodes.find(({ vm }) => vm)?.vm?.proxmox);
  const pools = Pools.connect(operation.topology, provider.projectDir);
  // A node that has just joined is Ready a little before the gate is content with it.
  const isPatient = !isDeepStrictEqual(planned.nodes, prior.nodes);
  await restartNodes({ ...operation, nodes, pools }, asked, { isPatient });
}
