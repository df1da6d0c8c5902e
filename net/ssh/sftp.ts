import type { Stats } from "ssh2";
import { errorMessage, SiteError } from "../../model/errors";
import { ssh2 } from "./library";
import type { SshSession } from "./session";

/** A chunk is four times what ssh2 sends in one packet to a server that is not OpenSSH. */
export const CHUNK_BYTES = 124 * 1024;
/** This many requests are in flight at once, which hides the round trips. */
const WIDTH = 32;

/** Works on several items at once. After a failure nothing new starts, and what is running finishes first. */
export async function pipelined<T>(items: Iterable<T>, work: (item: T) => Promise<void>): Promise<void> {
  const queue = [...items].reverse();
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    while (queue.length > 0 && failures.length === 0) {
      await work(queue.pop() as T).catch((error) => failures.push(error));
    }
  };
  await Promise.all(Array.from({ length: Math.min(WIDTH, queue.length) }, worker));
  if (failures.length > 0) throw failures[0];
}

/** Gives undefined where the server says that there is no such file. */
export async function unlessMissing<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if ((error as { code?: unknown }).code === ssh2().utils.sftp.STATUS_CODE.NO_SUCH_FILE) return undefined;
    throw error;
  }
}

/** Turns SFTP's bare "Permission denied" and "Failure" into an error that names the file. */
export async function explained<T>(session: SshSession, action: string, request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof SiteError) throw error;
    throw new SiteError(
      `Cannot ${action} on ${session.address}: ${errorMessage(error)}.`,
      "Check that the SSH user owns the folder and the files in it, and that the disk is not full.",
    );
  }
}

export function stat(session: SshSession, path: string): Promise<Stats | undefined> {
  return unlessMissing(session.sftp<Stats>((sftp, done) => sftp.stat(path, done)));
}

export function unlink(session: SshSession, path: string): Promise<void> {
  return unlessMissing(session.sftp((sftp, done) => sftp.unlink(path, done)));
}

/** Feeds a file to `take`, from `start` on. Returns false when there is no such file. */
export async function readChunks(
  session: SshSession,
  path: string,
  take: (chunk: Buffer) => void,
  start = 0,
): Promise<boolean> {
  const handle = await unlessMissing(session.sftp<Buffer>((sftp, done) => sftp.open(path, "r", done)));
  if (!handle) return false;
  const readAt = async (position: number): Promise<Buffer> => {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    let filled = 0;
    // A server may return less than it was asked for, before the end.
    for (let count = -1; count !== 0 && filled < CHUNK_BYTES; filled += count) {
      count = await session.sftp<number>((sftp, done) =>
        sftp.read(handle, chunk, filled, CHUNK_BYTES - filled, position + filled, done),
      );
    }
    return chunk.subarray(0, filled);
  };
  try {
    // Most files are small, so the read-ahead starts at one chunk.
    for (let position = start, ahead = 1; ; position += ahead * CHUNK_BYTES, ahead = Math.min(ahead * 2, WIDTH)) {
      const reads = Array.from({ length: ahead }, (_, index) => readAt(position + index * CHUNK_BYTES));
      for (const chunk of await Promise.all(reads)) {
        take(chunk);
        if (chunk.length < CHUNK_BYTES) return true;
      }
    }
  } finally {
    await session.sftp((sftp, done) => sftp.close(handle, done));
  }
}
