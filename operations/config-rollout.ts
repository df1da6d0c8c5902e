/** The gate before a write that gives the nodes a new config, and the wait until they have all taken it. */
import { SiteError, describeCause } from "../model/errors";
import { MINUTE_MS } from "../model/time";
import { exclusively } from "../net/lock";
import { poll } from "../net/retry";
import type { Pool } from "../systems/okd/health";
import { PATHS, holds } from "../systems/okd/kubernetes";
import { isPoolReached } from "../systems/okd/node-effects";
import { describePools } from "../systems/okd/upgrade-progress";
import type { OperationContext } from "./context";
import { Unhealthy, checkHealth, isApiFailure, waitForHealth } from "./health";

export interface RolloutContext extends Pick<OperationContext, "client" | "signal" | "report"> {
  /** `upgrade` limits a rollout, and `ready` the wait for a healthy cluster. */
  readonly minutes: { readonly ready: number; readonly upgrade: number };
  readonly warn: (summary: string, detail: string) => void;
}

/** These pools await a new config, and each had this one before the write. */
export type Awaited = Readonly<Record<string, string>>;

/** The operator renders within seconds. A change that leaves the merged config as it is gets no new one at all. */
const RENDER_MINUTES = 3;

export class DegradedPool extends SiteError {}

const readConfig = (pool: Pool): string => pool.spec?.configuration?.name ?? "";
const listPools = ({ client }: RolloutContext): Promise<Pool[]> => client.list<Pool>(PATHS.pools);

export async function hasDegradedPool(context: RolloutContext): Promise<boolean> {
  return (await listPools(context)).some((pool) => holds(pool, "Degraded"));
}

export async function isRollingOut(context: RolloutContext): Promise<boolean> {
  const pools = await listPools(context);
  return !pools.some((pool) => holds(pool, "Degraded")) && describePools(pools).length > 0;
}

/** The rollouts of one deploy take turns, since each needs the health gate open. */
export function takeTurn(context: RolloutContext, rollout: () => Promise<void>): Promise<void> {
  return exclusively(`rollout ${context.client.domain}`, rollout);
}

/**
 * Passes the health gate, and returns what the write that follows must await. `isRepair` lets a change through to a
 * degraded pool, since it may be the one that takes a bad config back.
 */
export async function prepareRollout(
  what: string,
  roles: readonly string[],
  isRepair: boolean,
  context: RolloutContext,
): Promise<Awaited> {
  const { client, signal, report, minutes } = context;
  const gate = { refusal: `The change to ${what} is not rolled out` };
  const { problems } = await checkHealth(client);
  if (isRepair && (await hasDegradedPool(context))) {
    const grave = problems.filter(({ kind }) => kind === "api" || kind === "member");
    if (grave.length > 0) throw new Unhealthy(grave, gate);
  } else if (problems.length > 0) {
    const lasting = problems.filter(({ mayPass }) => !mayPass);
    if (lasting.length > 0) throw new Unhealthy(lasting, gate);
    await waitForHealth(client, { ...gate, timeoutMs: minutes.ready * MINUTE_MS, signal, report });
  }
  if (signal.aborted) throw new SiteError(`${gate.refusal}, because the deploy was interrupted.`, "Deploy again.");
  return listAwaited(roles, context);
}

/** Call it just before the write. */
export async function listAwaited(roles: readonly string[], context: RolloutContext): Promise<Awaited> {
  const reached = (await listPools(context)).filter(
    (pool) => isPoolReached(pool.metadata.name, roles) && !holds(pool, "RenderDegraded"),
  );
  return Object.fromEntries(reached.map((pool) => [pool.metadata.name, readConfig(pool)]));
}

/** A pool reads as updated until its new config is rendered, so that is awaited first. */
export async function waitForRollout(what: string, awaited: Awaited, context: RolloutContext): Promise<void> {
  const { client, signal, report, minutes, warn } = context;
  const patienceMs = Math.min(RENDER_MINUTES, minutes.ready) * MINUTE_MS;
  const start = performance.now();
  let soundAt = start;
  let pools: Pool[] = [];
  const listUnrendered = (): string[] =>
    pools.filter((pool) => awaited[pool.metadata.name] === readConfig(pool)).map(({ metadata }) => metadata.name);

  async function findMissing(): Promise<string | undefined> {
    pools = await listPools(context);
    const [now, progress] = [performance.now(), describePools(pools).join("; ")];
    if (!pools.some((pool) => holds(pool, "Degraded") && !pool.spec?.paused)) soundAt = now;
    else if (now - soundAt > patienceMs)
      throw new DegradedPool(
        `The rollout of ${what} has stopped: ${progress}.`,
        "Correct the change or take it back, and deploy again.",
      );
    const unrendered = now - start < patienceMs ? listUnrendered() : [];
    return unrendered.length > 0 ? `no new config is rendered yet for ${unrendered.join(", ")}` : progress || undefined;
  }

  let missing: string | undefined;
  const look = async (): Promise<true | undefined> => {
    const before = missing;
    missing = await findMissing().catch((error: unknown) => {
      // A single node's API is gone while that node reboots.
      if (isApiFailure(error)) return `the API fails (${describeCause(error)})`;
      throw error;
    });
    if (missing !== undefined && missing !== before) report(`Rolling out ${what}: ${missing}.`);
    return missing === undefined || undefined;
  };
  if (!(await poll(look, minutes.upgrade * MINUTE_MS, signal))) {
    const carryOn = "The cluster carries on by itself. Deploy again to wait for it";
    throw signal.aborted
      ? new SiteError(`The wait for the rollout of ${what} was interrupted: ${missing}.`, `${carryOn}.`)
      : new SiteError(
          `After ${minutes.upgrade} minutes, the rollout of ${what} is not done: ${missing}.`,
          `${carryOn}, or raise timeouts.upgradeMinutes.`,
        );
  }
  if (listUnrendered().length > 0)
    warn(
      `The change to ${what} gave ${listUnrendered().join(", ")} no new config`,
      "Another MachineConfig may set the same thing. Otherwise read `oc describe clusteroperator machine-config network`.",
    );
  for (const { name } of pools
    .filter(({ spec, metadata }) => spec?.paused && metadata.name in awaited)
    .map(({ metadata }) => metadata))
    warn(
      `The pool ${name} is paused, so its nodes lack the change to ${what}`,
      "They take it once the pool is unpaused.",
    );
  const refusal = `The rollout of ${what} is not over`;
  await waitForHealth(client, { refusal, timeoutMs: minutes.ready * MINUTE_MS, signal, report });
}
