/** The last steps of a change to the control plane. etcd's operator adds a member for each new Node by itself. */
import { listed } from "../../checks/words";
import { SiteError } from "../../model/errors";
import { type EtcdMember, SAFE_VOTERS, isHealthyVoter, listVotingMembers } from "../../systems/okd/etcd";
import { type KubeNode, PATHS, holds } from "../../systems/okd/kubernetes";
import type { KubernetesClient } from "../../systems/okd/live/client/client";
import { readMembers, removeOverride, setOverride } from "../../systems/okd/live/client/etcd";
import type { OperationContext } from "../context";
import { checkHealth } from "../health";
import { repeatUntilDone } from "./wait";

const REDEPLOY =
  "If no revision of etcd is under way, make its operator start one:\n" +
  `  oc patch etcd cluster --type=merge -p "{\\"spec\\":{\\"forceRedeploymentReason\\":\\"$(date +%s)\\"}}"`;

const REBUILD = "If the member of an earlier machine is in the way, raise the node's generation again.";

/** The operator adds no member while another is unhealthy. One that only restarts keeps its Node Ready. */
async function requireNoDeadMember(
  client: KubernetesClient,
  members: readonly EtcdMember[],
  waiting: readonly string[],
): Promise<void> {
  const nodes = await client.list<KubeNode>(PATHS.nodes);
  const isReady = (name: string): boolean => nodes.some((node) => node.metadata.name === name && holds(node, "Ready"));
  const dead = listVotingMembers(members)
    .filter(({ name, isHealthy }) => name !== "" && !isHealthy && !isReady(name))
    .map(({ name }) => name);
  if (dead.length === 0) return;
  throw new SiteError(
    `${listed(waiting)} cannot join etcd while the member of ${listed(dead)} is down. [member-down]`,
    "Start that machine, or replace it by raising its generation. Then deploy again.",
  );
}

async function finishJoining(client: KubernetesClient, newcomers: readonly string[]): Promise<string | undefined> {
  const members = await readMembers(client);
  const waiting = newcomers.filter((name) => !isHealthyVoter(members, name));
  if (waiting.length > 0) {
    await requireNoDeadMember(client, members, waiting);
    if (listVotingMembers(members).length < SAFE_VOTERS) await setOverride(client);
    return `etcd has no healthy voting member on ${listed(waiting)}`;
  }
  // A worker that is down, or its pool, must not keep the override in place.
  const { problems } = await checkHealth(client);
  const unsettled = problems.find(({ kind }) => kind === "api" || kind === "member" || kind === "revision");
  if (unsettled) return `the control plane has not settled (${unsettled.message})`;
  await removeOverride(client);
  return undefined;
}

/** Waits until these Ready control-plane nodes vote and every node has the last revision, and removes our override. */
export async function awaitMembers(context: OperationContext, newcomers: readonly string[]): Promise<void> {
  await repeatUntilDone(context, () => finishJoining(context.client, newcomers), [REDEPLOY, REBUILD]);
}
