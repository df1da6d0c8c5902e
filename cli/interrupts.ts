import { SiteError } from "../model/errors";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** One Ctrl-C can arrive twice: from the terminal, and again from npx. */
const ECHO_MS = 2000;
const SAVING_STATE = "Stopping once the state is saved. Another Ctrl-C stops at once, and can lose part of it.";

export interface Interrupts {
  /** Ctrl-C, a kill or a closed terminal. */
  readonly stop: AbortSignal;
  /** A further Ctrl-C, from a user who will not wait. */
  readonly force: AbortSignal;
}

/** Keeps the process alive through an interrupt, so that `work` can stop in order and clean up. */
export async function withInterrupts<T>(
  work: (interrupts: Interrupts) => Promise<T>,
  notice = SAVING_STATE,
): Promise<T> {
  const [stop, force] = [new AbortController(), new AbortController()];
  let stoppedAt: number | undefined;
  const onSignal = (signal: NodeJS.Signals): void => {
    if (stoppedAt === undefined) {
      stoppedAt = performance.now();
      stop.abort(new SiteError("The run was interrupted.", "Run the command again: it carries on where it stopped."));
      console.error(`\n${notice}`);
    } else if (signal === "SIGINT" && performance.now() - stoppedAt > ECHO_MS) force.abort();
  };
  for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    return await work({ stop: stop.signal, force: force.signal });
  } catch (error) {
    // A child that was stopped fails in its own words, which would hide the reason.
    throw stop.signal.aborted ? stop.signal.reason : error;
  } finally {
    for (const signal of SIGNALS) process.off(signal, onSignal);
  }
}
