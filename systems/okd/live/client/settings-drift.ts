/** Finds where a cluster differs from the labels, taints, kernel arguments and routers that the site gives it. */
import { type KubeNode, PATHS } from "../../kubernetes";
import type { Wanted } from "../../node-settings/declared";
import { describeKernelChange, isStaged } from "../../node-settings/kernel";
import { compareNode } from "../../node-settings/node";
import { isPlacedBySite, needsPatch, renderRouterPatch } from "../../node-settings/routers";
import { shortName } from "../../restart";
import type { KubernetesClient } from "./client";
import { DaemonFailure, readKernels } from "./kernel-arguments";
import { listRouters, readIngressController } from "./routers";

export interface NodeDrift {
  /** A deploy mends these at once. Each completes "The node ...". */
  readonly faults: readonly string[];
  /** The running kernel lacks this change, as in "+iommu=pt". It is empty if it lacks none. */
  readonly restartFor: string;
  /** The kernel's arguments could not be read, for this reason. */
  readonly failure?: DaemonFailure;
}

export interface SettingsDrift {
  /** It holds each declared node that has joined, by its full name. */
  readonly nodes: ReadonlyMap<string, NodeDrift>;
  /** Each fault completes "The routers ...". */
  readonly routers: readonly string[];
}

async function findRouterFaults(client: KubernetesClient, { routers }: Wanted): Promise<string[]> {
  const controller = await readIngressController(client);
  if (!controller) return [];
  if (!routers) return isPlacedBySite(controller) ? ["are still placed on a pool that no longer has ingress"] : [];
  if (needsPatch(controller, renderRouterPatch(controller, routers)))
    return ["have another placement or number than the pools with ingress call for"];
  const hosts = (await listRouters(client)).map(({ spec }) => spec?.nodeName ?? "");
  return hosts.filter((host) => !routers.nodes.includes(host)).map((host) => `still run on ${shortName(host)}`);
}

export async function readSettingsDrift(client: KubernetesClient, wanted: Wanted): Promise<SettingsDrift> {
  const found = await client.list<KubeNode>(PATHS.nodes);
  const [routers, kernels] = await Promise.all([findRouterFaults(client, wanted), readKernels(client, found, wanted)]);
  const nodes = found.flatMap((node): [string, NodeDrift][] => {
    const { name } = node.metadata;
    const [own, kernel] = [wanted.nodes.get(name), kernels.get(name)];
    if (!own) return [];
    const { faults } = compareNode(node, own);
    if (!kernel || kernel instanceof DaemonFailure) return [[name, { faults, restartFor: "", failure: kernel }]];
    const unstaged = `would start without the change ${describeKernelChange(kernel, kernel.next)} to its kernel arguments`;
    const restartFor = describeKernelChange(kernel, kernel.running);
    return [[name, { faults: isStaged(kernel) ? faults : [...faults, unstaged], restartFor }]];
  });
  return { nodes: new Map(nodes), routers };
}
