/** A deploy asks the health gate here before it removes or rebuilds a worker. */
import { listStates } from "../../project/stacks";
import type { Session, SiteContext } from "../../provider/session";
import { node } from "../../systems/okd/attributes";
import type { HealthQuestion } from "../../systems/okd/health";
import { type KubeObject, PATHS, holds } from "../../systems/okd/kubernetes";
import type { KubernetesClient } from "../../systems/okd/live/client/client";
import type { Member } from "../departure";
import { Unhealthy, checkHealth, waitForHealth } from "../health";
import { probeBootstrap } from "./control-plane";
import { declaredCluster, mayDestroy, storedResources } from "./ownership";

/**
 * Returns undefined when the gate does not apply: the install has not finished, or allowDestroy lets a removed node go.
 */
async function composeQuestion(
  client: KubernetesClient,
  worker: Member,
  session: Session,
): Promise<HealthQuestion | undefined> {
  const declared = declaredCluster(worker, session)?.nodes ?? [];
  if (!declared.includes(worker.name) && mayDestroy(worker, session)) return undefined;
  if (!holds(await client.find<KubeObject>(PATHS.version), "Available")) return undefined;
  const stored = listStates(await storedResources(session), node).map(({ name }) => name);
  // The same deploy may be rebuilding a worker that is down. The turns and the routers' guard keep enough of them up.
  return { node: worker.name, alsoLeaving: stored.filter((name) => !declared.includes(name)), ignoreLostWorkers: true };
}

/**
 * Refuses the plan for a problem that will not clear by itself. The others, and a silent API, are left to the apply.
 */
export async function checkWorkerCanLeave(worker: Member, session: Session): Promise<void> {
  if ((await probeBootstrap(worker, session)).state !== "complete") return;
  const client = session.kubernetes(worker);
  const question = await composeQuestion(client, worker, session);
  if (!question) return;
  const { problems } = await checkHealth(client, question);
  const lasting = problems.filter(({ kind, mayPass }) => !mayPass && kind !== "api");
  if (lasting.length > 0) throw new Unhealthy(lasting, question);
}

/** Waits for the gate, right before the worker is cordoned. */
export async function waitUntilWorkerCanLeave(
  client: KubernetesClient,
  worker: Member,
  timeoutMs: number,
  { provider, signal }: SiteContext,
): Promise<void> {
  const question = await composeQuestion(client, worker, provider);
  if (question) await waitForHealth(client, { ...question, timeoutMs, signal });
}
