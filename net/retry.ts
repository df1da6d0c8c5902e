import { setTimeout as sleep } from "node:timers/promises";
import { Unreachable } from "./connect";
import type { Reply } from "./http";

const PAUSES_MS = [200, 800, 2400];

/** Repeats a call while its failure may be temporary. The call must be safe to repeat. */
export async function retrying(
  call: () => Promise<Reply>,
  isTemporary = (reply: Reply): boolean => reply.status >= 500,
): Promise<Reply> {
  for (const pause of PAUSES_MS) {
    try {
      const reply = await call();
      if (!isTemporary(reply)) return reply;
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
    }
    await sleep(pause);
  }
  return call();
}

type Poll = <T>(ask: () => Promise<T | undefined>, timeoutMs: number, signal?: AbortSignal) => Promise<T | undefined>;

/** Asks until there is an answer, quickly at first. Returns undefined when the time is up or the signal is aborted. */
export const poll: Poll = (ask, timeoutMs, signal) => pollAtLeastEvery(5000, ask, timeoutMs, signal);

/** Polls with shorter pauses, for a wait during which a node is out of service and each pause lengthens that time. */
export const pollOften: Poll = (ask, timeoutMs, signal) => pollAtLeastEvery(750, ask, timeoutMs, signal);

async function pollAtLeastEvery<T>(
  longestPauseMs: number,
  ask: () => Promise<T | undefined>,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const start = performance.now();
  for (;;) {
    const answer = await ask();
    const elapsed = performance.now() - start;
    if (answer !== undefined || elapsed >= timeoutMs || signal?.aborted) return answer;
    await sleep(Math.min(Math.max(50, elapsed / 10), longestPauseMs, timeoutMs - elapsed), undefined, { signal }).catch(
      () => undefined,
    );
  }
}
