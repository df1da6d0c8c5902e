/** What a plan must pass before it replaces or removes a control-plane node of a cluster that lives on. */
import { listed } from "../../checks/words";
import { SiteError } from "../../model/errors";
import type { Session, SiteContext } from "../../provider/session";
import { SAFE_VOTERS } from "../../systems/okd/etcd";
import { guard, probeBootstrap } from "../guards/control-plane";
import { storedGeneration } from "../guards/generation";
import { declaredCluster, mayDestroy } from "../guards/ownership";
import { checkDeparture } from "./leave";
import { type Departure, onlyMember } from "./quorum";
import { type StoredNode, describeDeparture } from "./roster";

/** Taking a node's line out of the file is consent enough while etcd stays able to lose a member. */
export async function isSpare(node: StoredNode, session: Session): Promise<boolean> {
  return (await describeDeparture(node, session)).staying.length >= SAFE_VOTERS;
}

/** Whether the site declares no other. It holds while the API is silent too. */
export const isOnlyMaster = ({ cluster, name }: StoredNode, session: Session): boolean =>
  session.topology(cluster)?.masters.every(({ fqdn }) => fqdn === name) ?? false;

/** The advice of the guard against replacing a node whose generation stays. */
export const adviseGeneration = (node: StoredNode, session: Session): string | undefined =>
  isOnlyMaster(node, session) ? undefined : `Undo that change, raise its generation to ${storedGeneration(node) + 1}`;

/** For a control-plane node that the plan destroys. */
export async function requireRemovalConsent(node: StoredNode, session: Session): Promise<void> {
  if (isUndeclared(node, session) && (await isSpare(node, session))) return;
  await guard(node, `destroy the control-plane node ${node.name}`, session, "Keep it");
}

export const isUndeclared = (node: StoredNode, session: Session): boolean =>
  declaredCluster(node, session)?.nodes.includes(node.name) === false;

function warnOfStaleMember({ name }: StoredNode, cause: string, context: SiteContext): void {
  context.warn(
    `The etcd member of ${name} cannot be removed, and no backup taken`,
    `The cluster's API does not answer (${cause}), and allowDestroy lets the node go all the same. ` +
      "If the cluster comes back, remove the member with etcdctl, as OKD's guide to replacing an etcd member describes.",
  );
}

async function requireClusterCanSpare(node: StoredNode, departure: Departure, context: SiteContext): Promise<void> {
  const { provider } = context;
  const bootstrap = await probeBootstrap(node, provider);
  if (bootstrap.state !== "unknown") return checkDeparture(provider.kubernetes(node), departure);
  if (mayDestroy(node, provider)) return warnOfStaleMember(node, bootstrap.cause, context);
  throw new SiteError(
    `${node.name} stays as it is, because the cluster's API does not answer (${bootstrap.cause}). [quorum-at-stake]`,
    "etcd stops once half of its members are down, and then every disk may be needed. Start the control-plane nodes that are off. " +
      "If they are lost, `okd-site restore` brings the cluster back from a backup.",
  );
}

function requireOneAtATime(node: StoredNode, { alsoLeaving }: Departure, isVmGone: boolean, session: Session): void {
  const { name, installation } = node;
  const replaced = session.once(["replaced masters", installation], () => new Set<string>());
  // A VM that is gone can give up nothing, and no plan passes until each such node is dealt with.
  if (!isVmGone) replaced.add(name);
  const others = [...(isVmGone ? [] : replaced), ...alsoLeaving].filter((other) => other !== name);
  if (others.length === 0) return;
  throw new SiteError(
    `This plan would take ${listed([name, ...others].sort())} out of the control plane together. [one-at-a-time]`,
    "Replace one control-plane node in each deploy, one that is down first, and remove none in the same deploy.",
  );
}

export async function planMasterReplacement(node: StoredNode, isVmGone: boolean, context: SiteContext): Promise<void> {
  const { provider } = context;
  if ((await probeBootstrap(node, provider)).state === "running") return;
  const departure = await describeDeparture(node, provider);
  if (isOnlyMaster(node, provider) && departure.alsoLeaving.length === 0) {
    // Terraform plans a deploy before each destroy, so an error here would keep a lost cluster from being destroyed.
    if (!isVmGone || !mayDestroy(node, provider)) throw onlyMember(node.name);
    return context.warn(
      `Unless the whole cluster goes, the deploy cannot bring ${node.name} back`,
      onlyMember(node.name).message,
    );
  }
  requireOneAtATime(node, departure, isVmGone, provider);
  await requireClusterCanSpare(node, departure, context);
}

export async function planMasterRemoval(node: StoredNode, context: SiteContext): Promise<void> {
  const { provider } = context;
  if ((await probeBootstrap(node, provider)).state === "running") return;
  try {
    await requireClusterCanSpare(node, await describeDeparture(node, provider), context);
  } catch (error) {
    // Terraform does not tell a resource whether the same plan destroys or reinstalls the whole cluster.
    if (!(error instanceof SiteError) || !mayDestroy(node, provider)) throw error;
    context.warn(`Unless the whole cluster goes too, the deploy will stop at ${node.name}`, error.message);
  }
}

/** Nothing here can switch off a physical machine. */
export function warnOfRunningMachine({ name }: StoredNode, context: SiteContext): void {
  context.warn(
    `Switch off ${name} once it is drained`,
    "It is drained when the deploy starts to destroy its okdsite_admission. The deploy then waits, since OKD would add the etcd member of a running machine again.",
  );
}
