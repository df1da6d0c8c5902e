import { isDeepStrictEqual } from "node:util";
import type { State } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { PROBE_MS } from "../../../../model/time";
import { depart, lastRouterNode, noteReplacement, strandsRouters } from "../../../../operations/departure";
import { diagnose } from "../../../../operations/diagnosis";
import { deleteDrainedNode, drain } from "../../../../operations/drain";
import { guard, isUnfinished, probeBootstrap, requireUnexpired } from "../../../../operations/guards/control-plane";
import {
  checkVmChanges,
  findVm,
  isVmGone,
  requireVmIsOurs,
  warnOfDisksAddedByHand,
} from "../../../../operations/guards/existing-vm";
import { requireStillMembers } from "../../../../operations/guards/former-member";
import { checkBootChain, checkPlacement, checkSurroundings } from "../../../../operations/guards/gates";
import { storedGeneration } from "../../../../operations/guards/generation";
import { checkWorkerCanLeave, waitUntilWorkerCanLeave } from "../../../../operations/guards/healthy-cluster";
import { requireVmIsIdle, requireVmIsNew } from "../../../../operations/guards/lost-vm";
import { requireStateKnowsHost } from "../../../../operations/guards/moved-vm";
import { checkNotDisplaced, storedDomain, storedResources } from "../../../../operations/guards/ownership";
import { checkReplacement, dataDisks, requireDisksStay } from "../../../../operations/guards/replacement";
import { chooseDeparture, clearPredecessor, releaseMaster } from "../../../../operations/members/apply";
import {
  isUndeclared,
  planMasterReplacement,
  requireRemovalConsent,
  warnOfRunningMachine,
} from "../../../../operations/members/plan";
import { NO_MOVE, applyMove, planMove } from "../../../../operations/move/follower";
import { escortNode, readNodeMisplacement } from "../../../../operations/move/node";
import { findAbsentees, planTurn } from "../../../../operations/rollout/plan";
import { noteStart, takeTurn } from "../../../../operations/rollout/turns";
import { listStates } from "../../../../project/stacks";
import { type Planned, type Resource, UNKNOWN, isKnown } from "../../../../provider/protocol/types";
import type { Session, SiteContext } from "../../../../provider/session";
import { cluster, node } from "../../attributes";
import { NO_DEADLINE, isBootstrapDone } from "../../certificates";
import type { KubernetesClient } from "../client/client";

type Node = State<typeof node.attributes>;

const getsNewVm = ({ vm }: Planned<Node>): boolean => vm === UNKNOWN || vm?.instance === UNKNOWN;

async function planStart(planned: Planned<Node>, context: SiteContext): Promise<void> {
  const { name, boot_deadline, vm, bare_metal } = planned;
  if (typeof boot_deadline === "string" && getsNewVm(planned))
    requireUnexpired(boot_deadline, `${String(name)} is not started`);
  if (vm && vm !== UNKNOWN) {
    await requireVmIsNew(vm, planned.installation === UNKNOWN ? "new certificates" : undefined, context.provider);
    // The guards below see only a node that is in the state; the memo marks the second half of its replacement.
    const isUnguarded = planned.admission !== UNKNOWN && !("clusterStays" in context.memo);
    if (isUnguarded && getsNewVm(planned) && planned.role !== "worker") await requireVmIsIdle(vm, context.provider);
  }
  // Terraform plans again during the apply, when the machine is no longer unknown.
  const isNewMachine = getsNewVm(planned) || planned.admission === UNKNOWN;
  const isFirstInstall = planned.installation === UNKNOWN && !("clusterStays" in context.memo);
  if (isNewMachine && !isFirstInstall && planned.cluster !== UNKNOWN) {
    await checkSurroundings(planned.cluster, context);
    if (context.memo.clusterStays && boot_deadline !== UNKNOWN && isBootstrapDone(boot_deadline))
      await checkBootChain(planned.cluster, context);
  }
  if (bare_metal && isKnown<NonNullable<Node["bare_metal"]>>(bare_metal)) {
    context.warn(
      `Power on ${String(name)} when the deploy starts to wait: its disk ${bare_metal.install_disk} will be wiped`,
      `It is the machine with the MAC ${bare_metal.mac}. Start it once from ${bare_metal.boot_from}, with Secure Boot off, and leave its disk first in the boot order.`,
    );
  }
}

/** The admission resource plans the replacement of a control-plane node, unless only its machine changes. */
async function planMaster(prior: Node, planned: Planned<Node>, context: SiteContext): Promise<void> {
  const { provider } = context;
  if (await isUnfinished(prior, provider)) return;
  if (!prior.vm) warnOfRunningMachine(prior, context);
  if (planned.admission !== prior.admission) return;
  if (prior.vm) return planMasterReplacement(prior, await isVmGone(prior.vm, provider), context);
  throw new SiteError(
    `The VM of ${prior.name} would start beside its physical machine, which is still a member of etcd.`,
    `Also raise its generation to ${storedGeneration(prior) + 1}, so that the member is removed first.`,
  );
}

/** A deploy powers on a VM that is off. A node that has never joined has no etcd data, so it may start. */
async function checkPowerOn(master: Node, session: Session): Promise<void> {
  const { name, vm, started_at } = master;
  if (!vm || vm.stays_off || (await findVm(vm, session))?.status !== "stopped") return;
  const joined = listStates(await storedResources(session), cluster).map(({ nodes }) => nodes[name]);
  const ip = joined.find((each) => each?.started_at === started_at)?.ip;
  if (ip) await requireStillMembers(session.kubernetes(master, PROBE_MS), [{ name, ip }]);
}

/** A silent API decides nothing here, since the question is asked again before the drain. */
async function requireRoutersStay(state: Node, session: Session): Promise<void> {
  if (["running", "unknown"].includes((await probeBootstrap(state, session)).state)) return;
  if (await strandsRouters(session.kubernetes(state), state, session)) throw lastRouterNode(state);
}

async function drainNode(client: KubernetesClient, state: Node, context: SiteContext): Promise<void> {
  const { provider, signal } = context;
  if (await strandsRouters(client, state, provider)) throw lastRouterNode(state);
  const minutes = provider.cluster(state.cluster)?.minutes.drain ?? 10;
  if (state.role === "worker") await waitUntilWorkerCanLeave(client, state, minutes * 60_000, context);
  await drain(client, state.name, minutes * 60_000, signal).catch(async (error: unknown) => {
    if (!(error instanceof SiteError) || signal.aborted) throw error;
    // Pods often cannot leave because the nodes that should take them are unwell.
    const diagnosis = await diagnose({ ...state, boot_deadline: NO_DEADLINE }, provider, false);
    throw new SiteError(error.summary, [...diagnosis, error.remedy].join("\n"));
  });
}

export const nodeResource: Resource<typeof node.attributes, Session> = {
  declaration: node,

  read: async (state, { provider }) => ({ ...state, misplaced: await readNodeMisplacement(state, provider) }),

  async plan(change, context) {
    const { prior, planned, replace } = change;
    const { provider, memo } = context;
    Object.assign(planned, NO_MOVE);
    if (!prior) return planStart(planned, context);
    if (getsNewVm(planned) || Boolean(planned.vm) !== Boolean(prior.vm)) replace.add("vm");
    const vm = planned.vm === UNKNOWN ? null : planned.vm;
    if (prior.vm) await requireVmIsOurs(prior.vm, provider, vm);
    if (replace.size === 0) {
      if (!vm || !prior.vm) return;
      if (prior.role === "master") await checkPowerOn(prior, provider);
      requireDisksStay(prior, vm);
      await checkVmChanges(prior.vm, vm, context);
      await planMove(prior, planned, context, escortNode(prior, context));
      if (!isDeepStrictEqual([vm.hardware, vm.proxmox_node], [prior.vm.hardware, prior.vm.proxmox_node]))
        await checkPlacement(prior.cluster, context);
      return;
    }
    noteReplacement(change, context);
    await checkReplacement(change, prior, context);
    if (!memo.clusterStays) return;
    if (prior.role === "master") await planMaster(prior, planned, context);
    if (prior.role !== "worker" || (await isUnfinished(prior, provider))) return;
    const absentees = await findAbsentees(prior, provider);
    // A worker that is on its way back can run the routers by the time this one has its turn.
    if (absentees.length === 0) await requireRoutersStay(prior, provider);
    await checkWorkerCanLeave(prior, provider);
    await planTurn(prior, { isBareMetal: !vm, absentees }, context);
  },

  async planDelete(state, context) {
    const { provider } = context;
    if ((await checkNotDisplaced(storedDomain(state, provider), provider)) === "refused") return;
    if (state.vm) {
      await requireVmIsOurs(state.vm, provider);
      await requireStateKnowsHost(state.vm, provider);
      await warnOfDisksAddedByHand(state.vm, context);
    }
    const isLeaving = isUndeclared(state, provider);
    if (state.role === "master") {
      await requireRemovalConsent(state, provider);
      if (isLeaving && !state.vm) warnOfRunningMachine(state, context);
    } else if (isLeaving) {
      if (state.role !== "worker") return;
      await requireRoutersStay(state, provider);
      await checkWorkerCanLeave(state, provider);
    } else if (dataDisks(state).length > 0 && provider.clusters().some(({ nodes }) => nodes.includes(state.name))) {
      await guard(state, `destroy ${state.name} and its data disks, which are still declared`, provider, "Keep it");
    }
  },

  async create(planned, context) {
    const { provider } = context;
    // Before bootstrap has completed there is no API, and no Node either.
    if (isBootstrapDone(planned.boot_deadline)) {
      if (planned.role === "master") await clearPredecessor(planned, context);
      else await deleteDrainedNode(provider.kubernetes(planned), planned.name).catch(() => undefined);
    }
    const started_at = new Date().toISOString();
    noteStart(planned.name, started_at, provider);
    return { ...planned, started_at };
  },

  update: (planned, prior, context) => applyMove(planned, prior, context, escortNode(prior, context)),

  async delete(state, context) {
    const way = await chooseDeparture(state, context);
    if (way === "member") await releaseMaster(state, context);
    if (way === "plain")
      await depart(state, context, (client) => takeTurn(state, context, () => drainNode(client, state, context)));
  },
};
