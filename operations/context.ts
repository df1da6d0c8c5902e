/** What every step on a running cluster needs, whether the provider or a command runs it. */
import type { Site } from "../model/site/schema";
import type { Topology } from "../model/topology";
import { announceStep } from "../net/progress";
import { type ClusterSettings, type SiteContext, known } from "../provider/session";
import type { KubernetesClient } from "../systems/okd/live/client/client";
import type { ProxmoxClient } from "../systems/proxmox/live/client";

/** Time limits in minutes, as under `timeouts`. */
export type Limits = Pick<ClusterSettings["minutes"], "drain" | "ready" | "upgrade">;

export interface OperationContext {
  readonly client: KubernetesClient;
  /** Made on first use, since a site of physical machines has no Proxmox. */
  readonly proxmox: () => ProxmoxClient;
  /** Absent for a cluster that is put together from the single constructs. A command always has it. */
  readonly topology?: Topology;
  readonly minutes: Limits;
  /** Waits end on it; writes under way do not. */
  readonly signal: AbortSignal;
  /** Tells the user, in one sentence, which step begins. */
  readonly report: (line: string) => void;
}

export function deriveLimits({ timeouts }: Site): Limits {
  return { drain: timeouts.drainMinutes, ready: timeouts.readyMinutes, upgrade: timeouts.upgradeMinutes };
}

/** The context of a step that a resource runs during an apply. `proxmoxKey` is the `proxmox` of a node's `vm`. */
export function createOperationContext(
  member: { readonly cluster: string; readonly kubeconfig: string; readonly api_address: string },
  { provider, signal }: SiteContext,
  proxmoxKey = "default",
): OperationContext {
  return {
    client: provider.kubernetes(member),
    proxmox: () => known(provider.proxmox(proxmoxKey)),
    topology: provider.topology(member.cluster),
    minutes: known(provider.cluster(member.cluster)).minutes,
    signal,
    report: announceStep,
  };
}
