/** The rolling restart: one node at a time, behind the health gate. */
import { SiteError } from "../../model/errors";
import { MINUTE_MS } from "../../model/time";
import { pollOften } from "../../net/retry";
import { type KubeNode, PATHS } from "../../systems/okd/kubernetes";
import { isOnlyMaster, orderRestarts, shortName } from "../../systems/okd/restart";
import { isApiFailure, requireHealth } from "../health";
import { readBootId } from "../new-boot";
import { isMarked } from "../power/marks";
import { type RestartNode, readMachine } from "./machines";
import { RESTARTING, ROUND } from "./marks";
import { NodeRestart, type RestartContext, refuseRestart } from "./node";

export interface RestartPlan {
  /** In order. */
  readonly queue: readonly RestartNode[];
  /** Those of the queue that an interrupted run has begun. They come first, asked for or not. */
  readonly unfinished: readonly RestartNode[];
  /** Asked for, and restarted by an interrupted run already. */
  readonly done: readonly RestartNode[];
}

export interface RestartOptions {
  /** Notes each node's boot first, so that a second run skips those done. A pending change needs no such note. */
  readonly remembers?: boolean;
  /** Waits at the first gate too, where the cluster has just been changed. */
  readonly isPatient?: boolean;
}

/** After this, the same command means a new restart, and not the rest of an old one. */
const ROUND_MS = 24 * 60 * MINUTE_MS;
const WAKE_MINUTES = 15;

/** By name. Undefined when the API fails. */
export async function readNodes({
  client,
}: Pick<RestartContext, "client">): Promise<Map<string, KubeNode> | undefined> {
  try {
    return new Map((await client.list<KubeNode>(PATHS.nodes)).map((node) => [node.metadata.name, node]));
  } catch (error) {
    if (isApiFailure(error)) return undefined;
    throw error;
  }
}

/** The boots that an interrupted restart of exactly these nodes began with. */
function findRound(wanted: readonly RestartNode[], found?: Map<string, KubeNode>): Record<string, string> | undefined {
  const round = ROUND.read(found?.get(wanted[0]?.name ?? ""));
  const isSame = Object.keys(round?.bootIds ?? {}).join() === wanted.map(({ name }) => name).join();
  return round && isSame && Date.now() - round.at < ROUND_MS ? round.bootIds : undefined;
}

function derivePlan(
  { nodes }: RestartContext,
  wanted: readonly RestartNode[],
  found: Map<string, KubeNode> | undefined,
  round: Record<string, string> | undefined,
): RestartPlan {
  // Nobody may be there to reboot a physical machine that was not asked for.
  const unfinished = orderRestarts(nodes).filter(
    (node) => RESTARTING.read(found?.get(node.name)) && (node.vm || wanted.includes(node)),
  );
  const rest = wanted.filter((node) => !unfinished.includes(node));
  const done = rest.filter(({ name }) => round && round[name] !== (readBootId(found?.get(name)) ?? ""));
  return { queue: [...unfinished, ...rest.filter((node) => !done.includes(node))], unfinished, done };
}

/** Says what `restartNodes` would do now, or throws what its first gate would. It only reads. */
export async function planRestart(
  context: RestartContext,
  asked: readonly RestartNode[],
  { remembers }: RestartOptions = {},
): Promise<RestartPlan> {
  const [wanted, found] = [orderRestarts(asked), await readNodes(context)];
  const plan = derivePlan(context, wanted, found, remembers ? findRound(wanted, found) : undefined);
  const sleeper = found ? undefined : findOnlyMaster(context);
  if (!sleeper) return requireFirstGate(context, plan);
  return { ...plan, queue: [sleeper, ...plan.queue.filter((node) => node !== sleeper)], unfinished: [sleeper] };
}

async function requireFirstGate({ client }: RestartContext, plan: RestartPlan): Promise<RestartPlan> {
  const [first] = plan.queue;
  if (first && plan.unfinished.length === 0) await requireHealth(client, refuseRestart(first.name));
  return plan;
}

/** Restarts the nodes that are asked for, after any that an interrupted run has left. `asked` are of `context.nodes`. */
export async function restartNodes(
  context: RestartContext,
  asked: readonly RestartNode[],
  { remembers, isPatient }: RestartOptions = {},
): Promise<RestartPlan> {
  const { client, signal } = context;
  const wanted = orderRestarts(asked);
  const found = await reachNodes(context);
  requireNotStopped(found);
  const holder = remembers && wanted.length > 1 ? wanted[0] : undefined;
  const round = holder && findRound(wanted, found);
  const plan = derivePlan(context, wanted, found, round);
  // Without the API the marks are unknown, and an empty queue would not mean that nothing is left.
  if (!found) await requireHealth(client, { refusal: "No node is restarted" });
  if (!isPatient) await requireFirstGate(context, plan);
  signal.throwIfAborted();
  if (holder && !round) {
    const bootIds = Object.fromEntries(wanted.map(({ name }) => [name, readBootId(found?.get(name)) ?? ""]));
    await ROUND.write(client, holder.name, { at: Date.now(), bootIds });
  }
  for (const node of plan.queue) {
    signal.throwIfAborted();
    await new NodeRestart(context, node).run();
  }
  if (holder) await ROUND.write(client, holder.name, null);
  return plan;
}

/** The cordons of `stop` look like a restart's own, and only `start` renews certificates that have expired since. */
function requireNotStopped(found: Map<string, KubeNode> | undefined): void {
  const stopped = [...(found?.values() ?? [])].find(isMarked);
  if (!stopped) return;
  throw new SiteError(
    `No node is restarted, because ${stopped.metadata.name} is not back from \`okd-site stop\`.`,
    "Run `okd-site start` first.",
  );
}

const findOnlyMaster = ({ nodes }: RestartContext): RestartNode | undefined =>
  nodes.find((node) => node.vm && isOnlyMaster(node, nodes));

/** The API goes down with the only control-plane node, so its mark can be read only once it runs again. */
async function reachNodes(context: RestartContext): Promise<Map<string, KubeNode> | undefined> {
  const master = findOnlyMaster(context);
  if (!master?.vm) return readNodes(context);
  const { minutes, report, signal } = context;
  const proxmox = context.proxmox();
  const { vm } = await readMachine(proxmox, master.vm, await proxmox.vms());
  await proxmox.awaitPowerTasks(vm, undefined, signal);
  const found = (await proxmox.isRunning(vm)) ? await readNodes(context) : undefined;
  if (found) return found;
  report(`The API does not answer. Starting ${shortName(master.name)} if it is off, and waiting for it.`);
  await proxmox.start(vm);
  return pollOften(() => readNodes(context), Math.min(WAKE_MINUTES, minutes.ready) * MINUTE_MS, signal);
}
