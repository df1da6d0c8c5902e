import { createHash, randomBytes } from "node:crypto";
import { open, stat } from "node:fs/promises";
import { posix } from "node:path";
import type { FileEntry } from "ssh2";
import { errorMessage, SiteError } from "../../model/errors";
import type { SshSession } from "./session";
import { CHUNK_BYTES, pipelined, unlessMissing, unlink } from "./sftp";

/** `path` is relative to the root, with forward slashes. */
export type FileToPut =
  { readonly path: string; readonly content: Buffer } | { readonly path: string; readonly localPath: string };

const TEMPORARY_NAME = /^\.okd-site-([0-9a-f]{16})-[0-9a-f]{32}$/;
const ABANDONED_AFTER_SECONDS = 24 * 3600;

/** Ties a temporary file to the file that it will become. */
function uploadTag(path: string): string {
  return createHash("sha256").update(posix.basename(path)).digest("hex").slice(0, 16);
}

/**
 * Removes the temporary files that a killed run left for these paths. Other recent ones stay, since another run may be
 * writing them.
 */
export async function removeLeftovers(session: SshSession, paths: readonly string[]): Promise<void> {
  const tags = new Set(paths.map((path) => posix.join(posix.dirname(path), uploadTag(path))));
  await pipelined(new Set(paths.map((path) => posix.dirname(path))), async (folder) => {
    const entries = await unlessMissing(session.sftp<FileEntry[]>((sftp, done) => sftp.readdir(folder, done)));
    for (const { filename, attrs } of entries ?? []) {
      const tag = TEMPORARY_NAME.exec(filename)?.[1];
      const abandoned = Date.now() / 1000 - attrs.mtime > ABANDONED_AFTER_SECONDS;
      if (tag && (abandoned || tags.has(posix.join(folder, tag)))) await unlink(session, posix.join(folder, filename));
    }
  });
}

export async function readSize(file: FileToPut): Promise<number> {
  if ("content" in file) return file.content.length;
  try {
    return (await stat(file.localPath)).size;
  } catch (error) {
    throw new SiteError(
      `Cannot read ${file.localPath}: ${errorMessage(error)}.`,
      "Deploy again to fetch or create it.",
    );
  }
}

/** Writes a hidden file that only its owner can read, and publishes it once it is complete. */
export async function upload(session: SshSession, file: FileToPut, size: number, target: string): Promise<void> {
  const temporary = posix.join(
    posix.dirname(target),
    `.okd-site-${uploadTag(target)}-${randomBytes(16).toString("hex")}`,
  );
  const handle = await session.sftp<Buffer>((sftp, done) => sftp.open(temporary, "wx", { mode: 0o600 }, done));
  try {
    try {
      await eachChunk(file, size, (chunk, position) =>
        session.sftp((sftp, done) => sftp.write(handle, chunk, 0, chunk.length, position, done)),
      );
      await session.sftp((sftp, done) => sftp.fchmod(handle, 0o644, done));
    } finally {
      await session.sftp((sftp, done) => sftp.close(handle, done));
    }
    await replace(session, temporary, target);
  } catch (error) {
    // The first failure is the one to report, and the next run removes what stays behind.
    await unlink(session, temporary).catch(() => undefined);
    throw error;
  }
}

async function eachChunk(
  file: FileToPut,
  size: number,
  write: (chunk: Buffer, position: number) => Promise<void>,
): Promise<void> {
  const positions = Array.from({ length: Math.ceil(size / CHUNK_BYTES) }, (_, index) => index * CHUNK_BYTES);
  if ("content" in file) return pipelined(positions, (at) => write(file.content.subarray(at, at + CHUNK_BYTES), at));
  const source = await open(file.localPath);
  try {
    await pipelined(positions, async (position) => {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - position));
      const { bytesRead } = await source.read(chunk, 0, chunk.length, position);
      if (bytesRead < chunk.length) {
        throw new SiteError(`${file.localPath} shrank while it was being copied.`, "Deploy again.");
      }
      await write(chunk, position);
    });
  } finally {
    await source.close();
  }
}

async function replace(session: SshSession, from: string, to: string): Promise<void> {
  const replaced = await session.sftp<boolean>((sftp, done) => {
    try {
      sftp.ext_openssh_rename(from, to, (error) => done(error, true));
    } catch {
      // ssh2 throws when the server does not announce posix-rename.
      done(null, false);
    }
  });
  if (replaced) return;
  // A plain rename refuses to overwrite: the file is missing for a moment, but never partial.
  await unlink(session, to);
  await session.sftp((sftp, done) => sftp.rename(from, to, done));
}
