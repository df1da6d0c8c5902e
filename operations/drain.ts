import { SiteError } from "../model/errors";
import { Unreachable } from "../net/connect";
import { pollOften } from "../net/retry";
import { type KubeNode, type KubeObject, PATHS, holds } from "../systems/okd/kubernetes";
import { type KubernetesClient, KubernetesError } from "../systems/okd/live/client/client";
import { readIngressController } from "../systems/okd/live/client/routers";
import { admitsRouter, readPlacement } from "../systems/okd/node-settings/routers";

/** Marks a Node whose machine is about to go, so that a successor of the same name may replace it. */
const DRAINED = "okd-site.invalid/drained";
/** Marks a cordon as ours, so that only such a one is ever lifted. */
const CORDONED = "okd-site.invalid/cordoned";

const nodePath = (name: string): string => `${PATHS.nodes}/${name}`;

const patchNode = (client: KubernetesClient, name: string, annotations: object, spec = {}): Promise<unknown> =>
  client.find(nodePath(name), "PATCH", { metadata: { annotations }, spec });

/** A cordon that someone else has set stays theirs. False when there is no such Node. */
export async function cordon(client: KubernetesClient, name: string): Promise<boolean> {
  const node = await client.find<KubeNode>(nodePath(name));
  if (node && !node.spec?.unschedulable) await patchNode(client, name, { [CORDONED]: "true" }, { unschedulable: true });
  return node !== undefined;
}

/** Lifts a cordon only if it is ours. */
export async function uncordon(client: KubernetesClient, name: string): Promise<void> {
  const node = await client.find<KubeNode>(nodePath(name));
  if (node?.metadata.annotations?.[CORDONED] !== undefined)
    await patchNode(client, name, { [CORDONED]: null }, { unschedulable: null });
}

/** Evicts a cordoned node's pods under their disruption budgets. Returns those that stay, each with the reason. */
export async function evictPods(
  client: KubernetesClient,
  name: string,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<string[]> {
  let blockers: string[] = [];
  await pollOften(async () => (blockers = await evictAll(client, name)).length === 0 || undefined, timeoutMs, signal);
  return blockers;
}

/** `again` is the sentence that tells how to retry. */
export const blockedDrain = (name: string, blockers: readonly string[], again: string): SiteError =>
  new SiteError(
    `${name} could not be drained, so it stays. Blocked by ${blockers.slice(0, 5).join("; ")}`,
    `Give those pods somewhere else to run or relax their disruption budget, or raise timeouts.drainMinutes. ${again}`,
  );

/** Empties a node whose machine is about to go. If that cannot finish, the cordon is lifted. */
export async function drain(
  client: KubernetesClient,
  name: string,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<void> {
  if (!(await cordon(client, name))) return;
  const blockers = await evictPods(client, name, timeoutMs, signal);
  if (blockers.length === 0) return markDrained(client, name);
  await uncordon(client, name);
  throw blockedDrain(name, blockers, "Then deploy again.");
}

export async function markDrained(client: KubernetesClient, name: string): Promise<void> {
  await patchNode(client, name, { [DRAINED]: "true" });
}

export async function isDrained(client: KubernetesClient, name: string): Promise<boolean> {
  return (await client.find<KubeNode>(nodePath(name)))?.metadata.annotations?.[DRAINED] !== undefined;
}

/** Puts a drained node back into service, when its machine stays after all. */
export async function undoDrain(client: KubernetesClient, name: string): Promise<void> {
  await uncordon(client, name);
  await patchNode(client, name, { [DRAINED]: null });
}

/** Returns the pods that are still there, each with the reason. */
async function evictAll(client: KubernetesClient, name: string): Promise<string[]> {
  const isAlive = holds(await client.find<KubeNode>(nodePath(name)), "Ready");
  const pods = await client.list<KubeObject>(
    `/api/v1/pods?fieldSelector=${encodeURIComponent(`spec.nodeName=${name}`)}`,
  );
  const blockers = await Promise.all(
    pods.filter(mustLeave).map(async ({ metadata: { namespace, name: pod, deletionTimestamp } }) => {
      // A dead kubelet never confirms that a pod has ended.
      if (deletionTimestamp) return isAlive ? [`${namespace}/${pod}: it is still terminating.`] : [];
      try {
        const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: pod, namespace } };
        await client.find(`/api/v1/namespaces/${namespace}/pods/${pod}/eviction`, "POST", eviction);
        return [`${namespace}/${pod}: it is still terminating.`];
      } catch (error) {
        // The next round lists the pods again, and so learns whether an unanswered eviction took effect.
        if (!(error instanceof KubernetesError || error instanceof Unreachable)) throw error;
        return [`${namespace}/${pod}: ${error.message}`];
      }
    }),
  );
  return blockers.flat();
}

function mustLeave({ metadata, status }: KubeObject): boolean {
  const belongsToNode =
    metadata.annotations?.["kubernetes.io/config.mirror"] !== undefined ||
    metadata.ownerReferences?.some(({ kind }) => kind === "DaemonSet");
  return !belongsToNode && status?.phase !== "Succeeded" && status?.phase !== "Failed";
}

/** Only once the machine is gone: a running kubelet would register again. */
export async function deleteNode(client: KubernetesClient, name: string): Promise<void> {
  await client.find(nodePath(name), "DELETE");
}

/** Removes what a drained machine left behind under a name that a new machine now takes. */
export async function deleteDrainedNode(client: KubernetesClient, name: string): Promise<void> {
  if (await isDrained(client, name)) await deleteNode(client, name);
}

/** Whether a node is Ready, and is not what a drained machine has left behind. */
export async function isServing(client: KubernetesClient, name: string): Promise<boolean> {
  const node = await client.find<KubeNode>(nodePath(name));
  return holds(node, "Ready") && node?.metadata.annotations?.[DRAINED] === undefined;
}

/** Whether a node is the only one of `staying` plus itself on which the routers can run. */
export async function isLastRouterNode(
  client: KubernetesClient,
  name: string,
  staying: readonly string[],
): Promise<boolean> {
  const placement = readPlacement(await readIngressController(client));
  const hosts = (await client.list<KubeNode>(PATHS.nodes)).filter((node) => admitsRouter(node, placement));
  const names = hosts.map(({ metadata }) => metadata.name);
  return (
    names.includes(name) &&
    !hosts.some(
      (node) =>
        node.metadata.name !== name &&
        staying.includes(node.metadata.name) &&
        holds(node, "Ready") &&
        !node.spec?.unschedulable,
    )
  );
}
