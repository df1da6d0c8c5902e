/** `stop` notes on each Node that it was stopped, so that whoever starts the cluster knows what to undo. */
import * as z from "zod";
import { type KubeNode, PATHS } from "../../systems/okd/kubernetes";
import type { KubernetesClient } from "../../systems/okd/live/client/client";
import { uncordon } from "../drain";
import { Annotation } from "../restart/marks";

export const STOPPED = new Annotation(
  "okd-site.invalid/stopped",
  z.object({ at: z.number(), bootId: z.string().optional() }),
);

export const isMarked = (node: KubeNode | undefined): boolean => STOPPED.read(node) !== undefined;

/** Lifts the cordons that `stop` set. Each mark goes last, so that an interrupted run finds it again. */
export async function release(
  client: KubernetesClient,
  nodes: readonly KubeNode[],
  { keepsMarks = false } = {},
): Promise<void> {
  for (const { metadata } of nodes.filter(isMarked)) {
    await uncordon(client, metadata.name);
    if (!keepsMarks) await STOPPED.write(client, metadata.name, null);
  }
}

/** This tidies up after a failure, which its own failure must not hide. It returns whether it succeeded. */
export async function tryToReleaseAll(client: KubernetesClient, how?: { keepsMarks: boolean }): Promise<boolean> {
  try {
    await release(client, await client.list<KubeNode>(PATHS.nodes), how);
    return true;
  } catch {
    return false;
  }
}
