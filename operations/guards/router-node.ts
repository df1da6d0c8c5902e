/** This guard stops a plan whose taints, or whose end of an ingress pool, would leave the routers nowhere to run. */
import { SiteError } from "../../model/errors";
import { merge } from "../../model/json";
import { type KubeNode, PATHS } from "../../systems/okd/kubernetes";
import type { KubernetesClient } from "../../systems/okd/live/client/client";
import { readIngressController } from "../../systems/okd/live/client/routers";
import type { Wanted } from "../../systems/okd/node-settings/declared";
import { compareNode, renderReservedNode } from "../../systems/okd/node-settings/node";
import { admitsRouter, predictPlacement, readPlacement } from "../../systems/okd/node-settings/routers";
import { isApiFailure } from "../health";

/** A silent API decides nothing here. The routers' move asks again. */
export async function requireRouterNode(client: KubernetesClient, wanted: Wanted): Promise<void> {
  const found = await Promise.all([client.list<KubeNode>(PATHS.nodes), readIngressController(client)]).catch(
    (error: unknown) => {
      if (!isApiFailure(error)) throw error;
    },
  );
  if (!found) return;
  const [nodes, controller] = found;
  const later = [...wanted.nodes].map(([name, own]): unknown => {
    const node = nodes.find(({ metadata }) => metadata.name === name);
    return node ? merge({ ...node }, compareNode(node, own).patch ?? {}) : renderReservedNode(name, own, undefined);
  }) as KubeNode[];
  const [before, after] = [readPlacement(controller), predictPlacement(controller, wanted.routers)];
  if (later.some((node) => admitsRouter(node, after)) || !nodes.some((node) => admitsRouter(node, before))) return;
  throw new SiteError(
    "This plan would leave the routers no node to run on: each has a taint that they do not tolerate. [last-router-node]",
    "Leave a worker without a taint, give a pool ingress: true, or make the control plane schedulable with `oc edit schedulers.config.openshift.io/cluster`.",
  );
}
