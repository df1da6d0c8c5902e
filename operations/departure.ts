import type { State } from "../model/attributes";
import { SiteError, describeCause } from "../model/errors";
import { Unreachable } from "../net/connect";
import { Untrusted } from "../net/http";
import { type Change, UNKNOWN } from "../provider/protocol/types";
import type { Session, SiteContext } from "../provider/session";
import type { nodeAttributes } from "../systems/okd/attributes";
import { type KubernetesClient, KubernetesError } from "../systems/okd/live/client/client";
import { isLastRouterNode, isServing } from "./drain";
import { isUnfinished } from "./guards/control-plane";
import { declaredCluster, mayDestroy } from "./guards/ownership";

export type Member = State<typeof nodeAttributes>;

/** Tells the delete half of a replacement whether the cluster lives on. */
export function noteReplacement(
  { prior, planned }: Pick<Change<Member>, "prior" | "planned">,
  { memo }: SiteContext,
): void {
  if (prior) memo.clusterStays = planned.installation !== UNKNOWN && planned.installation === prior.installation;
}

/** A node that is destroyed while it is still declared goes down with its whole cluster. */
export function goesWithCluster(node: Member, { provider, memo }: SiteContext): boolean {
  if (typeof memo.clusterStays === "boolean") return !memo.clusterStays;
  return mayDestroy(node, provider) && (declaredCluster(node, provider)?.nodes.includes(node.name) ?? true);
}

/** Whether taking a node out, for good or for a rebuild, would leave the routers nowhere to run. */
export async function strandsRouters(client: KubernetesClient, node: Member, session: Session): Promise<boolean> {
  const staying = declaredCluster(node, session)?.nodes ?? [];
  // A worker that is down runs no router, and a rebuild may be what brings one back.
  const counts = staying.includes(node.name)
    ? node.role === "worker" && (await isServing(client, node.name))
    : !mayDestroy(node, session);
  return counts && isLastRouterNode(client, node.name, staying);
}

export const lastRouterNode = ({ name }: Member): SiteError =>
  new SiteError(
    `${name} stays: without it the routers would have no Ready node to run on. [last-router-node]`,
    "First add another worker and deploy, or make the control plane schedulable with `oc edit schedulers.config.openshift.io/cluster`. If its pool has ingress, first deploy another node in that pool, or move ingress.",
  );

/** Does one step of taking a node out of a cluster that lives on. */
export async function depart(
  node: Member,
  context: SiteContext,
  step: (client: KubernetesClient) => Promise<void>,
): Promise<void> {
  const { provider } = context;
  if (node.role === "bootstrap" || goesWithCluster(node, context)) return;
  if (await isUnfinished(node, provider)) return;
  try {
    await step(provider.kubernetes(node));
  } catch (error) {
    if (!(error instanceof Unreachable || error instanceof Untrusted || error instanceof KubernetesError)) throw error;
    if (!mayDestroy(node, provider)) {
      throw new SiteError(
        `${node.name} cannot be taken out of the cluster, whose API fails: ${describeCause(error)}.`,
        "Bring the cluster back and deploy again, or set allowDestroy: true to remove the node without a drain.",
      );
    }
    context.warn(
      `${node.name} was removed without the cluster knowing`,
      `Its API fails: ${describeCause(error)}. Once it is back, run \`oc delete node ${node.name}\`.`,
    );
  }
}
