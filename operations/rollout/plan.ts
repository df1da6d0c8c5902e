/** Decides at plan time whether the workers that a plan replaces can go one at a time. */
import { listed } from "../../checks/words";
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { PROBE_MS } from "../../model/time";
import { listStates } from "../../project/stacks";
import type { Session, SiteContext } from "../../provider/session";
import { admission, cluster, node } from "../../systems/okd/attributes";
import { MAX_REPLACED_WORKERS } from "../../systems/okd/rollout-limit";
import type { Member } from "../departure";
import { isServing } from "../drain";
import { probeBootstrap } from "../guards/control-plane";
import { isVmGone } from "../guards/existing-vm";
import { declaredCluster, storedResources } from "../guards/ownership";
import { hasSharedChange } from "./shared-changes";
import { type Absentee, issueTicket } from "./turns";

type Node = State<typeof node.attributes>;

interface Rollout {
  readonly names: string[];
  hasBareMetal: boolean;
  isRefused: boolean;
}

/** Finds the workers that an earlier deploy began to rebuild, and that have not come back. */
export async function findAbsentees(worker: Member, session: Session): Promise<Absentee[]> {
  const resources = await storedResources(session);
  const declared = declaredCluster(worker, session)?.nodes ?? [];
  // The wait for the cluster stores each node's start only once it has seen that node Ready.
  const seen = listStates(resources, cluster).find((each) => each.installation === worker.installation)?.nodes ?? {};
  const starts = new Map(listStates(resources, node).map(({ name, started_at }) => [name, started_at]));
  const absentees: Absentee[] = [];
  for (const [name, { ip, started_at }] of Object.entries(seen)) {
    const startedAt = starts.get(name);
    if (name === worker.name || !declared.includes(name) || startedAt === started_at) continue;
    if (startedAt && (await isServing(session.kubernetes(worker, PROBE_MS), name).catch(() => false))) continue;
    absentees.push({ name, startedAt, ip: (await findAddress(name, session)) ?? ip });
  }
  return absentees;
}

async function findAddress(name: string, session: Session): Promise<string | undefined> {
  return listStates(await storedResources(session), admission).find((each) => each.name === name)?.ip;
}

/** Says why the workers cannot take turns within one deploy, or returns undefined if they can. */
function findObstacle({ hasBareMetal }: Rollout, session: Session): string | undefined {
  if (hasBareMetal) return "a physical machine waits for someone to power it on";
  if (!hasSharedChange(session)) return undefined;
  return "it also changes what the workers depend on, such as DNS, leases or boot files, and Terraform would remove them all before that";
}

/** A worker counts as up unless Proxmox or the cluster says otherwise. */
async function isDown(worker: Node, session: Session): Promise<boolean> {
  if (worker.vm && (await isVmGone(worker.vm, session))) return true;
  if ((await probeBootstrap(worker, session)).state === "unknown") return false;
  return !(await isServing(session.kubernetes(worker, PROBE_MS), worker.name).catch(() => true));
}

/**
 * Gives a turn to a worker that the plan replaces in a cluster that stays, or refuses the plan if turns are impossible.
 */
export async function planTurn(
  worker: Node,
  { isBareMetal, absentees }: { isBareMetal: boolean; absentees: readonly Absentee[] },
  context: SiteContext,
): Promise<void> {
  const { provider } = context;
  const ip = await findAddress(worker.name, provider);
  // A worker that is down serves nothing, so any number of them can be rebuilt together.
  if (await isDown(worker, provider)) {
    if (ip && !isBareMetal && !hasSharedChange(provider)) issueTicket({ ip, absentees }, context);
    return;
  }
  const rollout = provider.once(["rollout"], (): Rollout => ({ names: [], hasBareMetal: false, isRefused: false }));
  rollout.names.push(worker.name);
  rollout.hasBareMetal ||= isBareMetal;
  const obstacle = ip ? findObstacle(rollout, provider) : "the provider cannot read the state";
  const names = listed(rollout.names.toSorted());
  const refuse = (summary: string, remedy: string): void => {
    // One error fails the plan, and each further worker would repeat it.
    if (rollout.isRefused) return;
    rollout.isRefused = true;
    throw new SiteError(`${summary} [one-at-a-time]`, remedy);
  };

  if (obstacle && rollout.names.length > 1) {
    return refuse(
      `This plan cannot replace ${names} one at a time, because ${obstacle}.`,
      "Change one worker in each deploy. Workers that only get a new generation can share a deploy that changes nothing else.",
    );
  }
  if (rollout.names.length > MAX_REPLACED_WORKERS) {
    return refuse(
      `This plan replaces more than ${MAX_REPLACED_WORKERS} workers, and Terraform cannot keep that many waiting for their turn.`,
      `Change at most ${MAX_REPLACED_WORKERS} workers in each deploy.`,
    );
  }
  if (obstacle && absentees.length > 0) {
    return refuse(
      `This plan would replace ${worker.name} while ${listed(absentees.map(({ name }) => name))} has not come back from an earlier deploy.`,
      `Deploy without the change to ${worker.name} first, or remove the worker that does not come back.`,
    );
  }
  if (!obstacle && ip) issueTicket({ ip, absentees }, context);
}
