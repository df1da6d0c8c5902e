/** What stands behind an open port. Real clients hand it a socket; simulated machines call it directly. */
import { type IncomingMessage, type RequestListener, type Server, type ServerResponse, createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { Socket } from "node:net";
import type { Identity } from "../pki";

export interface WebRequest {
  readonly from: string;
  readonly method: string;
  readonly url: URL;
}

export interface Answer {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string | number>>;
  readonly body?: Buffer | string;
}

export type Web = (request: WebRequest) => Answer;

export interface Resolver {
  /** The A records of a name, or undefined for SERVFAIL. */
  resolve(name: string): string[] | undefined;
  reverse(ip: string): string[];
  /** Whether a name exists although `resolve` gives no address for it. */
  exists?(name: string): boolean;
}

export interface Listener {
  readonly accept: (socket: Socket, from: string) => void;
  /** Absent where the port does not speak HTTP. */
  readonly web?: Web;
  /** The certificate that it presents, where it speaks TLS. */
  readonly certificate?: string;
  /** The node on which a connection ends, behind any load balancer. */
  readonly node?: string;
  readonly resolver?: Resolver;
}

/** A machine's open ports. */
export type Host = (port: number, from: string) => Listener | undefined;

export const NOT_FOUND: Answer = { status: 404, body: "Not Found\n" };

export const HANGS_UP: Listener = { accept: (socket) => socket.resume().end() };

export const SSH_BANNER: Listener = { accept: (socket) => socket.resume().end("SSH-2.0-OpenSSH_9.9\r\n") };

/** What a client of TLS meets on a port that expects plain HTTP. */
export const PLAIN_HTTP: Listener = {
  accept: (socket) => socket.once("data", () => socket.end("HTTP/1.1 400 Bad request\r\nConnection: close\r\n\r\n")),
};

export function serverFor(handle: RequestListener, identity?: Identity): Server {
  return identity ? createTlsServer(identity, handle) : createServer(handle);
}

export function handOver(server: Pick<Server, "emit">): Listener["accept"] {
  return (socket) => void server.emit("connection", socket);
}

export function webListener(web: Web, identity?: Identity): Listener {
  const accept: Listener["accept"] = (socket, from) => {
    const base = (request: IncomingMessage): string =>
      `${identity ? "https" : "http"}://${request.headers.host ?? "host"}`;
    const handle: RequestListener = (request, response) => {
      const { method = "GET", url = "/" } = request;
      if (!URL.canParse(url, base(request))) send(request, response, { status: 400 });
      else send(request, response, web({ from, method, url: new URL(url, base(request)) }));
    };
    handOver(serverFor(handle, identity))(socket, from);
  };
  return { accept, web, certificate: identity?.cert };
}

/** Sends an answer, or the part of it that a Range header asks for. */
export function send(request: IncomingMessage, response: ServerResponse, answer: Answer): void {
  const body = Buffer.from(answer.body ?? "");
  const headers = Object.entries(answer.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value] as const);
  const reply = (status: number, part: Buffer, extra = {}): void => {
    // A server that leaves out the body for HEAD has not told its length.
    const length = request.method === "HEAD" && part.length === 0 ? {} : { "content-length": part.length };
    response.writeHead(status, { ...length, ...Object.fromEntries(headers), ...extra }).end(part);
  };
  const [, from, to] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
  if (answer.status !== 200 || from === undefined || request.method !== "GET") return reply(answer.status, body);
  const [first, last] = [Number(from), Math.min(Number(to || Infinity), body.length - 1)];
  const part = body.subarray(first, last + 1);
  const range = `bytes ${first > last ? "*" : `${first}-${last}`}/${body.length}`;
  reply(first > last ? 416 : 206, part, { "content-range": range, "content-length": part.length });
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}
