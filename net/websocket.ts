import type { IncomingMessage } from "node:http";
import { createRequire } from "node:module";
import { buffer } from "node:stream/consumers";
import type * as Ws from "ws";
import { errorMessage } from "../model/errors";
import { Unreachable, timedOut } from "./connect";
import { type Reply, type Route, open, requestTimeoutMs } from "./http";
import { trace } from "./trace";

/** The server answered with plain HTTP instead of opening the WebSocket. */
export class UpgradeRefused extends Error {
  constructor(readonly reply: Reply) {
    super(`${reply.status} ${reply.reason}`);
    this.name = "UpgradeRefused";
  }
}

export interface Subscription {
  readonly protocol: string;
  /** The server may send no message for this long. */
  readonly silenceMs: number;
  readonly signal?: AbortSignal;
}

/** A load balancer closes a connection that is idle, as one is while a command works quietly. */
const PING_EVERY_MS = 10_000;

/** ws is loaded on first use, since few starts of the provider open a WebSocket. */
function ws(): typeof Ws {
  return createRequire(__filename)("ws") as typeof Ws;
}

/** Yields a server's messages until it closes the WebSocket. A slow reader slows the server down. */
export async function* readMessages(
  url: URL,
  route: Route,
  { protocol, silenceMs, signal }: Subscription,
): AsyncGenerator<Buffer> {
  const { WebSocket, createWebSocketStream } = ws();
  const handshakeTimeout = Math.min(silenceMs, requestTimeoutMs());
  signal?.throwIfAborted();
  const socket = await open(url, route, handshakeTimeout);
  const connection = new WebSocket(url, protocol, { createConnection: () => socket, perMessageDeflate: false });
  const messages = createWebSocketStream(connection, { readableObjectMode: true });
  // During the handshake, the stream would replace the cause with an error of its own.
  let cause: Error | undefined;
  const fail = (error: unknown): void => void messages.destroy((cause ??= error as Error));
  const failAfter = (ms: number): NodeJS.Timeout => setTimeout(() => fail(timedOut(url.host, ms)), ms);
  const abort = (): void => fail(signal?.reason);
  let silence = failAfter(handshakeTimeout);
  const pings = setInterval(() => connection.readyState === WebSocket.OPEN && connection.ping(), PING_EVERY_MS);
  connection.once("open", () => {
    trace(`GET ${url.origin}${url.pathname}: 101`);
    clearTimeout(silence);
    silence = failAfter(silenceMs);
  });
  connection.once("unexpected-response", (_, response) => void readRefusal(response).then(fail, fail));
  signal?.addEventListener("abort", abort);
  try {
    signal?.throwIfAborted();
    for await (const message of messages) {
      yield Buffer.from(message as Buffer | string);
      silence.refresh();
    }
  } catch (error) {
    signal?.throwIfAborted();
    if (cause instanceof UpgradeRefused || cause instanceof Unreachable) throw cause;
    throw new Unreachable(errorMessage(error), (error as NodeJS.ErrnoException).code);
  } finally {
    clearTimeout(silence);
    clearInterval(pings);
    signal?.removeEventListener("abort", abort);
    messages.on("error", () => undefined).destroy();
    socket.destroy();
  }
}

async function readRefusal(response: IncomingMessage): Promise<UpgradeRefused> {
  const { statusCode: status = 0, statusMessage: reason = "", headers } = response;
  return new UpgradeRefused({ status, reason, headers, body: await buffer(response) });
}
