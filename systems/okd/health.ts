/** Decides from the cluster's own objects whether it can spare a node. */
import { type KubeNode, type KubeObject, findCondition, holds, isControlPlane } from "./kubernetes";

/** An operand is the object `etcds/cluster` or `kubeapiservers/cluster`. */
export interface Operand extends KubeObject {
  readonly status?: KubeObject["status"] & {
    readonly latestAvailableRevision?: number;
    readonly nodeStatuses?: readonly {
      readonly nodeName: string;
      readonly currentRevision?: number;
      readonly targetRevision?: number;
    }[];
  };
}

export interface Budget {
  readonly metadata: { readonly generation?: number };
  readonly status?: { readonly disruptionsAllowed?: number; readonly observedGeneration?: number };
}

export interface Pool extends KubeObject {
  readonly spec?: { readonly paused?: boolean; readonly configuration?: { readonly name?: string } };
}

export interface GuardPod extends KubeObject {
  readonly spec?: { readonly nodeName?: string };
}

/** The gate reads these objects. One that the cluster lacks is undefined. */
export interface HealthFacts {
  readonly nodes: readonly KubeNode[];
  readonly etcd?: Operand;
  readonly apiServers?: Operand;
  /** The ConfigMap `etcd-endpoints` gives each voter's address, by its id. */
  readonly endpoints?: Readonly<Record<string, string>>;
  readonly budget?: Budget;
  readonly guards: readonly GuardPod[];
  readonly pools: readonly Pool[];
}

export interface HealthQuestion {
  /**
   * The node with this full name is about to go. Its own state is no obstacle: it may be cordoned, drained or dead.
   * @default - the whole cluster must be healthy
   */
  readonly node?: string;
  /** These workers leave too, so their state is no obstacle either. A control-plane node here is ignored. */
  readonly alsoLeaving?: readonly string[];
  /** If this is true, other workers may be down. @default false */
  readonly ignoreLostWorkers?: boolean;
  /** etcd must have this many voters. @default - one on each control-plane Node */
  readonly voters?: number;
}

export interface HealthProblem {
  readonly kind: "api" | "node" | "member" | "quorum" | "revision" | "budget" | "pool";
  /** The message is a sentence without its full stop. */
  readonly message: string;
  readonly remedy: string;
  /** If this is true, a healthy cluster also goes through this state, and leaves it by itself. */
  readonly mayPass?: boolean;
}

export interface Voter {
  readonly id: string;
  readonly address: string;
  /** The node is absent for a stale member, whose Node is gone. */
  readonly node?: string;
}

const MACHINE_CONFIG = "machineconfiguration.openshift.io/";
const REVIVE = "Start that machine, or replace it by raising its generation.";

const problem = (kind: HealthProblem["kind"], message: string, remedy: string): HealthProblem => ({
  kind,
  message,
  remedy,
});
const passing = (
  kind: HealthProblem["kind"],
  message: string,
  remedy = "Wait until the cluster has finished.",
): HealthProblem => ({
  ...problem(kind, message, remedy),
  mayPass: true,
});
const unreported = (kind: HealthProblem["kind"], what: string): HealthProblem =>
  problem(kind, `The cluster does not report ${what}`, "`okd-site status` shows which operator is failing.");

export function listVoters({ nodes, endpoints = {} }: Pick<HealthFacts, "nodes" | "endpoints">): Voter[] {
  const masters = nodes.filter(isControlPlane);
  // The ConfigMap can hold one address under two keys while the operator changes over.
  const ids = new Map(Object.entries(endpoints).map(([id, address]) => [address, id]));
  return [...ids].map(([address, id]) => ({
    id,
    address,
    node: masters.find(({ status }) => status?.addresses?.some((each) => each.address === address))?.metadata.name,
  }));
}

/** Lists the members that etcd's operator names in "2 of 3 members are available, NAME is unhealthy". */
export function listUnhealthyMembers(etcd: Operand | undefined): string[] {
  const { status, message = "" } = findCondition(etcd, "EtcdMembersDegraded") ?? {};
  if (status !== "True") return [];
  return [...message.matchAll(/([^\s,]+) (?:is unhealthy|has not started)/g)].flatMap(([, name]) => name ?? []);
}

/** Lists the reasons why the cluster cannot spare the node. The list is empty when it can. */
export function findHealthProblems(facts: HealthFacts, question: HealthQuestion = {}): HealthProblem[] {
  const { node: leaving, alsoLeaving = [], ignoreLostWorkers } = question;
  if (leaving !== undefined && isAlreadyDown(facts, leaving)) return [];
  const staying = facts.nodes.filter(
    (node) => node.metadata.name !== leaving && (isControlPlane(node) || !alsoLeaving.includes(node.metadata.name)),
  );
  const lost = staying.filter((node) => !holds(node, "Ready") && (isControlPlane(node) || !ignoreLostWorkers));
  const own = facts.nodes.find(({ metadata }) => metadata.name === leaving);
  const isBroken =
    own !== undefined && (!holds(own, "Ready") || listUnhealthyMembers(facts.etcd).includes(own.metadata.name));
  return [
    ...lost.map(describeLostNode),
    ...checkMembers(facts, question),
    ...checkRevisions("etcd", facts.etcd, staying, isBroken),
    ...checkRevisions("the API server", facts.apiServers, staying, isBroken),
    ...checkGuards(facts, staying),
    ...checkPools(facts.pools),
    ...checkConfigs(facts.pools, staying, own),
  ];
}

/**
 * A node that is already down may always go. A master's silent kubelet does not prove that, since its etcd may still
 * vote.
 */
function isAlreadyDown(facts: HealthFacts, name: string): boolean {
  const node = facts.nodes.find(({ metadata }) => metadata.name === name);
  if (holds(node, "Ready")) return false;
  if (node && !isControlPlane(node)) return true;
  const unhealthy = listUnhealthyMembers(facts.etcd);
  const voters = listVoters(facts);
  if (unhealthy.includes(name)) return true;
  if (node) return voters.length > 0 && !voters.some((voter) => voter.node === name);
  return voters.filter((voter) => voter.node === undefined).length <= unhealthy.length;
}

function describeLostNode(node: KubeNode): HealthProblem {
  const remedy = isControlPlane(node) ? REVIVE : "Start that machine, raise its generation or remove it from the site.";
  return problem("node", `${node.metadata.name} is not Ready`, remedy);
}

function checkMembers(facts: HealthFacts, { node: leaving, voters: expected }: HealthQuestion): HealthProblem[] {
  const voters = listVoters(facts);
  const reports = ["EtcdMembersDegraded", "EtcdMembersProgressing"].flatMap(
    (type) => findCondition(facts.etcd, type) ?? [],
  );
  if (voters.length === 0 || reports.length < 2) return [unreported("member", "etcd's members")];

  const unhealthy = listUnhealthyMembers(facts.etcd);
  const isOnlyLeaving = unhealthy.length > 0 && unhealthy.every((name) => name === leaving);
  const complaint = isOnlyLeaving ? undefined : reports.find(({ status }) => status !== "False");
  const problems = complaint
    ? [
        passing(
          "member",
          `etcd reports: ${complaint.message ?? complaint.type}`,
          "Start or replace a member that stays down.",
        ),
      ]
    : [];
  for (const { id, address } of voters.filter(({ node }) => node === undefined)) {
    const remedy = `Start that node or raise its generation. If the site no longer has it, run \`etcdctl member remove ${id}\`.`;
    problems.push(problem("member", `etcd still counts a member at ${address}, which has no Node`, remedy));
  }
  for (const { name } of facts.nodes.filter(isControlPlane).map(({ metadata }) => metadata)) {
    if (name !== leaving && !voters.some(({ node }) => node === name))
      problems.push(passing("member", `${name} is not a voting member of etcd`));
  }
  if (expected !== undefined && voters.length !== expected)
    problems.push(passing("member", `etcd has ${voters.length} voting members instead of ${expected}`));
  // Only two voters are refused here, since a single node has no quorum to keep.
  if (voters.length === 2 && leaving !== undefined && !isOnlyLeaving && voters.some(({ node }) => node === leaving)) {
    const message = `etcd has only two members, so it stops without ${leaving}`;
    problems.push(problem("quorum", message, "First bring the control plane back to three nodes."));
  }
  return problems;
}

/**
 * A rollout never gets past a broken node, so when the leaving node is broken, only a node that is restarting counts.
 */
function checkRevisions(
  what: string,
  operand: Operand | undefined,
  staying: readonly KubeNode[],
  isLeavingBroken: boolean,
): HealthProblem[] {
  const { latestAvailableRevision: latest, nodeStatuses = [] } = operand?.status ?? {};
  if (latest === undefined) return [unreported("revision", `the revisions of ${what}`)];
  const behind = staying
    .filter(isControlPlane)
    .map(({ metadata }) => metadata.name)
    .filter((name) => {
      const status = nodeStatuses.find(({ nodeName }) => nodeName === name);
      return isLeavingBroken ? Boolean(status?.targetRevision) : status?.currentRevision !== latest;
    });
  if (behind.length === 0) return [];
  return [passing("revision", `Revision ${latest} of ${what} has not reached ${behind.join(", ")}`)];
}

function checkGuards({ nodes, guards, budget }: HealthFacts, staying: readonly KubeNode[]): HealthProblem[] {
  const masters = nodes.filter(isControlPlane);
  if (masters.length <= 1) return [];
  if (!budget) return [unreported("budget", "the disruption budget etcd-guard-pdb")];
  const unguarded = masters.filter(
    ({ metadata }) =>
      !guards.some(
        (pod) => pod.spec?.nodeName === metadata.name && holds(pod, "Ready") && !pod.metadata.deletionTimestamp,
      ),
  );
  const problems = unguarded
    .filter((node) => staying.includes(node) && holds(node, "Ready"))
    .map(({ metadata: { name }, spec }) =>
      spec?.unschedulable
        ? problem("budget", `${name} is cordoned and has no etcd guard`, `Run \`oc adm uncordon ${name}\`.`)
        : passing("budget", `The etcd guard on ${name} is not Ready`),
    );
  // A missing guard already explains an exhausted budget. If it is the leaving node's own, that node has used the
  // disruption.
  if (unguarded.length > 0) return problems;
  const { disruptionsAllowed = 0, observedGeneration } = budget.status ?? {};
  if (disruptionsAllowed >= 1 && observedGeneration === budget.metadata.generation) return [];
  const remedy = "Wait, or look at `oc describe pdb -n openshift-etcd etcd-guard-pdb`.";
  return [passing("budget", "The disruption budget etcd-guard-pdb allows no disruption", remedy)];
}

/** A pool stops being Updated for any cordoned or dead node, the leaving one too. So its nodes are asked about that. */
function checkPools(pools: readonly Pool[]): HealthProblem[] {
  if (pools.length === 0) return [unreported("pool", "its machine config pools")];
  return pools.flatMap((pool) => {
    const { name } = pool.metadata;
    if (!holds(pool, "Degraded") || (holds(pool, "NodeDegraded") && !holds(pool, "RenderDegraded"))) return [];
    const cause = findCondition(pool, "RenderDegraded")?.message || findCondition(pool, "Degraded")?.message;
    const message = `The machine config pool ${name} is degraded${cause ? `: ${cause}` : ""}`;
    return [problem("pool", message, `Look at \`oc describe machineconfigpool ${name}\`.`)];
  });
}

interface ConfigReport {
  /** A node is `queued` while its pool has a newer config, and has not told it to take that. */
  readonly state: "done" | "queued" | "updating" | "degraded";
  readonly pool?: string;
  readonly reason?: string;
}

function readConfig({ metadata: { annotations = {} } }: KubeNode, pools: readonly Pool[]): ConfigReport {
  const [state = "", reason, current, desired] = ["state", "reason", "currentConfig", "desiredConfig"].map(
    (field) => annotations[MACHINE_CONFIG + field],
  );
  const pool = /^rendered-(.+)-[^-]+$/.exec(desired ?? "")?.[1];
  if (["Degraded", "Unreconcilable"].includes(state)) return { state: "degraded", pool, reason };
  if (state !== "Done" || current !== desired) return { state: "updating", pool };
  const spec = pools.find(({ metadata }) => metadata.name === pool)?.spec;
  return { state: spec && !spec.paused && spec.configuration?.name !== current ? "queued" : "done", pool };
}

function checkConfigs(pools: readonly Pool[], staying: readonly KubeNode[], leaving?: KubeNode): HealthProblem[] {
  const own = leaving && readConfig(leaving, pools);
  // A pool's queue waits for a node that is degraded, cordoned or down, so that node cannot wait for the queue.
  const holdsUpPool = own?.state === "degraded" || leaving?.spec?.unschedulable || !holds(leaving, "Ready");
  const asked = leaving && own?.state === "updating" ? [leaving, ...staying] : staying;
  return asked
    .filter((node) => holds(node, "Ready"))
    .flatMap((node) => {
      const { name } = node.metadata;
      const { state, pool, reason } = readConfig(node, pools);
      const subject = pool ? `The machine config pool ${pool}` : "A machine config pool";
      const isSamePool = own !== undefined && own.pool === pool;
      if (state === "done" || (state === "queued" && isSamePool && holdsUpPool)) return [];
      if (state !== "degraded") return [passing("pool", `${subject} has yet to update ${name}`)];
      // Degraded workers must not keep each other from being rebuilt.
      if (isSamePool && own.state === "degraded" && !isControlPlane(node)) return [];
      const remedy = "Mend what that node reports, or rebuild it by raising its generation.";
      return [problem("pool", `${subject} is degraded on ${name}${reason ? `: ${reason}` : ""}`, remedy)];
    });
}
