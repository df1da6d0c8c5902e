import { readFileSync } from "node:fs";
import { Agent, type IncomingMessage, type OutgoingHttpHeaders, request } from "node:http";
import { type Socket, isIP } from "node:net";
import type { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { type SecureContext, createSecureContext, connect as tlsConnect } from "node:tls";
import { SiteError, errorMessage } from "../model/errors";
import { Unreachable, connect, connectThrough, connectToProxy, proxyHeaders, standInFor, timedOut } from "./connect";
import { trace } from "./trace";

/** A server's certificate is verified by these settings. With nothing set, the system's authorities are used. */
export interface Trust {
  readonly ca?: string | readonly string[];
  /** The fingerprint is a SHA-256 in hex. */
  readonly fingerprint?: string;
  readonly insecure?: boolean;
}

export interface Route {
  readonly trust?: Trust;
  /** The identity is a client certificate. It comes with its own authority, which the address map never replaces. */
  readonly identity?: { readonly cert: string; readonly key: string };
  /** The client connects to this address instead of resolving the URL's host. */
  readonly address?: string;
  /** Only this proxy is ever used: the shell's variables are not looked at. */
  readonly proxy?: URL;
}

export interface Call {
  readonly method?: string;
  readonly headers?: OutgoingHttpHeaders;
  readonly body?: Buffer | string;
  /**
   * The limit applies to connecting, and to every silence after that. `send` gives the whole exchange five times as
   * long.
   */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export interface Reply {
  readonly status: number;
  readonly reason: string;
  readonly headers: IncomingMessage["headers"];
  readonly body: Buffer;
}

/** The server's certificate was refused. Nothing has been sent to it. */
export class Untrusted extends Error {
  constructor(
    message: string,
    readonly fingerprint: string,
  ) {
    super(message);
    this.name = "Untrusted";
  }
}

export function requestTimeoutMs(): number {
  return (Number(process.env.OKD_SITE_REQUEST_SECONDS) || 60) * 1000;
}

const CONNECT_LIMIT_MS = 10_000;
const SILENCES_PER_EXCHANGE = 5;

export function urlPort(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}

/** Opens a connection to a URL's server, and checks its certificate. */
export async function open(url: URL, route: Route, timeoutMs: number): Promise<Socket> {
  const [host, port] = [route.address ?? url.hostname, urlPort(url)];
  if (url.protocol === "http:")
    return route.proxy ? connectToProxy(route.proxy, timeoutMs) : connect(host, port, timeoutMs);
  const standIn = route.identity || route.trust?.insecure ? undefined : standInFor(host, port)?.caFile;
  // Through a proxy the site's own bundle still matters, since the proxy may sign in the server's place.
  const trust = standIn
    ? { ca: [readFileSync(standIn, "utf8"), route.proxy ? (route.trust?.ca ?? []) : []].flat() }
    : route.trust;
  const plain = await (route.proxy
    ? connectThrough(route.proxy, host, port, timeoutMs)
    : connect(host, port, timeoutMs));
  return secure(plain, url, trust ?? {}, route.identity, timeoutMs);
}

const contexts = new Map<string, SecureContext>();

/** Contexts are cached, since parsing keys and authorities costs more than the handshake that uses them. */
function contextFor({ ca }: Trust, identity: Route["identity"]): SecureContext {
  const options = { ...identity, ca: ca && [ca].flat() };
  const key = JSON.stringify(options);
  const context = contexts.get(key) ?? createSecureContext(options);
  contexts.set(key, context);
  return context;
}

function secure(
  socket: Socket,
  url: URL,
  trust: Trust,
  identity: Route["identity"],
  timeoutMs: number,
): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const host = url.hostname;
    // The certificate is checked below instead, where a pinned fingerprint can replace an authority.
    const options = { socket, host, servername: isIP(host) ? undefined : host, rejectUnauthorized: false };
    const secured = tlsConnect({ ...options, secureContext: contextFor(trust, identity) });
    const timer = setTimeout(() => secured.destroy(timedOut(url.host, timeoutMs)), timeoutMs);
    secured.once("close", () => clearTimeout(timer));
    secured.on("error", (error: Error) => reject(unreachable(error)));
    secured.once("secureConnect", () => {
      clearTimeout(timer);
      if (!trust.fingerprint && (trust.insecure || secured.authorized)) return resolve(secured);
      const seen = secured.getPeerCertificate().fingerprint256;
      const hex = (text: string): string => text.replaceAll(":", "").toLowerCase();
      if (trust.fingerprint && hex(seen) === hex(trust.fingerprint)) return resolve(secured);
      secured.destroy();
      reject(
        new Untrusted(trust.fingerprint ? "it has another fingerprint" : String(secured.authorizationError), seen),
      );
    });
  });
}

function unreachable(error: NodeJS.ErrnoException): Error {
  const isExplained =
    error instanceof Unreachable ||
    error instanceof Untrusted ||
    error instanceof SiteError ||
    error.name === "AbortError";
  return isExplained ? error : new Unreachable(errorMessage(error).split("\n")[0] ?? "", error.code);
}

/** The client sends requests to one server. It follows no redirects. */
export class HttpClient {
  private readonly agent: Agent;
  private connectMs = CONNECT_LIMIT_MS;

  constructor(
    readonly origin: URL,
    private readonly route: Route = {},
  ) {
    this.agent = new Agent({ keepAlive: true, maxSockets: 16, timeout: 4000 });
    this.agent.createConnection = (_, done?: (error: Error | null, socket: Duplex) => void) => {
      open(origin, route, this.connectMs).then(
        (socket) => done?.(null, socket),
        (error: Error) => done?.(error, undefined as never),
      );
      return undefined;
    };
  }

  /** Resolves with the headers; the caller reads or destroys the body. */
  stream(
    path: string,
    { method = "GET", headers, body, timeoutMs = requestTimeoutMs(), signal }: Call = {},
  ): Promise<IncomingMessage> {
    const viaProxy = this.origin.protocol === "http:" ? this.route.proxy : undefined;
    this.connectMs = Math.min(CONNECT_LIMIT_MS, timeoutMs);
    return new Promise((resolve, reject) => {
      let reply: IncomingMessage | undefined;
      const call = request({
        agent: this.agent,
        method,
        path: viaProxy ? this.origin.origin + path : path,
        signal,
        timeout: timeoutMs,
        // Proxmox refuses a chunked body.
        headers: {
          host: this.origin.host,
          ...(viaProxy && proxyHeaders(viaProxy)),
          ...(body !== undefined && { "content-length": Buffer.byteLength(body) }),
          ...headers,
        },
      });
      call.on("timeout", () => (reply ?? call).destroy(timedOut(this.origin.host, timeoutMs)));
      // A query can hold a signature, so the log shows none.
      const subject = `${method} ${this.origin.origin}${path.split("?")[0]}`;
      call.on("response", ({ statusCode }) => trace(`${subject}: ${statusCode}`));
      call.on("error", ({ code, name }: NodeJS.ErrnoException) => trace(`${subject}: ${code ?? name}`));
      call.on("error", (error) => reject(unreachable(error)));
      call.on("response", (message) => resolve((reply = message)));
      call.end(body);
    });
  }

  async send(path: string, call: Call = {}): Promise<Reply> {
    // The whole exchange has a limit too, since a server that trickles its answer never hits the one for silence.
    const limitMs = SILENCES_PER_EXCHANGE * (call.timeoutMs ?? requestTimeoutMs());
    const overdue = new AbortController();
    const abort = (): void => overdue.abort();
    const timer = setTimeout(abort, limitMs);
    call.signal?.addEventListener("abort", abort);
    try {
      call.signal?.throwIfAborted();
      const reply = await this.stream(path, { ...call, signal: overdue.signal });
      const body = await buffer(reply);
      // A reply without a length seems complete when the abort closes its connection, so the signal is checked again.
      overdue.signal.throwIfAborted();
      return { status: reply.statusCode ?? 0, reason: reply.statusMessage ?? "", headers: reply.headers, body };
    } catch (error) {
      call.signal?.throwIfAborted();
      throw overdue.signal.aborted ? timedOut(this.origin.host, limitMs) : unreachable(error as Error);
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener("abort", abort);
    }
  }
}

/** Parses a reply's body, or returns undefined if it is not JSON. */
export function parseJsonBody({ body }: Reply): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}
