/** The cluster operators' reports, and the cluster version that sums them up. */
import { type Condition, condition, holds } from "./objects";
import type { Payload } from "./payload";
import type { Store } from "./store";

export interface Situation {
  readonly controlPlaneUp: boolean;
  /** Whether the operators that come after the control plane have had their time. */
  readonly settled: boolean;
  /** The API servers roll out one more revision after the cluster version is available. */
  readonly lastRolloutDone: boolean;
  readonly hasRouters: boolean;
  /** Beside several control-plane nodes, the monitoring webhook wants two nodes that take ordinary pods. */
  readonly monitoringFits: boolean;
  /** Whether a name under *.apps leads to a router on port 443. */
  readonly routesWork: boolean;
  readonly etcdDegraded: boolean;
  /** Waiting has gone on for so long that it counts as failing. */
  readonly overdue: boolean;
}

interface Trouble {
  readonly reason: string;
  readonly message: string;
  readonly degraded?: boolean;
}

const MANIFESTS = 900;
/** The lab does in a moment what takes a cluster minutes, so an operator that has finished has been quiet this long. */
const QUIET_MS = 60_000;
const STARTING: Trouble = { reason: "Deploying", message: "Waiting for the first rollout" };

function troublesOf(situation: Situation, domain: string): Record<string, Trouble | undefined> {
  const { controlPlaneUp, settled, hasRouters, monitoringFits, routesWork, etcdDegraded, overdue } = situation;
  const early = controlPlaneUp ? undefined : STARTING;
  const late = settled ? undefined : STARTING;
  const unless = (fine: boolean, reason: string, message: string): Trouble | undefined =>
    fine ? undefined : { reason, message, degraded: overdue };
  const route = (reason: string, name: string): Trouble | undefined =>
    unless(routesWork, reason, `Get "https://${name}.apps.${domain}/healthz": EOF`);
  const afterEtcd = (reason: string, message: string): Trouble | undefined =>
    etcdDegraded ? { reason, message, degraded: true } : undefined;
  return {
    authentication:
      afterEtcd("APIServerDeployment_NoPod", "no oauth-apiserver pods available on any node") ??
      late ??
      route("OAuthServerRouteEndpointAccessibleController_EndpointUnavailable", "oauth-openshift"),
    console: late ?? route("RouteHealth_FailedGet", "console-openshift-console"),
    dns: early,
    etcd:
      afterEtcd(
        "EtcdMembers_UnhealthyMembers",
        "EtcdMembersDegraded: members are unhealthy: etcdserver: request timed out",
      ) ?? early,
    ingress:
      late ??
      unless(hasRouters, "IngressUnavailable", 'The "default" ingress controller has no pod that can be scheduled') ??
      route("CanaryChecksRepetitiveFailures", "canary-openshift-ingress-canary"),
    "kube-apiserver": early,
    "kube-controller-manager": early,
    "kube-scheduler": early,
    "machine-config": early,
    monitoring:
      late ??
      unless(
        monitoringFits,
        "UpdatingPrometheusOperatorFailed",
        "waiting for DeploymentRollout of openshift-monitoring/prometheus-operator-admission-webhook: got 1 unavailable replicas",
      ),
    network: early,
    "openshift-apiserver": afterEtcd("APIServices_Error", "apiservices are not available") ?? late,
  };
}

export function reportOperators(store: Store, payload: Payload, situation: Situation): void {
  const { release, releaseImage, domain } = payload;
  const troubles = Object.entries(troublesOf(situation, domain));
  for (const [name, trouble] of troubles) {
    const isRolling = name === "kube-apiserver" && !situation.lastRolloutDone;
    const work =
      trouble ?? (isRolling ? { reason: "NodeInstaller", message: "1 node is at an older revision" } : undefined);
    const conditions = [
      condition("Available", !trouble, trouble?.reason, trouble?.message),
      condition("Progressing", work !== undefined, work?.reason, work?.message),
      trouble?.degraded ? condition("Degraded", true, trouble.reason, trouble.message) : condition("Degraded", false),
    ];
    const old = store.get("clusteroperators", name)?.status.conditions;
    const versions = trouble ? [] : [{ name: "operator", version: release }];
    const status = { conditions: store.dated(conditions, old, work ? 0 : QUIET_MS), versions };
    store.put("clusteroperators", { metadata: { name }, spec: {}, status });
  }

  const old = store.get("clusterversions", "version");
  const waiting = troubles.filter(([, trouble]) => trouble).map(([name]) => name);
  const failing = troubles.filter(([, trouble]) => trouble?.degraded).map(([name]) => name);
  const installed = waiting.length === 0 || holds(old, "Available");
  const done = Math.round(MANIFESTS * (1 - (0.43 * waiting.length) / troubles.length));
  const percent = Math.floor((100 * done) / MANIFESTS);
  const progress = `Working towards ${release}: ${done} of ${MANIFESTS} done (${percent}% complete)`;
  const failure = failureOf(failing);
  const conditions = [
    condition("Available", installed, undefined, installed ? `Done applying ${release}` : undefined),
    failure,
    installed
      ? condition("Progressing", false, undefined, `Cluster version is ${release}`)
      : condition("Progressing", true, failure.reason, `${progress}, waiting on ${waiting.join(", ")}`),
  ];
  // From the end of the install on, the version operator reports the rest.
  if (old && holds(old, "Available")) {
    const merged = old.status.conditions.map((entry) => (entry.type === failure.type ? failure : entry));
    const status = { ...old.status, conditions: store.dated(merged, old.status.conditions) };
    store.put("clusterversions", { ...old, status });
    return;
  }
  const desired = { version: release, image: releaseImage };
  const history = [{ ...desired, state: installed ? "Completed" : "Partial" }];
  const status = { desired, history, conditions: store.dated(conditions, old?.status.conditions) };
  store.put("clusterversions", { metadata: { name: "version", generation: 1 }, spec: {}, status });
}

function failureOf(operators: readonly string[]): Condition {
  const lines = operators.map((name) => `Cluster operator ${name} is not available`);
  if (lines.length <= 1)
    return condition("Failing", lines.length > 0, lines[0] && "ClusterOperatorNotAvailable", lines[0]);
  return condition(
    "Failing",
    true,
    "MultipleErrors",
    `Multiple errors are preventing progress:\n* ${lines.join("\n* ")}`,
  );
}
