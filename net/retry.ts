import { setTimeout as sleep } from "node:timers/promises";
import { Unreachable } from "./connect";
import type { Reply } from "./http";

const PAUSES_MS = [200, 800, 2400];

/** Repeats a call that is safe to repeat, while it fails in a way that may pass. */
export async function retrying(
  call: () => Promise<Reply>,
  mayPass = (reply: Reply): boolean => reply.status >= 500,
): Promise<Reply> {
  for (const pause of PAUSES_MS) {
    try {
      const reply = await call();
      if (!mayPass(reply)) return reply;
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
    }
    await sleep(pause);
  }
  return call();
}

/** Asks until there is an answer, quickly at first. Undefined when the time is up or the signal is aborted. */
export async function poll<T>(
  ask: () => Promise<T | undefined>,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const start = performance.now();
  for (;;) {
    const answer = await ask();
    const elapsed = performance.now() - start;
    if (answer !== undefined || elapsed >= timeoutMs || signal?.aborted) return answer;
    await sleep(Math.min(Math.max(50, elapsed / 10), 5000, timeoutMs - elapsed), undefined, { signal }).catch(
      () => undefined,
    );
  }
}
