/** Shuts a cluster down: gate, backup, cordon, a brief drain, the workers, and last the control plane. */
import { listed } from "../../checks/words";
import { SiteError, describeCause } from "../../model/errors";
import { MINUTE_MS } from "../../model/time";
import { type KubeNode, PATHS, holds } from "../../systems/okd/kubernetes";
import { readShutdownLimit } from "../../systems/okd/live/client/shutdown-limit";
import { isMaster, isOnlyMaster, shortName } from "../../systems/okd/restart";
import { takeBackup } from "../backup";
import { cordon, evictPods } from "../drain";
import { Unhealthy, checkHealth, isApiFailure } from "../health";
import { readBootId } from "../new-boot";
import { type Machine, type PowerContext, forEachVm, isOff, isShutDown, readPower } from "./machines";
import { STOPPED, tryToReleaseAll } from "./marks";

export interface StopRequest {
  /** The automatic backups of this project get one more. */
  readonly projectDir: string;
  /** Stops also without health, a backup or an API, and cuts the power of a guest that hangs. @default false */
  readonly force?: boolean;
}

export interface StopPlan {
  readonly machines: readonly Machine[];
  /** These are the cluster's Nodes. They are absent when its API is down. */
  readonly found?: readonly KubeNode[];
  /** The cluster must be on again by this time. */
  readonly deadline?: number;
  /** An interrupted run has passed the gate and taken the backup. */
  readonly isResumed: boolean;
}

/** With every node cordoned no pod finds a new place, so a disruption budget would block a longer drain just the same. */
const DRAIN_MS = 30_000;
/** After this long, an interrupted stop begins again with the gate and a new backup. */
const RESUME_MS = 60 * MINUTE_MS;
const FORCE = "`okd-site stop --force` stops it anyway.";

const names = (machines: readonly Machine[]): string => listed(machines.map(({ node }) => shortName(node.name)));

/** Only reads. It throws if the cluster must not be stopped as it is. */
export async function planStop(context: PowerContext, { force }: StopRequest): Promise<StopPlan> {
  const { client } = context;
  const machines = await readPower(context);
  const lost = machines.find(({ fault }) => fault);
  if (lost && !force)
    throw new SiteError(
      `The cluster is not stopped, because the VM of ${lost.node.name} cannot be found: ${lost.fault}.`,
      "`okd-site status` shows what to do. `okd-site stop --force` stops the other nodes.",
    );
  if (isShutDown(machines)) return { machines, isResumed: true };
  try {
    const found = await client.list<KubeNode>(PATHS.nodes);
    const isResumed = wasInterrupted(found, machines, context);
    if (!isResumed && !force) await passGate(context);
    return { machines, found, isResumed, deadline: await readShutdownLimit(client) };
  } catch (error) {
    if (!isApiFailure(error)) throw error;
    // The shutdowns of an interrupted run may have ended meanwhile.
    const latest = await readPower(context);
    if (force || isShutDown(latest)) return { machines: latest, isResumed: isShutDown(latest) };
    throw new SiteError(
      `The cluster is not stopped, because its API fails (${describeCause(error)}), and so no backup can be taken.`,
      `If it is shutting down or starting, wait for that. Otherwise see \`okd-site status\`. ${FORCE}`,
    );
  }
}

/** A mark of an earlier boot is left from a stop after which someone powered the cluster on by hand. */
function wasInterrupted(found: readonly KubeNode[], machines: readonly Machine[], context: PowerContext): boolean {
  const { now = Date.now } = context;
  const marks = found.flatMap((node) => {
    const mark = STOPPED.read(node);
    return mark ? [{ ...mark, isSameBoot: mark.bootId === readBootId(node) }] : [];
  });
  if (marks.length === 0 || marks.some(({ isSameBoot }) => !isSameBoot)) return false;
  return marks.some(({ at }) => now() - at < RESUME_MS) || machines.some((each) => isMaster(each.node) && isOff(each));
}

/** The workers all leave, so their state is no obstacle. */
async function passGate({ client, nodes }: PowerContext): Promise<void> {
  const alsoLeaving = nodes.filter((node) => !isMaster(node)).map(({ name }) => name);
  const { isHealthy, problems } = await checkHealth(client, { alsoLeaving });
  if (isHealthy) return;
  const { summary, remedy } = new Unhealthy(problems, { refusal: "The cluster is not stopped" });
  throw new SiteError(summary, `${remedy} ${FORCE}`);
}

/** Returns what it found before it began. A failure lifts the cordons again, as far as the API still answers. */
export async function stopCluster(context: PowerContext, request: StopRequest): Promise<StopPlan> {
  const { client, report, signal } = context;
  const plan = await planStop(context, request);
  const { machines, found, isResumed } = plan;
  const unlessForced = (step: string) => (error: unknown) => {
    if (!request.force || signal.aborted || !(error instanceof SiteError || isApiFailure(error))) throw error;
    report(`Going on without ${step}: ${describeCause(error)}`);
  };
  if (found && !isResumed) {
    await takeBackup(context, { ...request, reason: "before a stop" }).catch(unlessForced("a backup"));
    // What the first gate saw is a whole backup old.
    if (!request.force) await passGate(context);
  }
  try {
    // The control plane goes last, so once one of its VMs is off an interrupted run has emptied the nodes.
    const isEmptied = isResumed && machines.some((each) => isMaster(each.node) && isOff(each));
    if (found && !isEmptied) await emptyNodes(context, plan, found).catch(unlessForced("a drain"));
    signal.throwIfAborted();
    // No signal ends these two, since a cluster that is half off is of use to nobody.
    await shutDown(context, plan, request, "workers");
    await shutDown(context, plan, request, "control plane");
    return plan;
  } catch (error) {
    if (found && !(await tryToReleaseAll(client)))
      report("The nodes stay cordoned until `okd-site start` or `okd-site up` has run.");
    if (!isApiFailure(error)) throw error;
    throw new SiteError(
      `The cluster is not stopped, because its API fails (${describeCause(error)}).`,
      `Run the same command again. ${FORCE}`,
    );
  }
}

async function emptyNodes(context: PowerContext, plan: StopPlan, found: readonly KubeNode[]): Promise<void> {
  const { client, nodes, minutes, report, signal, now = Date.now } = context;
  const joined = plan.machines.flatMap((machine) => {
    const object = found.find(({ metadata }) => metadata.name === machine.node.name);
    return object ? [{ ...machine, object }] : [];
  });
  report("Cordoning the nodes.");
  for (const { node, object } of joined) {
    signal.throwIfAborted();
    if (!plan.isResumed || !STOPPED.read(object))
      await STOPPED.write(client, node.name, { at: now(), bootId: readBootId(object) });
    // A cordon on the only control-plane node would keep the cluster's own pods from coming back.
    if (!isOnlyMaster(node, nodes) && !object.spec?.unschedulable) await cordon(client, node.name);
  }

  // The control plane is not drained, since etcd's guards would block that.
  const workers = joined.filter((each) => !isMaster(each.node) && !isOff(each) && holds(each.object, "Ready"));
  if (workers.length === 0) return;
  report(`Draining ${names(workers)}.`);
  const limitMs = Math.min(DRAIN_MS, minutes.drain * MINUTE_MS);
  const drains = workers.map(({ node }) => evictPods(client, node.name, limitMs, signal));
  await Promise.allSettled(drains);
  const staying = (await Promise.all(drains)).flat().map((blocker) => blocker.split(":")[0] ?? "");
  signal.throwIfAborted();
  if (staying.length > 0) report(`These pods did not leave, and end with their nodes: ${listed(staying)}.`);
}

async function shutDown(
  { proxmox, report }: PowerContext,
  { machines, found }: StopPlan,
  { force }: StopRequest,
  group: "workers" | "control plane",
): Promise<void> {
  const running = machines.filter(
    ({ node, power }) => power.state === "on" && isMaster(node) === (group === "control plane"),
  );
  if (running.length === 0) return;
  report(`Shutting down the ${group}: ${names(running)}.`);
  const failures = await forEachVm(running, (vm, { name }) => {
    // A node that is not Ready may never answer the power button.
    const isDead = found?.some((node) => node.metadata.name === name && !holds(node, "Ready"));
    return proxmox().shutDown(vm, { force: force || isDead });
  });
  if (failures.length === 0) return;
  throw new SiteError(
    `The cluster is only partly stopped, because the ${group} did not shut down.`,
    [
      ...failures,
      "Run `okd-site stop` again, with --force to cut the power of a guest that hangs. `okd-site start` undoes the stop.",
    ].join("\n"),
  );
}
