/** A deploy powers on the VMs that are off. The wait for the cluster then brings their nodes back, as `start` does. */
import { isDeepStrictEqual } from "node:util";
import { listed } from "../../../../checks/words";
import type { State } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { PROBE_MS } from "../../../../model/time";
import { createOperationContext } from "../../../../operations/context";
import { storedResources } from "../../../../operations/guards/ownership";
import { isApiFailure } from "../../../../operations/health";
import { type Machine, isOff, isShutDown, listPoweredNodes, readPower } from "../../../../operations/power/machines";
import { isMarked } from "../../../../operations/power/marks";
import { bringBack, joinFacts } from "../../../../operations/power/return";
import type { RestartNode } from "../../../../operations/restart/machines";
import { listStates } from "../../../../project/stacks";
import { type Change, UNKNOWN } from "../../../../provider/protocol/types";
import { type Session, type SiteContext, known } from "../../../../provider/session";
import { cluster } from "../../attributes";
import { type Csr, type KubeNode, PATHS, isPending } from "../../kubernetes";
import { shortName } from "../../restart";
import { type Absence, Requests, describeClusterStart } from "../../returning";

type Cluster = State<typeof cluster.attributes>;
type Away = Record<string, Absence>;

async function listNodes({ installation }: Cluster, session: Session): Promise<RestartNode[]> {
  return listPoweredNodes(await storedResources(session), installation);
}

const findProxmoxKey = (nodes: readonly RestartNode[]): string => nodes.find(({ vm }) => vm)?.vm?.proxmox ?? "default";

/** Finds the nodes that run and still need a deploy: those that `stop` cordoned, and those that ask for certificates. */
async function listUnfinished(state: Cluster, machines: readonly Machine[], session: Session): Promise<string[]> {
  const client = session.kubernetes(state, PROBE_MS);
  const minutes = session.cluster(state.cluster)?.minutes.csr_window ?? 0;
  try {
    const [found, csrs] = await Promise.all([client.list<KubeNode>(PATHS.nodes), client.list<Csr>(PATHS.csrs)]);
    const nodes = joinFacts(machines, found).filter(({ node }) => node);
    const verdicts = csrs.some(isPending) ? new Requests(csrs).decide(nodes, minutes) : [];
    const asking = verdicts.filter(({ objection }) => !objection).map(({ node }) => node);
    return nodes.filter(({ name, node }) => isMarked(node) || asking.includes(name)).map(({ name }) => name);
  } catch (error) {
    if (!isApiFailure(error)) throw error;
    // The API of a cluster that an interrupted deploy has powered on may not be up yet.
    return Object.keys(state.nodes_away ?? {});
  }
}

/** Anything here makes the plan update the resource. A Proxmox that cannot be asked is bpg/proxmox's to report. */
export async function readNodesAway(state: Cluster, { provider }: SiteContext): Promise<Away | null> {
  let machines: Machine[];
  try {
    const nodes = await listNodes(state, provider);
    machines = await readPower({ nodes, proxmox: () => known(provider.proxmox(findProxmoxKey(nodes))) });
  } catch (error) {
    if (error instanceof SiteError) return null;
    throw error;
  }
  const present = machines.filter(({ fault }) => !fault);
  const isStopped = isShutDown(machines) && present.some(isOff);
  const unfinished = isStopped ? [] : await listUnfinished(state, present, provider);
  const entries = present.flatMap((machine): [string, Absence][] => {
    const { name } = machine.node;
    if (isStopped) return [[name, machine.vm ? "cluster off" : "physical"]];
    if (isOff(machine)) return [[name, "off"]];
    return unfinished.includes(name) ? [[name, "returning"]] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : null;
}

/** Terraform removes a resource before it powers any VM on, and a removal that fails holds back all that it depends on. */
export async function requireClusterRuns(installation: string, what: string, context: SiteContext): Promise<void> {
  const stored = listStates(await storedResources(context.provider), cluster).find(
    (each) => each.installation === installation,
  );
  if (!stored || !Object.values((await readNodesAway(stored, context)) ?? {}).includes("cluster off")) return;
  throw new SiteError(
    `This plan would remove ${what} from a cluster that is shut down.`,
    "Run `okd-site start` first, or take that change back to deploy the others.",
  );
}

/** `cdktf deploy` shows no review, so its plan says in a warning that it starts a cluster. */
export function planReturn({ prior, planned, replace }: Change<Cluster>, context: SiteContext): void {
  planned.nodes_away = null;
  if (!prior?.nodes_away || replace.size > 0 || planned.nodes === UNKNOWN) return;
  const details = describeClusterStart(prior.nodes_away);
  if (details) context.warn("This deploy starts the cluster, which is shut down", details.join(" "));
}

export async function applyReturn(planned: Cluster, prior: Cluster, context: SiteContext): Promise<void> {
  const { provider } = context;
  // A node that this deploy replaces is awaited as a newcomer.
  const isSame = ({ name }: RestartNode): boolean => isDeepStrictEqual(planned.nodes[name], prior.nodes[name]);
  if (!prior.nodes_away) return;
  const nodes = (await listNodes(prior, provider)).filter((node) => node.name in planned.nodes && isSame(node));
  const operation = { ...createOperationContext(planned, context, findProxmoxKey(nodes)), nodes };
  const machines = await readPower(operation);
  // The VMs have had their turn, so one that is still off is meant to be.
  const awaited = machines.filter((each) => !isOff(each) && prior.nodes_away?.[each.node.name]);
  if (awaited.length === 0 || isShutDown(machines)) return;

  const { renewed, refusals } = await bringBack(operation, {
    awaited: awaited.map(({ node }) => node.name),
    windowMinutes: known(provider.cluster(planned.cluster)).minutes.csr_window,
  });
  if (renewed.length > 0)
    context.warn(
      `The certificates of ${listed(renewed.map(shortName))} had expired, and were renewed`,
      "They expired while the VMs were off. Nothing is left to do.",
    );
  if (refusals.length > 0) context.warn("Certificate requests were left pending", refusals.join("\n"));
}
