/** The steps that the provider's resources take for a control-plane node while a plan is applied. */
import { SiteError, describeCause } from "../../model/errors";
import { PROBE_MS } from "../../model/time";
import { listStates } from "../../project/stacks";
import type { Session, SiteContext } from "../../provider/session";
import { cluster } from "../../systems/okd/attributes";
import { isHealthyVoter } from "../../systems/okd/etcd";
import { type KubeNode, PATHS, isControlPlane } from "../../systems/okd/kubernetes";
import { isOverrideOurs, readMembers } from "../../systems/okd/live/client/etcd";
import { createOperationContext } from "../context";
import { type Member, goesWithCluster } from "../departure";
import { isDrained, undoDrain } from "../drain";
import { probeBootstrap } from "../guards/control-plane";
import { mayDestroy, storedResources } from "../guards/ownership";
import { isApiFailure } from "../health";
import { awaitMembers } from "./join";
import { prepareDeparture } from "./leave";
import { retireMember } from "./retire";
import { describeDeparture } from "./roster";
import { repeatUntilDone } from "./wait";

type Installed = Pick<Member, "cluster" | "installation" | "kubeconfig" | "api_address">;

const dissolved = (session: Session): Set<string> => session.once(["dissolved"], () => new Set<string>());

/** The wait for a cluster is the first of its resources to be destroyed, so it can tell the others. */
export function noteDissolved({ installation }: Installed, session: Session): void {
  dissolved(session).add(installation);
}

async function isDissolved({ installation }: Installed, session: Session): Promise<boolean> {
  if (dissolved(session).has(installation)) return true;
  return !listStates(await storedResources(session), cluster).some((each) => each.installation === installation);
}

/**
 * How a node that is destroyed leaves its cluster. `member`: etcd is kept in step. `plain`: as a worker does.
 * `none`: the whole control plane goes, so a drain would only wait for etcd's guards.
 */
export async function chooseDeparture(node: Member, context: SiteContext): Promise<"member" | "plain" | "none"> {
  const { provider, memo } = context;
  if (node.role !== "master") return "plain";
  if (goesWithCluster(node, context)) return "none";
  const isUnlocked = mayDestroy(node, provider);
  if (isUnlocked && !memo.clusterStays && (await isDissolved(node, provider))) return "none";
  const { state } = await probeBootstrap(node, provider);
  return state === "running" || (state === "unknown" && isUnlocked) ? "plain" : "member";
}

/** Before the node's machine is destroyed. */
export async function releaseMaster(node: Member, context: SiteContext): Promise<void> {
  const { provider } = context;
  // The nodes that wait for their turn behind this one give up when it fails.
  const failure = provider.once(["failed departure", node.installation], () => new AbortController());
  const signal = AbortSignal.any([context.signal, failure.signal]);
  try {
    const departure = await describeDeparture(node, provider);
    await prepareDeparture(createOperationContext(node, { ...context, signal }), departure, provider.projectDir);
  } catch (error) {
    failure.abort();
    if (!isApiFailure(error)) throw error;
    throw new SiteError(
      `${node.name} cannot be taken out of the cluster, whose API fails: ${describeCause(error)}.`,
      "Bring the cluster back and deploy again.",
    );
  }
}

/**
 * After a node's machine has started. A drained Node of its name is left when Terraform has swapped only the VM, or
 * when a replacement was interrupted and then undone in the file.
 */
export async function clearPredecessor(node: Member, context: SiteContext): Promise<void> {
  const operation = createOperationContext(node, context);
  const { client } = operation;
  await repeatUntilDone(operation, async () => {
    if (!(await isDrained(client, node.name))) return undefined;
    if (isHealthyVoter(await readMembers(client), node.name)) await undoDrain(client, node.name);
    else await retireMember(operation, node);
    return undefined;
  });
}

/** After the nodes of an installed cluster have changed, and the `newcomers` of any role are Ready. */
export async function settleControlPlane(
  state: Installed,
  newcomers: readonly string[],
  context: SiteContext,
): Promise<void> {
  const operation = createOperationContext(state, context);
  const nodes = newcomers.length > 0 ? await operation.client.list<KubeNode>(PATHS.nodes) : [];
  const masters = nodes
    .filter(isControlPlane)
    .flatMap(({ metadata: { name } }) => (newcomers.includes(name) ? name : []));
  // With allowDestroy, a worker can be removed from a cluster whose API is silent.
  const isOverridden = (): Promise<boolean> =>
    isOverrideOurs(context.provider.kubernetes(state, PROBE_MS)).catch(() => false);
  if (masters.length > 0 || (await isOverridden())) await awaitMembers(operation, masters);
}
