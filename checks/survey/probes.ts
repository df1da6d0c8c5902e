import { Unreachable, connect, timedOut } from "../../net/connect";
import { type SshSession, type SshTarget, withSsh } from "../../net/ssh";

/** `refused` proves that a host is there and the port closed. `silent` proves nothing: a firewall may drop packets. */
export interface PortProbe {
  readonly outcome: "open" | "refused" | "silent";
  readonly cause: string;
}

export const isRefusal = (error: unknown): boolean => error instanceof Unreachable && error.code === "ECONNREFUSED";

export async function probePort(host: string, port: number, timeoutMs: number): Promise<PortProbe> {
  try {
    (await connect(host, port, timeoutMs)).destroy();
    return { outcome: "open", cause: "" };
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    return { outcome: isRefusal(error) ? "refused" : "silent", cause: error.message };
  }
}

/** This number stays well below the 256 open files that macOS allows. */
const AT_ONCE = 64;

/** Works like `Promise.all` over `map`, with a bounded number of items under way. */
export async function mapConcurrently<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: Math.min(AT_ONCE, items.length) }, worker));
  return results;
}

/** Runs an SSH session within a check's time limit. */
export async function briefSsh<T>(
  target: SshTarget,
  use: (ssh: SshSession) => Promise<T>,
  limitMs: number,
): Promise<T> {
  const signal = AbortSignal.timeout(limitMs);
  return withSsh(target, use, signal).catch((error: unknown) => {
    throw signal.aborted ? timedOut(`${target.host}:${target.port}`, limitMs) : error;
  });
}
