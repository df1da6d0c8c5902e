import { setTimeout as sleep } from "node:timers/promises";
import type { Topology } from "../model/topology";
import { findInstallation, readResources } from "../project/stacks";
import type { ClusterVersion } from "../systems/okd/cluster-version";
import { PATHS } from "../systems/okd/kubernetes";
import { describeProgress, readProgress } from "../systems/okd/live/checks/progress";
import { KubernetesClient } from "../systems/okd/live/client/client";
import { readUpgradeState } from "../systems/okd/live/client/upgrade";
import { colors, printable } from "./output";

const PROBE_MS = 5000;
const HEARTBEAT_MS = 60_000;

/** Undefined unless the cluster is being upgraded. */
async function describeUpgrade(client: KubernetesClient): Promise<string | undefined> {
  try {
    const version = await client.request<ClusterVersion>("GET", PATHS.version);
    if ((version.status?.history?.length ?? 0) < 2) return undefined;
    const state = await readUpgradeState(client, version);
    if (!state || state.phase === "settled") return undefined;
    return `${state.phase === "applying" ? "upgrading to" : "updating the nodes of"} ${state.release}: ${state.progress}`;
  } catch {
    return undefined;
  }
}

/** Reports the progress of an install or an upgrade whenever it changes, from the moment the state holds a kubeconfig. */
export async function followInstall(
  stackDir: string,
  { domain, apiVip, masters, workers }: Topology,
  say: (news: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const declared = [...masters, ...workers].map(({ fqdn }) => fqdn);
  const start = performance.now();
  let last = { text: "", at: start, isAnswered: false };
  let client: KubernetesClient | undefined;
  for (let isLastRound = false; !isLastRound;) {
    await sleep(Math.min(10_000, 500 + (performance.now() - start) / 30), undefined, { signal }).catch(() => undefined);
    isLastRound = signal.aborted;
    // While nothing answers, the certificates may be about to be replaced.
    const installation = findInstallation(last.isAnswered ? [] : await readResources(stackDir).catch(() => []), domain);
    if (installation) client = new KubernetesClient(installation.kubeconfig, apiVip, PROBE_MS);
    if (!client) continue;
    const progress = await readProgress(client);
    const upgrade = progress.version && (await describeUpgrade(client));
    const text = upgrade ? printable(upgrade) : describeProgress(progress, declared);
    const isNews = text !== last.text || performance.now() - last.at > HEARTBEAT_MS;
    if (isNews) say(colors.cyan(text));
    last = { text, at: isNews ? performance.now() : last.at, isAnswered: progress.phase !== "waiting for the API" };
  }
}
