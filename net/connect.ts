/** Only this module opens connections, so it is the one place where addresses can be redirected. */
import { createSocket } from "node:dgram";
import { request } from "node:http";
import { connect as tcp, type Socket } from "node:net";
import { connect as tls } from "node:tls";
import { type Redirect, findRedirect } from "../model/address-map";

/** Nothing answered at an address. Unlike a refusal by a server, this proves nothing about what runs there. */
export class Unreachable extends Error {
  constructor(
    message: string,
    readonly code?: string,
  ) {
    super(message);
    this.name = "Unreachable";
  }
}

function redirectFor(host: string, port: number): Redirect | undefined {
  return findRedirect(process.env.OKD_SITE_CONNECT_TO ?? "", host, port);
}

/** Returns the authority or host key to trust instead of the site's, when the address map leads to another server. */
export function standInFor(host: string, port: number): { caFile?: string; hostKey?: string } | undefined {
  const redirect = redirectFor(host, port);
  return redirect?.caFile || redirect?.hostKey ? { caFile: redirect.caFile, hostKey: redirect.hostKey } : undefined;
}

export async function connect(host: string, port: number, timeoutMs: number): Promise<Socket> {
  const redirect = redirectFor(host, port);
  const socket = await dial(redirect?.host ?? host, redirect?.port ?? port, timeoutMs);
  return redirect?.tunnel ? tunnel(socket, `${host}:${port}`, timeoutMs) : socket;
}

/** Connects through an HTTP proxy. The proxy's own address is subject to the address map. */
export async function connectThrough(proxy: URL, host: string, port: number, timeoutMs: number): Promise<Socket> {
  return tunnel(await connectToProxy(proxy, timeoutMs), `${host}:${port}`, timeoutMs, proxyHeaders(proxy));
}

export async function connectToProxy(proxy: URL, timeoutMs: number): Promise<Socket> {
  const secure = proxy.protocol === "https:";
  const socket = await connect(proxy.hostname, Number(proxy.port || (secure ? 443 : 80)), timeoutMs);
  return secure ? tls({ socket, host: proxy.hostname }) : socket;
}

export function proxyHeaders(proxy: URL): Record<string, string> {
  if (!proxy.username) return {};
  const pair = `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  return { "proxy-authorization": `Basic ${Buffer.from(pair).toString("base64")}` };
}

/** Sends one datagram and returns the reply, or undefined for a mapped address that only streams can reach. */
export function exchangeDatagram(
  host: string,
  port: number,
  data: Buffer,
  timeoutMs: number,
): Promise<Buffer | undefined> {
  const redirect = redirectFor(host, port);
  if (redirect)
    return redirect.carriesDatagrams ? exchangeOnStream(host, port, data, timeoutMs) : Promise.resolve(undefined);
  const socket = createSocket("udp4");
  let timer: NodeJS.Timeout;
  return new Promise<Buffer>((resolve, reject) => {
    timer = setTimeout(() => reject(timedOut(`${host}:${port}`, timeoutMs)), timeoutMs);
    socket.once("message", resolve);
    socket.once("error", (error: NodeJS.ErrnoException) => reject(new Unreachable(error.message, error.code)));
    socket.connect(port, host, () => socket.send(data));
  }).finally(() => {
    clearTimeout(timer);
    socket.close();
  });
}

async function exchangeOnStream(host: string, port: number, data: Buffer, timeoutMs: number): Promise<Buffer> {
  const socket = await connect(host, port, timeoutMs);
  let received = Buffer.alloc(0);
  socket.setTimeout(timeoutMs, () => socket.destroy(timedOut(`${host}:${port}`, timeoutMs)));
  socket.write(Buffer.concat([Buffer.of(data.length >> 8, data.length & 0xff), data]));
  try {
    for await (const chunk of socket) {
      received = Buffer.concat([received, chunk as Buffer]);
      if (received.length >= 2 && received.length >= 2 + received.readUInt16BE()) return received.subarray(2);
    }
  } catch (error) {
    if (error instanceof Unreachable) throw error;
  }
  throw new Unreachable(`${host}:${port} hung up`);
}

export function timedOut(address: string, timeoutMs: number): Unreachable {
  return new Unreachable(`no answer from ${address} within ${timeoutMs / 1000} s`, "ETIMEDOUT");
}

function dial(host: string, port: number, timeoutMs: number): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = tcp({ host, port, noDelay: true });
    const timer = setTimeout(() => socket.destroy(timedOut(`${host}:${port}`, timeoutMs)), timeoutMs);
    socket.once("connect", () => resolve(socket));
    socket.once("connect", () => clearTimeout(timer));
    socket.on("error", (error: NodeJS.ErrnoException) => {
      clearTimeout(timer);
      reject(new Unreachable(error.message || `${error.code} ${host}:${port}`, error.code));
    });
  });
}

function tunnel(socket: Socket, target: string, timeoutMs: number, headers = {}): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const call = request({
      method: "CONNECT",
      path: target,
      headers: { host: target, ...headers },
      createConnection: () => socket,
    });
    const timer = setTimeout(() => call.destroy(timedOut(target, timeoutMs)), timeoutMs);
    call.once("connect", (reply, stream, head) => {
      clearTimeout(timer);
      if (reply.statusCode === 200) {
        // A server that speaks first, as SSH does, may share a packet with the proxy's reply.
        if (head.length > 0) stream.unshift(head);
        resolve(stream);
        return;
      }
      stream.destroy();
      const reason = `${reply.statusCode} ${reply.statusMessage}`;
      reject(new Unreachable(`${target}: ${reason}`, /refused/i.test(reason) ? "ECONNREFUSED" : undefined));
    });
    call.on("error", (error: NodeJS.ErrnoException) => {
      clearTimeout(timer);
      reject(new Unreachable(error.message, error.code));
    });
    call.end();
  });
}
