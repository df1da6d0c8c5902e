/** Stages the site's kernel arguments on running nodes. Restarting those nodes is the caller's decision. */
import { SiteError, describeCause } from "../../model/errors";
import { MINUTE_MS } from "../../model/time";
import { pollOften } from "../../net/retry";
import { type KubeNode, PATHS, holds } from "../../systems/okd/kubernetes";
import type { KubernetesClient } from "../../systems/okd/live/client/client";
import {
  DaemonFailure,
  listKernelNodes,
  readKernel,
  readKernels,
  stageKernel,
} from "../../systems/okd/live/client/kernel-arguments";
import { ClusterObjects } from "../../systems/okd/live/client/objects";
import type { Wanted } from "../../systems/okd/node-settings/declared";
import { type KernelFacts, describeKernelChange, isStaged, needsRestart } from "../../systems/okd/node-settings/kernel";
import { renderOwned } from "../../systems/okd/node-settings/node";
import { shortName } from "../../systems/okd/restart";
import { isApiFailure } from "../health";
import { OWNER, editNode } from "./nodes";
import type { SettingsContext } from "./wait";

export interface Staging {
  /** These nodes run with other arguments until they restart. */
  readonly waiting: readonly string[];
  /** These nodes are not Ready, and were left as they are. */
  readonly down: readonly string[];
}

/** The daemon starts a little after its node is Ready, and rpm-ostree refuses while it has other work. */
async function stagePatiently(
  context: SettingsContext,
  node: KubeNode,
  wanted: readonly string[],
): Promise<KernelFacts> {
  const { client, minutes, signal, report } = context;
  const { name } = node.metadata;
  let failure: DaemonFailure | undefined;
  const attempt = async (): Promise<KernelFacts | undefined> => {
    try {
      const facts = await readKernel(client, node, wanted);
      if (isStaged(facts)) return facts;
      report(`Staging the kernel arguments of ${shortName(name)}.`);
      await stageKernel(client, name, facts);
      return await readKernel(client, node, wanted);
    } catch (error) {
      if (!(error instanceof DaemonFailure) && !isApiFailure(error)) throw error;
      failure = error instanceof DaemonFailure ? error : new DaemonFailure(name, describeCause(error));
      return undefined;
    }
  };
  const facts = await pollOften(attempt, minutes.drain * MINUTE_MS, signal);
  if (!facts) throw failure ?? new DaemonFailure(name, "the deploy was interrupted");
  if (isStaged(facts)) return facts;
  throw new SiteError(
    `rpm-ostree on ${name} did not take the change ${describeKernelChange(facts, facts.next)} to its kernel arguments.`,
    `Read \`oc debug node/${name} -- chroot /host rpm-ostree status\`, and deploy again.`,
  );
}

export async function stageKernels(context: SettingsContext, wanted: Wanted): Promise<Staging> {
  const objects = new ClusterObjects(context.client, OWNER);
  const nodes = listKernelNodes(await context.client.list<KubeNode>(PATHS.nodes), wanted);
  const waiting: string[] = [];
  for (const node of nodes.filter((each) => holds(each, "Ready"))) {
    const { name } = node.metadata;
    const facts = await stagePatiently(context, node, wanted.nodes.get(name)?.kernelArguments ?? []);
    if (needsRestart(facts)) waiting.push(name);
    else
      await editNode(objects, name, (current) => {
        const annotations = renderOwned(current, "kernelArguments", facts.wanted);
        return Object.keys(annotations).length > 0 ? { metadata: { annotations } } : undefined;
      });
  }
  return { waiting, down: nodes.filter((node) => !holds(node, "Ready")).map(({ metadata }) => metadata.name) };
}

/** Words the change that each node's next restart would make. A cluster whose API is down has none to show. */
export async function listStagedKernels(client: KubernetesClient, wanted: Wanted): Promise<Map<string, string>> {
  try {
    const kernels = await readKernels(client, await client.list<KubeNode>(PATHS.nodes), wanted);
    return new Map(
      [...kernels].flatMap(([name, facts]) =>
        facts instanceof DaemonFailure || !isStaged(facts) || !needsRestart(facts)
          ? []
          : [[name, describeKernelChange(facts, facts.running)] as const],
      ),
    );
  } catch (error) {
    if (isApiFailure(error)) return new Map();
    throw error;
  }
}
