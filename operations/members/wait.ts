import { SiteError, describeCause } from "../../model/errors";
import { MINUTE_MS } from "../../model/time";
import { poll } from "../../net/retry";
import { EtcdctlError } from "../../systems/okd/live/client/etcd";
import type { OperationContext } from "../context";
import { isApiFailure } from "../health";

/** Returns what has yet to happen, as a clause, or undefined when nothing has. It may write, if that is safe to repeat. */
export type Step = () => Promise<string | undefined>;

/** Repeats a step until it is done. The API and etcd drop out whenever one of two members restarts, so both may fail. */
export async function repeatUntilDone(
  { minutes, signal, report }: OperationContext,
  step: Step,
  advice: readonly string[] = [],
): Promise<void> {
  let missing: string | undefined;
  const attempt = async (): Promise<true | undefined> => {
    const before = missing;
    missing = await step().catch((error: unknown) => {
      if (error instanceof EtcdctlError) return error.summary.replace(/\.$/, "");
      if (isApiFailure(error)) return `the API fails (${describeCause(error)})`;
      throw error;
    });
    if (missing && missing !== before) report(`Waiting: ${missing}.`);
    return missing ? undefined : true;
  };
  if (await poll(attempt, minutes.ready * MINUTE_MS, signal)) return;
  if (signal.aborted) throw new SiteError(`The wait was interrupted: ${missing}.`, "Deploy again to carry on.");
  throw new SiteError(
    `After ${minutes.ready} minutes, ${missing}.`,
    [...advice, "Deploy again to carry on, or raise timeouts.readyMinutes."].join("\n"),
  );
}
