import { randomUUID } from "node:crypto";
import type { State } from "../../../../model/attributes";
import { createOperationContext } from "../../../../operations/context";
import { depart, noteReplacement } from "../../../../operations/departure";
import { deleteNode } from "../../../../operations/drain";
import { guard, requireUnexpired } from "../../../../operations/guards/control-plane";
import { isVmGone } from "../../../../operations/guards/existing-vm";
import { passBootGate } from "../../../../operations/guards/gates";
import { compareGeneration, loweredGeneration } from "../../../../operations/guards/generation";
import { requireVmIsNotLeft } from "../../../../operations/guards/lost-vm";
import { requireNetworkStays } from "../../../../operations/guards/node-network";
import { requireAddressIsFree } from "../../../../operations/guards/replacement";
import { chooseDeparture } from "../../../../operations/members/apply";
import {
  adviseGeneration,
  isSpare,
  isUndeclared,
  planMasterRemoval,
  planMasterReplacement,
  requireRemovalConsent,
} from "../../../../operations/members/plan";
import { retireMember } from "../../../../operations/members/retire";
import { noteSharedChange } from "../../../../operations/rollout/shared-changes";
import type { Planned, Resource } from "../../../../provider/protocol/types";
import type { Session, SiteContext } from "../../../../provider/session";
import { admission } from "../../attributes";
import { isBootstrapDone } from "../../certificates";

type Admission = State<typeof admission.attributes>;

const IDENTITY_KEYS = {
  domain: "the cluster's name or domain",
  machine_cidr: "network.cidr",
  cluster_cidr: "network.clusterCidr",
  host_prefix: "network.hostPrefix",
  service_cidr: "network.serviceCidr",
  attempt: "installAttempt",
} as const;

function describeHarm(prior: Admission, planned: Planned<Admission>): string {
  const identity = typeof planned.identity === "object" ? planned.identity : prior.identity;
  for (const [key, name] of Object.entries(IDENTITY_KEYS) as [keyof typeof IDENTITY_KEYS, string][]) {
    if (identity[key] !== prior.identity[key])
      return `reinstall the cluster and wipe ${prior.name}, because it changes ${name} from ${prior.identity[key]} to ${String(identity[key])}`;
  }
  if (planned.installation !== prior.installation) return `reinstall the cluster and wipe ${prior.name}`;
  const key = (["ip", "mac", "role", "name"] as const).find((each) => planned[each] !== prior[each]) ?? "generation";
  return `replace the control-plane node ${prior.name} with an empty one, because its ${key} changes`;
}

/** For a control-plane node that the plan replaces. A new generation is consent to lose that node, and no more. */
async function requireConsent(
  prior: Admission,
  planned: Planned<Admission>,
  isRaised: boolean,
  { provider, memo }: SiteContext,
): Promise<void> {
  const harm = describeHarm(prior, planned);
  if (!memo.clusterStays) return guard(prior, harm, provider);
  if (planned.role !== "master" && !(await isSpare(prior, provider))) return guard(prior, harm, provider);
  if (!isRaised) await guard(prior, harm, provider, adviseGeneration(prior, provider));
}

export const admissionResource: Resource<typeof admission.attributes, Session> = {
  declaration: admission,
  async plan(change, context) {
    const { prior, planned, replace } = change;
    const { provider } = context;
    if (!prior) return;
    const generation = compareGeneration(prior, planned.generation);
    if (generation === "lowered" && !replace.has("installation")) throw loweredGeneration(prior);
    if (generation === "raised") replace.add("generation");
    await requireNetworkStays(prior, change, provider);
    if (replace.size === 0) return;
    noteReplacement(change, context);
    // A node with a new address, MAC or name must be replaced alone, even where this library does not keep its records.
    if (replace.has("ip") || replace.has("mac") || replace.has("name")) noteSharedChange(provider);
    if (prior.role === "master") await requireConsent(prior, planned, generation === "raised", context);
    if (!context.memo.clusterStays) return;
    await requireAddressIsFree(prior, planned, provider);
    if (prior.role === "master")
      await planMasterReplacement(prior, prior.vm !== null && (await isVmGone(prior.vm, provider)), context);
  },
  async planDelete(state, context) {
    const { provider } = context;
    if (state.role === "master") {
      await requireRemovalConsent(state, provider);
      if (isUndeclared(state, provider)) await planMasterRemoval(state, context);
    }
    if (state.vm) await requireVmIsNotLeft(state.vm, state.mac, provider);
  },
  async create(planned, context) {
    requireUnexpired(planned.boot_deadline, `${planned.name} is not started`);
    // A node that joins later passes the boot gate here. During an install, the gate before the first node covers them
    // all.
    if (isBootstrapDone(planned.boot_deadline)) await passBootGate(planned.cluster, planned.name, context);
    return { ...planned, id: randomUUID() };
  },
  async delete(state, context) {
    const way = await chooseDeparture(state, context);
    if (way === "member") await retireMember(createOperationContext(state, context), state);
    if (way === "plain") await depart(state, context, (client) => deleteNode(client, state.name));
  },
};
