/** The API comes and goes during an install, so each step of the nodes' settings is repeated until it is done. */
import { SiteError, describeCause } from "../../model/errors";
import { MINUTE_MS } from "../../model/time";
import { pollOften } from "../../net/retry";
import { KubernetesError } from "../../systems/okd/live/client/client";
import type { OperationContext } from "../context";
import { isApiFailure } from "../health";

export type SettingsContext = Pick<OperationContext, "client" | "minutes" | "signal" | "report">;

/** The server has read the request and refuses it, so repeating it cannot help. */
const isRefusal = (error: unknown): boolean =>
  error instanceof KubernetesError && [400, 403, 422].includes(error.status);

/** `step` returns what is still missing, if anything. `failure` starts the error, which then names that. */
export async function repeatUntilDone(
  { minutes, signal }: SettingsContext,
  step: () => Promise<string | void>,
  failure: string,
  remedy: string,
): Promise<void> {
  let missing = "";
  const isDone = async (): Promise<true | undefined> => {
    try {
      missing = (await step()) ?? "";
    } catch (error) {
      if (!isApiFailure(error)) throw error;
      missing = `the API fails with ${describeCause(error).replace(/\.$/, "")}`;
      if (isRefusal(error)) throw new SiteError(`${failure}: ${missing}.`, remedy);
    }
    return missing ? undefined : true;
  };
  if (!(await pollOften(isDone, minutes.ready * MINUTE_MS, signal)))
    throw new SiteError(`${failure}: ${missing}.`, remedy);
}
