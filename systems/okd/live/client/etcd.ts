import { SiteError, describeCause } from "../../../../model/errors";
import { Unreachable } from "../../../../net/connect";
import {
  CHECK_ENDPOINTS,
  ETCD_NAMESPACE,
  type EtcdMember,
  LIST_MEMBERS,
  hasOurOverride,
  hasOverride,
  parseHealthyEndpoints,
  parseMembers,
  renderOverridePatch,
  renderOverrideRemoval,
} from "../../etcd";
import { type KubeObject, PATHS, holds } from "../../kubernetes";
import { type KubernetesClient, KubernetesError } from "./client";
import type { ExecResult } from "./exec";

/** No pod of etcd gave an answer. That may pass, as when the members elect a new leader. */
export class EtcdctlError extends SiteError {
  constructor(args: readonly string[], causes: readonly string[]) {
    super(
      `\`etcdctl ${args.slice(0, 2).join(" ")}\` fails: ${causes.join("; ") || "etcd has no pod"}.`,
      "It runs in etcd's pods, which the API reaches through their kubelets. `okd-site status` shows a kubelet that lacks its serving certificate. Then deploy again.",
    );
  }
}

/** etcdctl gives each call five seconds, and prints nothing before it has asked every member. */
const SILENCE_MS = 30_000;

/** Runs etcdctl in one pod of etcd after another, until `read` finds its answer in the result. */
async function etcdctl<T>(
  client: KubernetesClient,
  args: readonly string[],
  read: (result: ExecResult) => T | undefined,
): Promise<T> {
  const pods = await client.list<KubeObject>(`${PATHS.etcdPods}?labelSelector=app%3Detcd`);
  const readyFirst = pods.toSorted((a, b) => Number(holds(b, "Ready")) - Number(holds(a, "Ready")));
  const causes: string[] = [];
  for (const { name: pod } of readyFirst.map(({ metadata }) => metadata)) {
    try {
      const container = { namespace: ETCD_NAMESPACE, pod, container: "etcdctl" };
      const result = await client.exec(container, ["etcdctl", ...args], { silenceMs: SILENCE_MS });
      const answer = read(result);
      if (answer !== undefined) return answer;
      causes.push(`in ${pod}, ${result.stderr.trim().split("\n").at(-1) || `it ends with ${result.exitCode}`}`);
    } catch (error) {
      if (!(error instanceof KubernetesError || error instanceof Unreachable)) throw error;
      causes.push(`in ${pod}, ${describeCause(error)}`);
    }
  }
  throw new EtcdctlError(args, causes);
}

/** Asks etcd itself, since what its operator reports can be a minute old. */
export async function readMembers(client: KubernetesClient): Promise<EtcdMember[]> {
  const members = await etcdctl(client, LIST_MEMBERS, ({ exitCode, stdout }) =>
    exitCode === 0 ? parseMembers(stdout) : undefined,
  );
  const healthy = await etcdctl(client, CHECK_ENDPOINTS, ({ stdout }) => parseHealthyEndpoints(stdout));
  return members.map((member) => ({ ...member, isHealthy: member.clientUrls.some((url) => healthy.includes(url)) }));
}

/** A member that is gone already counts as removed, since an earlier answer may have been lost. */
export async function removeMember(client: KubernetesClient, id: string): Promise<void> {
  await etcdctl(
    client,
    ["member", "remove", id],
    ({ exitCode, stderr }) => exitCode === 0 || stderr.includes("member not found") || undefined,
  );
}

/** With fewer than three members, etcd's operator makes no revision for a newcomer unless it is overridden. */
export async function setOverride(client: KubernetesClient): Promise<void> {
  const config = await client.request<KubeObject>("GET", PATHS.etcd);
  if (!hasOverride(config)) await client.request("PATCH", PATHS.etcd, renderOverridePatch());
}

export async function isOverrideOurs(client: KubernetesClient): Promise<boolean> {
  const config = await client.find<KubeObject>(PATHS.etcd);
  return config !== undefined && hasOurOverride(config);
}

export async function removeOverride(client: KubernetesClient): Promise<void> {
  const config = await client.request<KubeObject>("GET", PATHS.etcd);
  if (hasOurOverride(config)) await client.request("PATCH", PATHS.etcd, renderOverrideRemoval(config));
}
