import { SiteError } from "../model/errors";
import { didYouMean } from "../model/site/keys";
import { counted } from "../model/text";
import { listStagedKernels } from "../operations/node-settings/kernels";
import { type RestartPlan, planRestart, restartNodes } from "../operations/restart";
import { type RestartNode, listDeployedNodes, readMachines } from "../operations/restart/machines";
import { Pools } from "../operations/restart/pools";
import { resolveSiteWanted } from "../systems/okd/node-settings/declared";
import { listRestartEffects, shortName } from "../systems/okd/restart";
import { listPendingChanges } from "../systems/proxmox/pending";
import { type OperationOptions, requireConsent, withCluster } from "./operation";
import { UsageError, colors, printable } from "./output";
import { followOperation } from "./progress/operation";

export interface RestartOptions extends OperationOptions {
  readonly node: readonly string[];
  readonly pending?: boolean;
}

export function restart(given: string | undefined, options: RestartOptions): Promise<number> {
  return withCluster(given, options, async (command) => {
    const { topology, project, installation, resources, signal } = command;
    const nodes = listDeployedNodes(resources, installation.id);
    const named = options.node.map((name) => findNamed(name, nodes));
    if (installation.bootstrapping)
      throw new SiteError(
        `${topology.domain} still has its bootstrap node.`,
        "Finish the install with `okd-site up` first.",
      );
    const context = { ...command, nodes, pools: Pools.connect(topology, project.dir) };

    const candidates = nodes.filter((node) => (named.length > 0 ? named.includes(node) : node.vm));
    const machines = await readMachines(context.proxmox, candidates);
    const kernels = await listStagedKernels(context.client, resolveSiteWanted(topology));
    const listChanges = ({ name }: RestartNode): string[] => [
      ...listPendingChanges(machines.get(name)?.options ?? []),
      ...(kernels.has(name) ? [`kernel arguments ${kernels.get(name)}`] : []),
    ];
    const asked = candidates.filter((node) => !options.pending || listChanges(node).length > 0);
    const how = { remembers: !options.pending };
    const plan = await planRestart(context, asked, how);
    const physical = named.length > 0 || options.pending ? [] : nodes.filter(({ vm }) => !vm);
    for (const { name } of physical) console.log(printable(describeLeftOut(name)));
    if (plan.queue.length + plan.done.length === 0) {
      console.log(options.pending ? "No node has a change that waits for a restart." : "No node is restarted.");
      return 0;
    }

    const shape = {
      nodes,
      mastersSchedulable: installation.installed_schedulable,
      ownsBalancer: Boolean(context.pools),
      ingressNodes: topology.workers.filter(({ ingress }) => ingress).map(({ fqdn }) => fqdn),
    };
    const lines = [
      `${topology.domain}: ${counted(plan.queue.length, "node")} to restart, one at a time.`,
      ...formatQueue(plan, listChanges),
      ...listRestartEffects(plan.queue, shape),
    ];
    await requireConsent(lines, "Restart?", options, signal);
    const { length } = plan.queue;
    const stage = {
      title: `Restarting ${counted(length, "node")}`,
      usualMinutes: 6 * length,
      limitMinutes: (context.minutes.drain + context.minutes.ready) * length,
      shows: "nodes and findings",
    } as const;
    const { queue } = await followOperation(context, stage, (followed) => restartNodes(followed, asked, how));
    console.log(colors.green(`Restarted ${counted(queue.length, "node")}.`));
    console.log("`okd-site status` shows whether anything is left to do.");
    return 0;
  });
}

function findNamed(given: string, nodes: readonly RestartNode[]): RestartNode {
  const wanted = given.trim().toLowerCase().replace(/\.$/, "");
  const node = nodes.find(({ name }) => name === wanted || shortName(name) === wanted);
  if (node) return node;
  const names = nodes.map(({ name }) => shortName(name));
  const guess = didYouMean(wanted, names);
  const remedy = guess ? `Did you mean ${guess}?` : `Give --node one of: ${names.join(", ")}.`;
  throw new UsageError(printable(`The cluster has no deployed node named "${given}". ${remedy}`));
}

const describeLeftOut = (name: string): string =>
  `${shortName(name)} is a physical machine, and is left out. \`okd-site restart --node ${shortName(name)}\` drains it, and waits while you reboot it.`;

function formatQueue({ queue, unfinished, done }: RestartPlan, listChanges: (node: RestartNode) => string[]): string[] {
  const steps = queue.map((node, index) => {
    const notes = [
      ...(unfinished.includes(node) ? ["carries on where an earlier run stopped"] : []),
      ...(node.vm ? listChanges(node) : ["a physical machine, which you must reboot when told to"]),
    ];
    return `  ${index + 1}. ${shortName(node.name)}${notes.length > 0 ? `: ${notes.join(", ")}` : ""}`;
  });
  const skipped = done.map(({ name }) => shortName(name)).join(", ");
  return [...steps, ...(skipped ? [`An interrupted run has restarted ${skipped} already.`] : [])];
}
