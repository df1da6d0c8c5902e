/** A Node still reads Ready for a while after its machine has gone, so only a new boot ID shows that it is back. */
import { SiteError, describeCause } from "../model/errors";
import { valueAt } from "../model/json";
import { pollOften } from "../net/retry";
import { type KubeNode, PATHS, holds } from "../systems/okd/kubernetes";
import type { KubernetesClient } from "../systems/okd/live/client/client";

/** Changes with each boot of the node's kernel. */
export function readBootId(node: KubeNode | undefined): string | undefined {
  const id = valueAt(node, "status.nodeInfo.bootID");
  return typeof id === "string" ? id : undefined;
}

/** What a node still lacks to be back from the boot `oldBootId`, or undefined. */
export function describeMissingBoot(node: KubeNode | undefined, oldBootId: string | undefined): string | undefined {
  if (!node) return "the cluster has no such Node";
  if (oldBootId !== undefined && readBootId(node) === oldBootId) return "its kubelet has not reported a new boot";
  return holds(node, "Ready") ? undefined : "it is not Ready";
}

/** Waits until the node is Ready in another boot than `oldBootId`. The API may come and go meanwhile. */
export async function waitForNewBoot(
  client: KubernetesClient,
  name: string,
  oldBootId: string | undefined,
  limitMs: number,
  signal?: AbortSignal,
): Promise<void> {
  let missing: string | undefined;
  const look = async (): Promise<true | undefined> => {
    missing = await client.find<KubeNode>(`${PATHS.nodes}/${name}`).then(
      (node) => describeMissingBoot(node, oldBootId),
      (error: unknown) => `the API fails (${describeCause(error)})`,
    );
    return missing ? undefined : true;
  };
  if (await pollOften(look, limitMs, signal)) return;
  signal?.throwIfAborted();
  throw new SiteError(
    `${name} is not back after ${Math.round(limitMs / 60_000)} minutes: ${missing}.`,
    "Look at its console, and at `okd-site status`. Then run the same command again.",
  );
}
