/** This module reads what the cluster says before and during an upgrade. */
import { SiteError } from "../../../../model/errors";
import { type ClusterVersion, findCompletedRelease, findReleaseUnderWay } from "../../cluster-version";
import type { Pool } from "../../health";
import { type KubeObject, PATHS } from "../../kubernetes";
import type { UpgradeFacts } from "../../upgrade-blockers";
import { describePools, describeUpgrade } from "../../upgrade-progress";
import type { KubernetesClient } from "./client";

export const ADMIN_ACKS = "/api/v1/namespaces/openshift-config/configmaps/admin-acks";
const ADMIN_GATES = "/api/v1/namespaces/openshift-config-managed/configmaps/admin-gates";

export async function readUpgradeFacts(client: KubernetesClient): Promise<UpgradeFacts> {
  const readData = async (path: string): Promise<Record<string, string>> =>
    (await client.find<{ data?: Record<string, string> }>(path))?.data ?? {};
  const version = await client.find<ClusterVersion>(PATHS.version);
  const running = version && findCompletedRelease(version);
  if (!running)
    throw new SiteError(
      "The cluster has not completed its install, so it cannot be upgraded.",
      "Put release back, and deploy until the install is done.",
    );
  const [operators, gates, acks, pools] = await Promise.all([
    client.list<KubeObject>(PATHS.operators),
    readData(ADMIN_GATES),
    readData(ADMIN_ACKS),
    client.list<Pool>(PATHS.pools),
  ]);
  const pausedPools = pools.filter(({ spec }) => spec?.paused).map(({ metadata }) => metadata.name);
  return { version, running, operators, gates, acks, pausedPools };
}

/** A release is `settled` once the pools are done too, since the workers may trail the cluster version by hours. */
export type UpgradeState =
  | { readonly phase: "applying"; readonly release: string; readonly progress: string }
  | { readonly phase: "rolling"; readonly release: string; readonly progress: string }
  | { readonly phase: "settled"; readonly release: string };

/** Returns undefined during the install. */
export async function readUpgradeState(
  client: KubernetesClient,
  version: ClusterVersion,
): Promise<UpgradeState | undefined> {
  const release = findCompletedRelease(version);
  if (!release) return undefined;
  const pools = describePools(await client.list<Pool>(PATHS.pools));
  const underWay = findReleaseUnderWay(version);
  if (underWay)
    return { phase: "applying", release: underWay, progress: [describeUpgrade(version), ...pools].join("; ") };
  return pools.length > 0 ? { phase: "rolling", release, progress: pools.join("; ") } : { phase: "settled", release };
}
