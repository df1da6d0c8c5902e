import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { rename, rm, stat } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { SiteError, describeCause } from "../model/errors";
import { sha256 } from "../model/hash";
import { Unreachable } from "./connect";
import { type Egress, routeTo } from "./egress";
import { type Call, HttpClient, Untrusted } from "./http";
import { cacheFolder, exclusively } from "./lock";
import { announce } from "./progress";

export interface Source {
  readonly url: string;
  readonly sha256?: string | null;
}

/** The server has no such file. */
export class NotFound extends SiteError {}

const ATTEMPTS = 4;
const ANNOUNCE_MS = 500;
const DISK_ERRORS = ["ENOSPC", "EDQUOT", "EFBIG", "EROFS", "EACCES", "EISDIR", "EIO"];

export async function hashOfFile(file: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(file), hash);
  return hash.digest("hex");
}

/** Returns the path of a checked copy in the cache. The file streams to disk, and a broken transfer resumes. */
export async function download(source: Source, egress: Egress, signal?: AbortSignal): Promise<string> {
  const file = join(await cacheFolder("downloads"), source.sha256 ?? `url-${sha256(source.url)}`);
  const isIntact = async (path: string): Promise<boolean> =>
    existsSync(path) && (!source.sha256 || (await hashOfFile(path)) === source.sha256);
  return exclusively(file, async () => {
    if (await isIntact(file)) return file;
    const part = `${file}.part`;
    // A transfer resumes only if there is a hash, since nothing else can verify a file that came in pieces.
    const resumed = await transfer(source.url, part, Boolean(source.sha256), egress, signal);
    if (resumed && !(await isIntact(part))) await transfer(source.url, part, false, egress, signal);
    if (!(await isIntact(part))) {
      const seen = await hashOfFile(part);
      await rm(part);
      throw new SiteError(
        `${source.url} has the SHA-256 ${seen}, but ${source.sha256} is expected.`,
        "A proxy or a mirror may have changed it. Nothing was kept; deploy again.",
      );
    }
    await rename(part, file);
    return file;
  });
}

/** Writes a reply to the file from `offset` on, and announces how far it has come. */
async function save(
  reply: IncomingMessage,
  part: string,
  { url, offset, signal }: { url: string; offset: number; signal?: AbortSignal },
): Promise<void> {
  const file = createWriteStream(part, { flags: offset > 0 ? "a" : "w" });
  const name = basename(new URL(url).pathname);
  const total = offset + Number(reply.headers["content-length"]) || undefined;
  const tell = (isDone: boolean): void =>
    announce({ download: { name, bytes: offset + file.bytesWritten, total, isDone } });
  const timer = setInterval(tell, ANNOUNCE_MS, false);
  await pipeline(reply, file, { signal }).finally(() => clearInterval(timer));
  tell(true);
}

/** Returns whether the file was continued rather than fetched in one piece. */
async function transfer(
  url: string,
  part: string,
  mayResume: boolean,
  egress: Egress,
  signal?: AbortSignal,
): Promise<boolean> {
  const size = async (): Promise<number> => (mayResume && existsSync(part) ? (await stat(part)).size : 0);
  for (let failures = 0, furthest = await size(); ;) {
    const offset = await size();
    try {
      const reply = await follow(url, egress, { signal, headers: offset > 0 ? { range: `bytes=${offset}-` } : {} });
      const status = reply.statusCode ?? 0;
      const isContinued = offset > 0 && status === 206;
      if (status !== 200 && !isContinued) {
        reply.destroy();
        if (offset > 0 && status === 416) return true;
        const answer = `the server answers ${status} ${reply.statusMessage}`;
        if (status >= 500 || status === 429) throw new Error(answer);
        throw new (status === 404 ? NotFound : SiteError)(
          `Cannot download ${url}: ${answer}.`,
          "Check the release or the URL in the site, and the proxy's login.",
        );
      }
      await save(reply, part, { url, offset: isContinued ? offset : 0, signal });
      return isContinued;
    } catch (error) {
      if (error instanceof SiteError || signal?.aborted) throw error;
      if (error instanceof Untrusted) {
        throw new SiteError(
          `Cannot download ${url}: its certificate is not trusted (${error.message}).`,
          "If a proxy signs in its place, put the proxy's authority in trustBundleFile.",
        );
      }
      if (DISK_ERRORS.includes((error as NodeJS.ErrnoException).code ?? "") && !(error instanceof Unreachable)) {
        throw new SiteError(
          `Cannot store ${url} in ${dirname(part)}: ${describeCause(error)}.`,
          "Make room there, or point XDG_CACHE_HOME at another disk. The next deploy resumes the download.",
        );
      }
      // A server that ignores ranges starts anew each time, so only a new greatest length counts as progress.
      const reached = await size();
      failures = reached > furthest ? 0 : failures + 1;
      furthest = Math.max(furthest, reached);
      if (failures === ATTEMPTS) {
        const proxy = routeTo(new URL(url), egress).proxy;
        throw new SiteError(
          `Cannot download ${url}${proxy ? ` through ${proxy.host}` : ""}: ${describeCause(error)}.`,
          "Check this machine's way to the Internet and the site's proxy. The next deploy resumes the download.",
        );
      }
      await sleep(100 * 3 ** failures);
    }
  }
}

/** Makes one request, and follows its redirects. */
export async function follow(url: string, egress: Egress, call: Call = {}): Promise<IncomingMessage> {
  let target = new URL(url);
  for (let hops = 0; hops < 10; hops++) {
    const reply = await new HttpClient(target, routeTo(target, egress)).stream(target.pathname + target.search, call);
    const { location } = reply.headers;
    if (!location || Math.floor((reply.statusCode ?? 0) / 100) !== 3) return reply;
    reply.destroy();
    const next = new URL(location, target);
    if (target.protocol === "https:" && next.protocol !== "https:") break;
    target = next;
  }
  throw new SiteError(`${url} redirects in a circle, or away from HTTPS.`, "Give the file's final URL.");
}
