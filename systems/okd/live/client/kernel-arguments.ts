/**
 * Reads and stages a node's kernel arguments through its machine config daemon's pod. A MachineConfig cannot address one
 * node, and its pool would restart nodes outside the health gate. The daemon leaves arguments alone that are not its own.
 */
import { SiteError } from "../../../../model/errors";
import { valueAt } from "../../../../model/json";
import { MINUTE_MS } from "../../../../model/time";
import { Unreachable } from "../../../../net/connect";
import { describeOutput } from "../../backup/node";
import { type KubeNode, type KubeObject, holds } from "../../kubernetes";
import type { Wanted } from "../../node-settings/declared";
import { type KernelFacts, renderKargsOptions } from "../../node-settings/kernel";
import { listOwned } from "../../node-settings/node";
import { type KubernetesClient, KubernetesError } from "./client";

const NAMESPACE = "openshift-machine-config-operator";
const DAEMON = "machine-config-daemon";
const MACHINE_CONFIGS = "/apis/machineconfiguration.openshift.io/v1/machineconfigs";
const CURRENT_CONFIG = "machineconfiguration.openshift.io/currentConfig";
const KARGS = ["rpm-ostree", "kargs"];
const AT_ONCE = 8;

/** The node's daemon cannot run a command now. */
export class DaemonFailure extends SiteError {
  constructor(node: string, cause: string) {
    super(
      `The kernel arguments of ${node} cannot be reached: ${cause}.`,
      `Look at its pod in \`oc -n ${NAMESPACE} get pods -o wide\`, and deploy again.`,
    );
  }
}

async function findDaemon(client: KubernetesClient, node: string): Promise<string> {
  const query = new URLSearchParams({ labelSelector: `k8s-app=${DAEMON}`, fieldSelector: `spec.nodeName=${node}` });
  const pods = await client.list<KubeObject>(`/api/v1/namespaces/${NAMESPACE}/pods?${query.toString()}`);
  const pod = pods.find(({ metadata, status }) => status?.phase === "Running" && !metadata.deletionTimestamp);
  if (pod) return pod.metadata.name;
  throw new DaemonFailure(node, `no ${DAEMON} runs there`);
}

async function runOnHost(
  client: KubernetesClient,
  node: string,
  command: readonly string[],
  silenceMs?: number,
): Promise<string[]> {
  const container = { namespace: NAMESPACE, pod: await findDaemon(client, node), container: DAEMON };
  const result = await client
    .exec(container, ["chroot", "/rootfs", ...command], { silenceMs })
    .catch((error: unknown) => {
      const isPassing = error instanceof KubernetesError || error instanceof Unreachable;
      throw isPassing ? new DaemonFailure(node, error.message) : error;
    });
  if (result.exitCode === 0) return result.stdout.split(/\s+/).filter(Boolean);
  throw new DaemonFailure(node, `${command[0]} failed with ${describeOutput(result)}`);
}

/** A node is degraded without an argument that a MachineConfig asks for, so such a one is never taken away. */
async function listDropped(client: KubernetesClient, node: KubeNode, wanted: readonly string[]): Promise<string[]> {
  const dropped = listOwned(node, "kernelArguments").filter((each) => !wanted.includes(each));
  const name = node.metadata.annotations?.[CURRENT_CONFIG];
  if (dropped.length === 0 || !name) return dropped;
  const theirs = (valueAt(await client.find(`${MACHINE_CONFIGS}/${name}`), "spec.kernelArguments") ?? []) as string[];
  const words = theirs.flatMap((each) => each.split(/\s+/));
  return dropped.filter((each) => !words.includes(each));
}

export async function readKernel(
  client: KubernetesClient,
  node: KubeNode,
  wanted: readonly string[],
): Promise<KernelFacts> {
  const { name } = node.metadata;
  return {
    wanted,
    dropped: await listDropped(client, node, wanted),
    running: await runOnHost(client, name, ["cat", "/proc/cmdline"]),
    next: await runOnHost(client, name, KARGS),
  };
}

/** Lists the declared nodes that have, or have had, kernel arguments from the site. */
export function listKernelNodes(nodes: readonly KubeNode[], wanted: Wanted): KubeNode[] {
  return nodes.filter((node) => {
    const own = wanted.nodes.get(node.metadata.name)?.kernelArguments;
    return own && own.length + listOwned(node, "kernelArguments").length > 0;
  });
}

/** Reads those nodes, by name. One that is down, or whose daemon fails, has its failure instead. */
export async function readKernels(
  client: KubernetesClient,
  nodes: readonly KubeNode[],
  wanted: Wanted,
): Promise<Map<string, KernelFacts | DaemonFailure>> {
  const read = async (node: KubeNode): Promise<[string, KernelFacts | DaemonFailure]> => {
    const { name } = node.metadata;
    if (!holds(node, "Ready")) return [name, new DaemonFailure(name, "it is not Ready")];
    try {
      return [name, await readKernel(client, node, wanted.nodes.get(name)?.kernelArguments ?? [])];
    } catch (error) {
      if (error instanceof DaemonFailure) return [name, error];
      throw error;
    }
  };
  const [asked, found] = [listKernelNodes(nodes, wanted), [] as Awaited<ReturnType<typeof read>>[]];
  for (let at = 0; at < asked.length; at += AT_ONCE)
    found.push(...(await Promise.all(asked.slice(at, at + AT_ONCE).map(read))));
  return new Map(found);
}

/** The arguments take effect after the node's next clean shutdown. */
export async function stageKernel(client: KubernetesClient, node: string, facts: KernelFacts): Promise<void> {
  await runOnHost(client, node, [...KARGS, ...renderKargsOptions(facts)], 5 * MINUTE_MS);
}
