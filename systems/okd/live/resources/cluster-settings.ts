/** The wait for the cluster also keeps the nodes' labels, taints and kernel arguments, and places the routers. */
import { isDeepStrictEqual } from "node:util";
import { listed } from "../../../../checks/words";
import type { State } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { PROBE_MS } from "../../../../model/time";
import { createOperationContext } from "../../../../operations/context";
import { requireRouterNode } from "../../../../operations/guards/router-node";
import { isApiFailure } from "../../../../operations/health";
import { narrowBalancer } from "../../../../operations/node-settings/balancer";
import { stageKernels } from "../../../../operations/node-settings/kernels";
import { prepareNode, settleNodes } from "../../../../operations/node-settings/nodes";
import { RouterMove } from "../../../../operations/node-settings/routers";
import { type Change, UNKNOWN, isKnown } from "../../../../provider/protocol/types";
import type { SiteContext } from "../../../../provider/session";
import type { cluster } from "../../attributes";
import { ROUTERS, type Wanted, resolveWanted } from "../../node-settings/declared";
import { describeBalancerSteps } from "../../node-settings/words";
import { shortName } from "../../restart";
import type { KubernetesClient } from "../client/client";
import { readSettingsDrift } from "../client/settings-drift";

type Cluster = State<typeof cluster.attributes>;
type Drift = Cluster["settings_drift"];

const resolve = ({ nodes, node_settings }: Cluster): Wanted => resolveWanted(Object.keys(nodes), node_settings);
const listNames = (names: readonly string[]): string => listed(names.map(shortName));

/** Anything here makes the plan update the resource. A cluster that is off has nothing to show. */
export async function readDrift(state: Cluster, { provider }: SiteContext): Promise<Drift> {
  try {
    const { nodes, routers } = await readSettingsDrift(provider.kubernetes(state, PROBE_MS), resolve(state));
    const isManaged = provider.cluster(state.cluster)?.manage_cluster === true;
    const drift: NonNullable<Drift> = {};
    for (const [name, { faults, restartFor }] of nodes) {
      const needs_restart = restartFor !== "" && isManaged && !state.nodes[name]?.bare_metal;
      if (faults.length > 0 || needs_restart) drift[name] = { faults: [...faults], needs_restart };
    }
    if (routers.length > 0) drift[ROUTERS] = { faults: [...routers], needs_restart: false };
    return Object.keys(drift).length > 0 ? drift : null;
  } catch (error) {
    if (isApiFailure(error)) return null;
    throw error;
  }
}

export async function planSettings({ prior, planned, replace }: Change<Cluster>, context: SiteContext): Promise<void> {
  planned.settings_drift = null;
  const { nodes, node_settings } = planned;
  if (nodes === UNKNOWN || !isKnown<Cluster["node_settings"]>(node_settings)) return;
  const wanted = resolveWanted(Object.keys(nodes), node_settings);
  if (!prior || replace.size > 0 || isDeepStrictEqual(prior.node_settings, node_settings)) return;
  await requireRouterNode(context.provider.kubernetes(prior, PROBE_MS), wanted);
  const steps = describeBalancerSteps(resolve(prior), wanted);
  if (steps && context.provider.topology(prior.cluster)?.site.loadBalancer === "external")
    context.warn("The routers move, and your own load balancer must follow", steps);
}

/** Returns what the approver does before it lets a node in. */
export function prepareNodes(state: Cluster, client: KubernetesClient): (name: string) => Promise<void> {
  const { nodes } = resolve(state);
  return async (name) => {
    const own = nodes.get(name);
    if (own) await prepareNode(client, name, own, state.node_settings?.[name]?.role === "worker");
  };
}

/** Returns the nodes that the deploy is to restart for their kernel arguments. `prior` is absent for an install. */
export async function applySettings(
  planned: Cluster,
  prior: Cluster | undefined,
  context: SiteContext,
): Promise<string[]> {
  const isSame = (key: "nodes" | "node_settings"): boolean => isDeepStrictEqual(planned[key], prior?.[key] ?? null);
  const isDue =
    prior?.settings_drift ||
    !isSame("node_settings") ||
    (planned.node_settings && (prior?.nodes_away || !isSame("nodes")));
  if (!isDue) return [];
  const [operation, wanted] = [createOperationContext(planned, context), resolve(planned)];
  await settleNodes(operation, wanted, true);
  await new RouterMove(operation, wanted.routers).run();
  await narrowBalancer(planned.cluster, context);
  await settleNodes(operation, wanted);

  const { waiting, down } = await stageKernels(operation, wanted);
  const restarting = waiting.filter((name) => prior && planned.machines?.[name]?.vm);
  const left = waiting.filter((name) => !restarting.includes(name));
  if (left.length > 0)
    context.warn(
      `The new kernel arguments of ${listNames(left)} wait for a restart`,
      "Run `okd-site restart --pending`, with `--node NAME` for a physical machine. With manageCluster: true, a deploy restarts VMs itself.",
    );
  if (down.length > 0)
    context.warn(
      `The kernel arguments of ${listNames(down)} were not looked at`,
      "A node must be Ready for that. Deploy again once it is.",
    );
  return restarting;
}

/** A node that was not shut down cleanly loses what was staged. */
export async function confirmKernels(
  planned: Cluster,
  restarted: readonly string[],
  context: SiteContext,
): Promise<void> {
  if (restarted.length === 0) return;
  const { waiting } = await stageKernels(createOperationContext(planned, context), resolve(planned));
  const failed = restarted.filter((name) => waiting.includes(name));
  if (failed.length === 0) return;
  throw new SiteError(
    `${listNames(failed)} restarted without the new kernel arguments.`,
    "They are staged again. Read `journalctl -b -1 -u ostree-finalize-staged` on that node, and deploy again.",
  );
}
