/** These guards stop a plan that would lose a control plane. */
import { SiteError } from "../../model/errors";
import { PROBE_MS } from "../../model/time";
import type { Session } from "../../provider/session";
import { START_OVER, hasExpired } from "../../systems/okd/certificates";
import { type Bootstrap, readBootstrap } from "../../systems/okd/live/client/progress";
import { type Owned, checkNotDisplaced, mayDestroy, storedDomain } from "./ownership";

interface Reachable {
  readonly kubeconfig: string;
  readonly api_address: string;
}

export type Guarded = Reachable & Owned;

/** A silent API is asked twice, since the answer is kept for the whole run and one lost reply must not decide it. */
export function probeBootstrap(state: Reachable, session: Session): Promise<Bootstrap> {
  const ask = (): Promise<Bootstrap> => readBootstrap(session.kubernetes(state, PROBE_MS));
  return session.once(["bootstrap", state.kubeconfig, state.api_address], async () => {
    const first = await ask();
    return first.state === "unknown" ? ask() : first;
  });
}

/** Nothing runs on the nodes of an unfinished install, so nothing on them can be lost. */
export async function isUnfinished(state: Reachable, session: Session): Promise<boolean> {
  return (await probeBootstrap(state, session)).state === "running";
}

/**
 * Throws unless the cluster may be destroyed, or its API says that it is not installed. `harm` completes "This plan
 * would ...".
 */
export async function guard(
  state: Guarded,
  harm: string,
  session: Session,
  advice = "Undo that change",
): Promise<void> {
  const domain = storedDomain(state, session);
  if ((await checkNotDisplaced(domain, session)) === "refused" || mayDestroy(state, session)) return;
  const bootstrap = await probeBootstrap(state, session);
  if (bootstrap.state === "running") return;
  const evidence =
    bootstrap.state === "unknown"
      ? `The cluster may be installed: its API does not answer (${bootstrap.cause}), which proves nothing.`
      : "The cluster is installed.";
  const isDeclared = session.clusters().some((settings) => settings.domain === domain);
  if (isDeclared && session.cluster(state.cluster)?.domain !== domain)
    advice = "Give the site's construct its old id and scope back";
  const wayOut = isDeclared
    ? "set allowDestroy: true in the site"
    : "put the site back and deploy it once with allowDestroy: true";
  const named = session.cluster(state.cluster)?.allow_destroy_named;
  const mismatch = named ? ` allowDestroy names ${named}, but this cluster is ${domain}.` : "";
  throw new SiteError(`This plan would ${harm}.`, `${evidence}${mismatch} ${advice}, or ${wayOut} if you mean it.`);
}

export function requireUnexpired(deadline: string, what: string): void {
  if (!hasExpired(deadline, new Date())) return;
  throw new SiteError(
    `The install's certificates expired at ${deadline}, before bootstrap was seen to complete, so ${what}. [expired-ignition]`,
    START_OVER,
  );
}
