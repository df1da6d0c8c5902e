import { isDeepStrictEqual } from "node:util";
import type { State } from "../../../../model/attributes";
import { SiteError, describeCause } from "../../../../model/errors";
import { MINUTE_MS } from "../../../../model/time";
import { poll } from "../../../../net/retry";
import { failedWait } from "../../../../operations/diagnosis";
import { guard, requireUnexpired } from "../../../../operations/guards/control-plane";
import { noteDissolved, settleControlPlane } from "../../../../operations/members/apply";
import type { Resource } from "../../../../provider/protocol/types";
import { type Session, type SiteContext, known } from "../../../../provider/session";
import { cluster } from "../../attributes";
import { type ExpectedNode, joinWindow } from "../../csr";
import { type KubeNode, type KubeObject, PATHS, findCondition, holds, isInstalled, isStable } from "../../kubernetes";
import { isReserved } from "../../node-settings/node";
import { Approver } from "../client/approver";
import type { KubernetesClient } from "../client/client";
import { readBootstrap } from "../client/progress";
import { routerAuthority, withAuthority } from "../client/router-authority";
import { applyConfig, planConfig, readWaitingSettings } from "./cluster-config";
import { applyKubeconfig, planKubeconfig, trustCertificates } from "./cluster-kubeconfig";
import { applyReturn, planReturn, readNodesAway } from "./cluster-power";
import { applyRelease, planRelease, readRunningRelease } from "./cluster-release";
import { applyRestarts, readWaitingRestarts } from "./cluster-restarts";
import { applySettings, confirmKernels, planSettings, prepareNodes, readDrift } from "./cluster-settings";

type Cluster = State<typeof cluster.attributes>;

const PROBE_MS = 10_000;

function expectedNodes(
  { nodes }: Cluster,
  awaited: readonly string[],
  minutes: { csr_window: number },
): Map<string, ExpectedNode> {
  const entries = Object.entries(nodes).map(
    ([name, { ip, further_ips, started_at, bare_metal }]): [string, ExpectedNode] => {
      // Nobody knows when a physical machine is powered on, so it may ask while this deploy waits for it.
      const isOpen = bare_metal && awaited.includes(name);
      return [
        name,
        { ip, furtherIps: further_ips ?? [], window: joinWindow(started_at, isOpen ? Infinity : minutes.csr_window) },
      ];
    },
  );
  return new Map(entries);
}

/** Says what an install still lacks once its nodes are Ready, or returns undefined if nothing. */
async function missingFromInstall(client: KubernetesClient): Promise<string | undefined> {
  const version = await client.find<KubeObject>(PATHS.version);
  if (!isInstalled(version))
    return `the cluster version is not available (${findCondition(version, "Progressing")?.message ?? "no status yet"})`;
  const operators = await client.list<KubeObject>(PATHS.operators);
  const unstable = operators.filter((each) => !isStable(each, new Date())).map(({ metadata }) => metadata.name);
  return unstable.length > 0 ? `these operators are not stable yet: ${unstable.join(", ")}` : undefined;
}

/** Says what the wait is still missing, or returns undefined if nothing. */
async function missingFrom(
  client: KubernetesClient,
  approver: Approver,
  awaited: readonly string[],
  isInstall: boolean,
): Promise<string | undefined> {
  try {
    await approver.sweep();
    const joined = (await client.list<KubeNode>(PATHS.nodes)).filter((node) => !isReserved(node));
    const nodes = new Map(joined.map((node) => [node.metadata.name, node]));
    const lacks = awaited.flatMap((name) => {
      const node = nodes.get(name);
      const late = approver.lateRequestOf(name);
      // A kubelet drops its request after 15 minutes and makes another, so an earlier one is of no use.
      if (!node && late) throw new SiteError(`${name} cannot join, so waiting cannot help.`, `Left pending: ${late}`);
      if (!node) return [`${name} has not joined`];
      return holds(node, "Ready")
        ? approver.hasServingCertificate(node)
          ? []
          : [`${name} has no serving certificate`]
        : [`${name} is not Ready`];
    });
    if (lacks.length > 0)
      return lacks.length > 5 ? `${lacks.slice(0, 5).join(", ")}, and ${lacks.length - 5} more` : lacks.join(", ");
    return isInstall ? await missingFromInstall(client) : undefined;
  } catch (error) {
    if (error instanceof SiteError) throw error;
    return `the API fails (${describeCause(error)})`;
  }
}

async function waitFor(
  state: Cluster,
  awaited: readonly string[],
  isInstall: boolean,
  context: SiteContext,
): Promise<Cluster> {
  const { provider, signal } = context;
  const { minutes } = known(provider.cluster(state.cluster));
  const client = provider.kubernetes(state, PROBE_MS);
  const approver = new Approver(client, expectedNodes(state, awaited, minutes), prepareNodes(state, client));

  async function phase(key: "bootstrap" | "ready", check: () => Promise<string | undefined>): Promise<void> {
    let missing: string | undefined;
    const look = async (): Promise<true | undefined> => {
      missing = await check();
      return missing ? undefined : true;
    };
    if (await poll(look, minutes[key] * MINUTE_MS, signal)) return;
    const notes = approver.refusals().map((line) => `Left pending: ${line}`);
    throw await failedWait(state, context, { missing, minutes: minutes[key], limit: `${key}Minutes`, notes });
  }

  let authority: string | undefined;
  const stop = new AbortController();
  const watching = approver.watch(stop.signal);
  try {
    if (isInstall) {
      await phase("bootstrap", async () => {
        const bootstrap = await readBootstrap(client);
        if (bootstrap.state === "complete") return undefined;
        if (bootstrap.state === "leaving") return "bootstrap is still a member of etcd";
        requireUnexpired(state.boot_deadline, "waiting cannot help");
        return bootstrap.state === "unknown"
          ? `the API at ${state.api_address}:6443 does not answer (${bootstrap.cause})`
          : "bootstrap has not completed";
      });
    }
    // The install cannot finish while the load balancer leads to a pool that the routers have not moved to.
    if (isInstall && state.node_settings) {
      await phase("ready", () => missingFrom(client, approver, awaited, false));
      await applySettings(state, undefined, context);
    }
    await phase("ready", () => missingFrom(client, approver, awaited, isInstall));
    if (isInstall) {
      await phase("ready", async () => {
        authority = await routerAuthority(client).catch(() => undefined);
        return authority ? undefined : "the cluster has not published its routers' authority";
      });
    }
  } finally {
    stop.abort();
    await watching;
  }
  const refusals = approver.refusals();
  if (refusals.length > 0)
    context.warn(
      `${refusals.length} certificate request${refusals.length === 1 ? " was" : "s were"} left pending`,
      refusals.join("\n"),
    );
  return authority ? { ...state, admin_kubeconfig: withAuthority(state.kubeconfig, authority) } : state;
}

/** This resource exists once the cluster is installed. A failed wait stores nothing, so the next deploy waits again. */
export const clusterResource: Resource<typeof cluster.attributes, Session> = {
  declaration: cluster,
  // Hooks run again when the kubeconfig changes, so an installed cluster keeps the one that it had.
  upgrades: { 1: (stored) => ({ ...stored, admin_kubeconfig: stored.kubeconfig }) },
  async read(state, context) {
    // These run side by side, so that a silent API costs the plan one time-out.
    const [nodes_away, running_release, restarts_waiting, settings_drift, settings_waiting] = await Promise.all([
      readNodesAway(state, context),
      readRunningRelease(state, context),
      readWaitingRestarts(state, context),
      readDrift(state, context),
      readWaitingSettings(state, context),
    ]);
    return { ...state, nodes_away, running_release, restarts_waiting, settings_drift, settings_waiting };
  },
  async plan(change, context) {
    change.planned.restarts_waiting = null;
    planReturn(change, context);
    await planSettings(change, context);
    planKubeconfig(change, context);
    await planConfig(change, context);
    return planRelease(change, context);
  },
  planDelete: (state, { provider }) => guard(state, "destroy the cluster and its control plane", provider, "Keep it"),
  create: async (planned, context) =>
    trustCertificates(await waitFor(planned, Object.keys(planned.nodes), true, context), context),
  async update(planned, prior, context) {
    // Only newcomers are awaited: a broken node must not keep another from being added or removed.
    const awaited = Object.keys(planned.nodes).filter(
      (name) => !isDeepStrictEqual(planned.nodes[name], prior.nodes[name]),
    );
    // A newcomer may need the nodes that are returning, and one of those that is broken must not keep it from joining.
    const waits = [
      applyReturn(planned, prior, context),
      ...(awaited.length > 0 ? [waitFor(planned, awaited, false, context)] : []),
    ];
    await Promise.allSettled(waits);
    await Promise.all(waits);
    if (!isDeepStrictEqual(planned.nodes, prior.nodes)) await settleControlPlane(planned, awaited, context);
    const newKernels = await applySettings(planned, prior, context);
    // A node that an interrupted restart has left out of service would stop the upgrade at its gate.
    await applyRestarts(planned, prior, context, newKernels);
    await confirmKernels(planned, newKernels, context);
    // An upgrade may need the new proxy, mirror or pull secret.
    await applyConfig(planned, prior, context);
    await applyRelease(planned, prior, context);
    return applyKubeconfig(planned, prior, context);
  },
  delete: (state, { provider }) => noteDissolved(state, provider),
};
