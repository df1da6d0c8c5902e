import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import { sha256 } from "../model/hash";

export async function cacheFolder(name: string): Promise<string> {
  const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "okd-site", name);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return folder;
}

const queues = new Map<string, Promise<unknown>>();

/** Runs one piece of work per name at a time, also across the processes of this user: cdktf deploys stacks in parallel. */
export function exclusively<T>(name: string, work: () => Promise<T>): Promise<T> {
  const run = async (): Promise<T> => {
    const release = await lock(join(await cacheFolder("locks"), sha256(name).slice(0, 16)), {
      realpath: false,
      stale: 5000,
      retries: { forever: true, factor: 1, minTimeout: 250, maxRetryTime: 3_600_000 },
      // A lost lock is ignored, since work that has begun is safer finished than abandoned.
      onCompromised: () => undefined,
    });
    try {
      return await work();
    } finally {
      await release().catch(() => undefined);
    }
  };
  const result = (queues.get(name) ?? Promise.resolve()).then(run, run);
  queues.set(name, result);
  return result;
}
