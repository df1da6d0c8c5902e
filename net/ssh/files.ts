import { createHash } from "node:crypto";
import { posix } from "node:path";
import { SiteError } from "../../model/errors";
import type { SshSession } from "./session";
import { CHUNK_BYTES, explained, pipelined, readChunks, stat, unlink } from "./sftp";
import { removeLeftovers, readSize, upload, type FileToPut } from "./upload";

/** This limit keeps a command well inside one SSH packet. */
const COMMAND_BYTES = 16_000;

function resolveBelow(root: string, path: string): string {
  if (path.split("/").some((part) => ["", ".", ".."].includes(part)) || /[\\\p{Cc}]/u.test(path)) {
    throw new SiteError(
      `${JSON.stringify(path)} is not a plain path below ${root}.`,
      "Use a relative path with forward slashes, and no empty, . or .. parts.",
    );
  }
  return posix.join(root, path);
}

/** Lists the folders that lead to these relative paths, one set per depth, outermost first. */
function foldersByDepth(paths: readonly string[]): Set<string>[] {
  const levels: Set<string>[] = [];
  for (const parts of paths.map((path) => path.split("/"))) {
    for (let depth = 1; depth < parts.length; depth++) {
      (levels[depth - 1] ??= new Set()).add(parts.slice(0, depth).join("/"));
    }
  }
  return levels;
}

async function makeFolder(session: SshSession, folder: string): Promise<void> {
  if (await stat(session, folder)) return;
  if (posix.dirname(folder) !== folder) await makeFolder(session, posix.dirname(folder));
  try {
    await session.sftp((sftp, done) => sftp.mkdir(folder, done));
  } catch (error) {
    // Another run may have created the folder in the meantime.
    if (await stat(session, folder)) return;
    throw error;
  }
  // The web server must be able to read the folder, whatever the user's umask.
  await session.sftp((sftp, done) => sftp.chmod(folder, 0o755, done));
}

/**
 * Writes files below `root`, each appearing whole or not at all, with mode 0644. Large files go first, so that a
 * boot script does not appear before the images that it names.
 */
export async function putFiles(session: SshSession, root: string, files: readonly FileToPut[]): Promise<void> {
  const jobs = await Promise.all(
    files.map(async (file) => ({ file, target: resolveBelow(root, file.path), size: await readSize(file) })),
  );
  for (const level of [["."], ...foldersByDepth(files.map(({ path }) => path))]) {
    const folders = [...level].map((folder) => posix.join(root, folder));
    await pipelined(folders, (folder) => explained(session, `create ${folder}`, makeFolder(session, folder)));
  }
  const targets = jobs.map(({ target }) => target);
  await explained(session, `tidy ${root}`, removeLeftovers(session, targets));

  const put = ({ file, size, target }: (typeof jobs)[number]): Promise<void> =>
    explained(session, `write ${target}`, upload(session, file, size, target));
  for (const job of jobs.filter(({ size }) => size > CHUNK_BYTES)) await put(job);
  const small = jobs.filter(({ size }) => size <= CHUNK_BYTES);
  await pipelined(small, put);
}

/** Returns the hex SHA-256 of each of these files that exists. */
export async function hashFiles(
  session: SshSession,
  root: string,
  paths: readonly string[],
): Promise<Map<string, string>> {
  const hashes = await hashOnServer(
    session,
    paths.map((path) => resolveBelow(root, path)),
  );
  // sha256sum gives no hash for a missing file, and none at all on an account that may only use SFTP.
  const unanswered = paths.map((path) => resolveBelow(root, path)).filter((target) => !hashes.has(target));
  await pipelined(unanswered, async (target) => {
    const hash = createHash("sha256");
    const reading = readChunks(session, target, (chunk) => hash.update(chunk));
    if (await explained(session, `read ${target}`, reading)) hashes.set(target, hash.digest("hex"));
  });
  return new Map(
    paths.flatMap((path) => {
      const hash = hashes.get(resolveBelow(root, path));
      return hash ? [[path, hash]] : [];
    }),
  );
}

async function hashOnServer(session: SshSession, targets: readonly string[]): Promise<Map<string, string>> {
  const hashes = new Map<string, string>();
  for (const batch of batches(targets)) {
    const { stdout } = await session.run(["sha256sum", "--", ...batch]);
    for (const [, hash = "", target = ""] of stdout.matchAll(/^([0-9a-f]{64}) [ *](.+)$/gm)) hashes.set(target, hash);
  }
  return hashes;
}

function* batches(words: readonly string[]): Generator<string[]> {
  let batch: string[] = [];
  let bytes = 0;
  for (const word of words) {
    batch.push(word);
    bytes += Buffer.byteLength(word) + 3;
    if (bytes < COMMAND_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** Removes these files if they exist, then the folders below `root` that this left empty. */
export async function removeFiles(session: SshSession, root: string, paths: readonly string[]): Promise<void> {
  const targets = paths.map((path) => resolveBelow(root, path));
  await pipelined(targets, (target) => explained(session, `remove ${target}`, unlink(session, target)));
  await explained(session, `tidy ${root}`, removeLeftovers(session, targets));
  for (const level of foldersByDepth(paths).reverse()) {
    // The server refuses to remove a folder that still holds something.
    await pipelined(level, (folder) =>
      session.sftp((sftp, done) => sftp.rmdir(resolveBelow(root, folder), () => done())),
    );
  }
}
