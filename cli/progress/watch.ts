/** Looks at a site again and again while a command waits for it. */
import { setTimeout as sleep } from "node:timers/promises";
import { findCauses } from "../../checks";
import { type Survey, kubernetes } from "../../checks/survey";
import type { Finding } from "../../model/findings";
import type { ClusterVersion } from "../../systems/okd/cluster-version";
import { PATHS } from "../../systems/okd/kubernetes";
import { JournalReader } from "../../systems/okd/live/checks/log/reader";
import { progress } from "../../systems/okd/live/checks/questions";
import { type NodeStatus, type SiteStatus, readSiteStatus } from "../../systems/okd/live/checks/site-status";
import { readUpgradeState } from "../../systems/okd/live/client/upgrade";
import type { ClusterRow } from "./board";

const LONGEST_PAUSE_MS = 10_000;

function describeNode(
  { role, vm, script, ignition, csr, ready, waitingFor }: NodeStatus,
  isInCluster: boolean,
): string {
  if (vm === "absent") return waitingFor ? `waits for ${waitingFor}` : isInCluster ? "has no VM" : "has no VM yet";
  if (vm === "stopped") return "is off";
  if (ready) return "Ready";
  if (waitingFor) return `waits for ${waitingFor}`;
  if (csr?.endsWith("pending")) return "asks to join";
  if (csr) return "has joined, and is not Ready yet";
  if (ignition) return role === "bootstrap" ? "has its config" : isInCluster ? "is not Ready" : "installs its system";
  if (script) return "boots the installer";
  if (vm === "running") return "is switched on";
  return vm === "bare metal" ? "waits for you to switch it on" : "is not seen yet";
}

async function describeUpgrade(survey: Survey): Promise<string | undefined> {
  const client = await survey.ask(kubernetes);
  const version = await client?.request<ClusterVersion>("GET", PATHS.version);
  if (!client || !version || (version.status?.history?.length ?? 0) < 2) return undefined;
  const state = await readUpgradeState(client, version);
  if (!state || state.phase === "settled") return undefined;
  return `${state.phase === "applying" ? "upgrading to" : "updating the nodes of"} ${state.release}: ${state.progress}`;
}

export class SiteWatch {
  row?: ClusterRow;
  phase?: SiteStatus["phase"];
  /** This is the first finding of `status`, once two looks in a row have had it. */
  finding?: Finding;
  private suspect?: Finding;
  private readonly journals = new JournalReader();

  constructor(private readonly createSurvey: () => Survey) {}

  /** The pauses grow, so a short command is followed closely and a long one gently. */
  async follow(isWaiting: () => boolean, signal: AbortSignal): Promise<void> {
    const start = performance.now();
    const repeat = async (work: () => Promise<void>, leastMs: number, slowness: number): Promise<void> => {
      const pause = (): number => Math.min(slowness * LONGEST_PAUSE_MS, leastMs + (performance.now() - start) / 30);
      while (await sleep(pause(), true, { signal }).catch(() => false)) await work();
    };
    await Promise.all([repeat(() => this.look(), 500, 1), repeat(() => this.diagnose(isWaiting()), 4000, 3)]);
  }

  /** A look fails while Terraform rewrites its state. The next one makes up for it. */
  async look(): Promise<void> {
    const survey = this.createSurvey();
    const status = await readSiteStatus(survey).catch(() => undefined);
    if (!status || status.phase === "not deployed") return;
    const { phase, nodes, operators } = status;
    const cluster = await survey.ask(progress).catch(() => undefined);
    const joined = new Set(cluster?.nodes.map(({ metadata }) => metadata.name));
    this.phase = phase;
    this.row = {
      domain: survey.topology.domain,
      nodes: nodes.map((node) => ({
        name: node.name,
        state: describeNode(node, joined.has(`${node.name}.${survey.topology.domain}`)),
        isReady: node.ready === true && node.vm !== "stopped",
      })),
      operators: operators && { done: operators.available, total: operators.total },
      upgrade: phase === "installed" ? await describeUpgrade(survey).catch(() => undefined) : undefined,
    };
  }

  private async diagnose(isWaiting: boolean): Promise<void> {
    const [first] = isWaiting ? await findCauses(this.createSurvey(), this.journals).catch(() => []) : [];
    // What a deploy is about to put right shows once, and is gone at the next look.
    this.finding = first?.rule === this.suspect?.rule ? first : undefined;
    this.suspect = first;
  }
}
