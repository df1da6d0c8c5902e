import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage, SiteError } from "../../model/errors";
import { connect, standInFor } from "../connect";
import { HostKeyMismatch, LoginRefused, Unreachable } from "./errors";
import { algorithmsFor, credentialsFor, keyFingerprint, fingerprintOfBlob, type Identity } from "./keys";
import { ssh2 } from "./library";
import { SshSession } from "./session";

export interface SshTarget extends Identity {
  readonly host: string;
  readonly port: number;
  /**
   * The key is a `SHA256:...` fingerprint or a public key line. @default - any key is accepted; see `session.hostKey`
   */
  readonly hostKey?: string;
  /** The error gives this remedy if the server has a new key. @default - set bootHost.hostKey */
  readonly hostKeyRemedy?: string;
}

/** Returns the key that the site expects of a server, or of the server that the address map puts in its place. */
export function expectedHostKey(host: string, port: number, configured: string | null | undefined): string | undefined {
  return configured ? (standInFor(host, port)?.hostKey ?? configured) : undefined;
}

const LOGIN_LIMIT_MS = 30_000;

/** Logs in, hands the session to `use`, and disconnects. Aborting the signal cuts the connection. */
export function withSsh<T>(
  target: SshTarget,
  use: (session: SshSession) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  return connectAndUse(target, use, LOGIN_LIMIT_MS, signal);
}

async function connectAndUse<T>(
  target: SshTarget,
  use: (session: SshSession) => Promise<T>,
  limitMs: number,
  signal?: AbortSignal,
): Promise<T> {
  signal?.throwIfAborted();
  const { host, port, user } = target;
  const address = `${host}:${port}`;
  const pin = target.hostKey;
  const pinned = pin ? keyFingerprint(pin) : undefined;
  const serverHostKey = algorithmsFor(pin);
  const credentials = await credentialsFor(target);
  const sock = await openSocket(target, limitMs, signal);
  const client = new (ssh2().Client)();
  const cut = (): void => void sock.destroy();
  signal?.addEventListener("abort", cut);
  try {
    signal?.throwIfAborted();
    const session = await new Promise<SshSession>((resolve, reject) => {
      let seen = "";
      client.on("ready", () => resolve(new SshSession(client, address, seen)));
      client.on("close", () => reject(new Unreachable(address, "the connection was closed")));
      client.on("error", (error) => {
        // After a dead agent, ssh2 goes on to the next credential.
        if (error.level === "agent") return;
        const tried = credentials.map(({ label }) => label).join(", ") || "nothing, as no agent or key was found";
        const refused = error.level === "client-authentication" || /authentication failures/i.test(error.message);
        reject(refused ? new LoginRefused(address, user, tried) : new Unreachable(address, error.message));
      });
      client.connect({
        sock,
        username: user,
        readyTimeout: limitMs,
        keepaliveInterval: 15_000,
        keepaliveCountMax: 8,
        algorithms: serverHostKey && { serverHostKey },
        authHandler: [{ type: "none", username: user }, ...credentials.map(({ method }) => method)],
        hostVerifier: (key: Buffer) => {
          seen = fingerprintOfBlob(key);
          if (pinned === undefined || seen === pinned) return true;
          reject(new HostKeyMismatch(address, pinned, seen, target.hostKeyRemedy));
          return false;
        },
      });
    });
    return await use(session);
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    signal?.removeEventListener("abort", cut);
    client.end();
    cut();
  }
}

function openSocket({ host, port }: SshTarget, limitMs: number, signal?: AbortSignal): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason as Error);
    signal?.addEventListener("abort", abort);
    void connect(host, port, limitMs)
      .then((socket) => resolve(signal?.aborted ? socket.destroy() : socket))
      .catch((error) =>
        reject(error instanceof SiteError ? error : new Unreachable(`${host}:${port}`, errorMessage(error))),
      )
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}

export interface WaitOptions {
  readonly timeoutMs: number;
  /** @default 2000 */
  readonly intervalMs?: number;
  readonly signal?: AbortSignal;
}

/** sshd can answer shortly before cloud-init has created the user; a key that stays refused is the wrong key. */
const REFUSALS_WHILE_BOOTING = 30;

const LOGIN_ATTEMPTS = 3;
const LOGIN_PAUSE_MS = 1000;

interface Retries {
  readonly intervalMs: number;
  readonly signal?: AbortSignal;
  limitMs(): number;
  mayRetry(error: unknown): boolean;
}

/** Only the login is repeated. `use` runs once at most. */
async function retryLogin<T>(
  target: SshTarget,
  use: (session: SshSession) => Promise<T>,
  retries: Retries,
): Promise<T> {
  const { intervalMs, signal } = retries;
  let isLoggedIn = false;
  const enter = (session: SshSession): Promise<T> => {
    isLoggedIn = true;
    return use(session);
  };
  for (;;) {
    try {
      return await connectAndUse(target, enter, retries.limitMs(), signal);
    } catch (error) {
      if (isLoggedIn || !retries.mayRetry(error)) throw error;
    }
    await sleep(intervalMs, undefined, { signal });
  }
}

/** Works like `withSsh`, but waits until a machine that may still be booting accepts the login. */
export function waitForSsh<T>(
  target: SshTarget,
  use: (session: SshSession) => Promise<T>,
  { timeoutMs, intervalMs = 2000, signal }: WaitOptions,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  let refusals = 0;
  const isTemporary = (error: unknown): boolean =>
    error instanceof Unreachable || (error instanceof LoginRefused && ++refusals < REFUSALS_WHILE_BOOTING);
  return retryLogin(target, use, {
    intervalMs,
    signal,
    limitMs: () => Math.min(LOGIN_LIMIT_MS, Math.max(deadline - Date.now(), 1000)),
    mayRetry: (error) => isTemporary(error) && Date.now() + intervalMs < deadline,
  });
}

/** Works like `withSsh`, but repeats a login that a busy machine missed, so that one miss does not end a deploy. */
export function withSshRetries<T>(
  target: SshTarget,
  use: (session: SshSession) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  let attempts = 0;
  return retryLogin(target, use, {
    intervalMs: LOGIN_PAUSE_MS,
    signal,
    limitMs: () => LOGIN_LIMIT_MS,
    mayRetry: (error) => error instanceof Unreachable && ++attempts < LOGIN_ATTEMPTS,
  });
}
