/** Puts the site's labels and taints on Nodes, and takes off those that it has dropped. */
import { SiteError } from "../../model/errors";
import type { Json } from "../../model/json";
import { fieldManager, objectRef } from "../../systems/okd/cluster-object";
import { type KubeNode, PATHS, isControlPlane } from "../../systems/okd/kubernetes";
import type { KubernetesClient } from "../../systems/okd/live/client/client";
import { ClusterObjects } from "../../systems/okd/live/client/objects";
import type { Wanted, WantedNode } from "../../systems/okd/node-settings/declared";
import { compareNode, renderReservedNode } from "../../systems/okd/node-settings/node";
import { type SettingsContext, repeatUntilDone } from "./wait";

export const OWNER = "pools";

/** Sends the merge patch that `change` returns for a Node, and returns the result. A missing Node stays missing. */
export async function editNode(
  objects: ClusterObjects,
  name: string,
  change: (node: KubeNode) => Json | undefined,
): Promise<KubeNode | undefined> {
  const edited = await objects.edit(objectRef("v1", "Node", name), (node) => change(node as unknown as KubeNode));
  return edited as KubeNode | undefined;
}

async function settleNode(
  objects: ClusterObjects,
  name: string,
  wanted: WantedNode,
  defersEviction: boolean,
): Promise<void> {
  const edited = await editNode(objects, name, (node) => compareNode(node, wanted, defersEviction).patch);
  const [fault] = edited ? compareNode(edited, wanted, defersEviction).faults : [];
  if (!fault) return;
  throw new SiteError(
    `${name} ${fault}, although the cluster accepted the change.`,
    "Look for an admission webhook that rewrites Nodes, with `oc get mutatingwebhookconfigurations`.",
  );
}

export function settleNodes(context: SettingsContext, wanted: Wanted, defersEviction = false): Promise<void> {
  const objects = new ClusterObjects(context.client, OWNER);
  const settleAll = async (): Promise<void> => {
    for (const node of await context.client.list<KubeNode>(PATHS.nodes)) {
      const own = wanted.nodes.get(node.metadata.name);
      if (own && compareNode(node, own, defersEviction).patch)
        await settleNode(objects, node.metadata.name, own, defersEviction);
    }
  };
  const remedy = "`okd-site status` shows what is wrong with the cluster. Then deploy again.";
  return repeatUntilDone(context, settleAll, "The nodes' labels and taints are not all set", remedy);
}

/**
 * Runs before a certificate request of a new node is approved. A kubelet cannot register without its client certificate,
 * so a worker with taints gets its Node here first. A control-plane node registers with a taint of its own.
 */
export async function prepareNode(
  client: KubernetesClient,
  name: string,
  wanted: WantedNode,
  isWorker: boolean,
): Promise<void> {
  if (!compareNode({ metadata: {} }, wanted).patch) return;
  const nodes = await client.list<KubeNode>(PATHS.nodes);
  if (nodes.some(({ metadata }) => metadata.name === name))
    return settleNode(new ClusterObjects(client, OWNER), name, wanted, false);
  if (!isWorker || wanted.taints.length === 0) return;
  const node = renderReservedNode(name, wanted, nodes.find(isControlPlane));
  await client.request("POST", `${PATHS.nodes}?fieldManager=${fieldManager(OWNER)}`, {
    apiVersion: "v1",
    kind: "Node",
    ...node,
  });
}
