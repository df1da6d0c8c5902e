/** This operation brings a cluster's logins, certificates or registry to what the site says, and sees it take effect. */
import type { TLSSocket } from "node:tls";
import { SiteError, describeCause } from "../model/errors";
import { MINUTE_MS } from "../model/time";
import { Unreachable } from "../net/connect";
import { open } from "../net/http";
import { poll } from "../net/retry";
import type { Lag, Steps } from "../systems/okd/live/access/subject";
import { KubernetesError } from "../systems/okd/live/client/client";
import { ClusterObjects } from "../systems/okd/live/client/objects";
import { ALL_ROLES } from "../systems/okd/node-effects";
import {
  type Awaited,
  type RolloutContext,
  isRollingOut,
  listAwaited,
  takeTurn,
  waitForRollout,
} from "./config-rollout";
import { isApiFailure, waitForHealth } from "./health";

/** An operator retries within this time, so a complaint that outlasts it is about today's settings. */
const REFUSAL_MS = 3 * MINUTE_MS;
/** The only API server of a single node is away for less than this while it restarts. */
const OUTAGE_MS = 10 * MINUTE_MS;
const HANDSHAKE_MS = 10_000;

export interface AccessContext extends RolloutContext, Pick<Steps, "isDue" | "adopt"> {
  readonly apiAddress: string;
  /** An earlier deploy may have begun this change and not finished it. */
  readonly mayBeResumed: boolean;
}

async function awaitEffect(
  { minutes, signal, report }: AccessContext,
  what: string,
  findLag: () => Promise<Lag | undefined>,
): Promise<void> {
  let lag: Lag | undefined;
  let refusedSince: number | undefined;
  const look = async (): Promise<true | undefined> => {
    const before = lag?.reason;
    lag = await findLag().catch((error: unknown) => {
      if (!isApiFailure(error)) throw error;
      return { reason: `the API fails (${describeCause(error)})` };
    });
    if (lag && lag.reason !== before) report(`${what} is waiting: ${lag.reason}.`);
    refusedSince = lag?.isRefusal ? (refusedSince ?? performance.now()) : undefined;
    return !lag || (refusedSince !== undefined && performance.now() - refusedSince > REFUSAL_MS) || undefined;
  };
  await poll(look, minutes.ready * MINUTE_MS, signal);
  if (!lag) return;
  throw new SiteError(
    `${what} has not taken effect: ${lag.reason}.`,
    lag.isRefusal
      ? "Correct that, or take the change out of the site, and deploy again."
      : "Deploy again to go on waiting. timeouts.readyMinutes sets the limit.",
  );
}

/** Nothing is sent, and the caller compares the certificate with the one that it expects. */
async function readServed(name: string, address: string): Promise<string> {
  const socket = await open(new URL(`https://${name}:6443`), { address, trust: { insecure: true } }, HANDSHAKE_MS);
  const { fingerprint256 } = (socket as TLSSocket).getPeerCertificate();
  socket.destroy();
  return fingerprint256;
}

export function createSteps(owner: string, context: AccessContext): Steps {
  const { client, minutes, signal, report, isDue, adopt, warn } = context;
  const passGate = (refusal: string): Promise<void> =>
    waitForHealth(client, { refusal, timeoutMs: minutes.ready * MINUTE_MS, signal, report });
  // A write may have reached the cluster although it failed, and its repeat then finds nothing left to roll out.
  let begun: Awaited | undefined;
  return {
    objects: new ClusterObjects(client, owner),
    isDue,
    adopt,
    warn,
    passGate,
    rollOut: (what, write) =>
      takeTurn(context, async () => {
        await passGate(`The change to ${what} is not rolled out`);
        begun = await listAwaited(ALL_ROLES, context);
        await write();
        await waitForRollout(what, begun, context);
        begun = undefined;
      }),
    async resumeRollout(what) {
      if (begun) await waitForRollout(what, begun, context);
      else if (context.mayBeResumed && (await isRollingOut(context))) await waitForRollout(what, {}, context);
    },
    awaitEffect: (what, findLag) => awaitEffect(context, what, findLag),
    readServed: (name) => readServed(name, context.apiAddress),
  };
}

/** Repeats the work while the API is away, as it is when another change of the same deploy restarts it. */
export async function outlastRestarts(work: () => Promise<void>, { minutes, signal }: AccessContext): Promise<void> {
  let failure: unknown;
  const attempt = async (): Promise<true | undefined> => {
    try {
      await work();
      return true;
    } catch (error) {
      if (!(error instanceof Unreachable || (error instanceof KubernetesError && error.status > 501))) throw error;
      failure = error;
      return undefined;
    }
  };
  if (await attempt()) return;
  if (!(await poll(attempt, Math.min(OUTAGE_MS, minutes.ready * MINUTE_MS), signal))) throw failure;
}
