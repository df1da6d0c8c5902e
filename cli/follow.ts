import { setTimeout as sleep } from "node:timers/promises";
import type { Topology } from "../model/topology";
import { findInstallation, readResources } from "../project/stacks";
import { describeProgress, readProgress } from "../systems/okd/live/checks/progress";
import { KubernetesClient } from "../systems/okd/live/client/client";
import { colors } from "./output";

const PROBE_MS = 5000;
const HEARTBEAT_MS = 60_000;

/** Reports the install's progress whenever it changes, from the moment the state holds a kubeconfig. */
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
    const text = describeProgress(progress, declared);
    const isNews = text !== last.text || performance.now() - last.at > HEARTBEAT_MS;
    if (isNews) say(colors.cyan(text));
    last = { text, at: isNews ? performance.now() : last.at, isAnswered: progress.phase !== "waiting for the API" };
  }
}
