/** OPNsense answers "ok" to a restart that failed, so a daemon counts as restarted only once it is seen running. */
import { SiteError } from "../../../../model/errors";
import { requestTimeoutMs } from "../../../../net/http";
import { poll } from "../../../../net/retry";
import type { OpnsenseClient } from "../client/client";
import { DAEMON_NAMES, type Daemon, isSwitchedOn, loggedErrors, readServiceStatus } from "../client/system";

/** This entry of `drift` stands for the daemon itself. */
export const SERVICE = "(service)";

/** Asks again, without the cache, until the answer is yes, since OPNsense starts a daemon in the background. */
export async function settles(client: OpnsenseClient, ask: () => Promise<boolean>): Promise<boolean> {
  const answer = await poll(async () => {
    client.forget();
    return (await ask()) || undefined;
  }, requestTimeoutMs() / 4);
  return answer === true;
}

export async function notRunning(client: OpnsenseClient, daemon: Daemon): Promise<Record<string, string>> {
  const status = await readServiceStatus(client, daemon);
  return status === "running" ? {} : { [SERVICE]: `${DAEMON_NAMES[daemon]} is ${status}` };
}

export async function requireNoPendingStop(client: OpnsenseClient, daemon: Exclude<Daemon, "kea">): Promise<void> {
  if ((await readServiceStatus(client, daemon)) !== "running" || (await isSwitchedOn(client, daemon))) return;
  const name = DAEMON_NAMES[daemon];
  throw new SiteError(
    `${name} is running, but someone has saved it as switched off, so this change would stop it. Nothing was changed.`,
    `Enable ${name} again under Services, or apply that change there.`,
  );
}

/**
 * Restarts a daemon with the saved settings, and waits until it runs. One that is switched off stays so. `isServing` is
 * for a daemon that counts as running before it has read its configuration.
 */
export async function restart(
  client: OpnsenseClient,
  daemon: Daemon,
  isServing = (): Promise<boolean> => Promise.resolve(true),
): Promise<void> {
  await client.write(`${daemon}/service/reconfigure`);
  const isUp = async (): Promise<boolean> => {
    const status = await readServiceStatus(client, daemon);
    return status === "disabled" || (status === "running" && (await isServing()));
  };
  if (await settles(client, isUp)) return;
  const log = await loggedErrors(client, daemon);
  const name = DAEMON_NAMES[daemon];
  const hint = log.length > 0 ? "" : ", which this error quotes if the API user has that Log File privilege";
  throw new SiteError(
    `${name} did not start${log.length > 0 ? `: ${log.join(" | ")}` : "."}`,
    `Read ${name}'s log under Services${hint}. Someone else's unapplied edit there can be the cause too.`,
  );
}
