/** Servers on loopback that misbehave as a test says. */
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type IncomingMessage, type RequestListener, type Server, createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Identity } from "../../lab/pki";

const closers: (() => void)[] = [];
afterEach(() => closers.splice(0).forEach((close) => close()));

/** The n-th request gets the n-th answer, and the last answer serves all that follow. */
export async function serve(answers: RequestListener[], identity?: Identity) {
  const requests: IncomingMessage[] = [];
  const listener: RequestListener = (request, response) =>
    answers[Math.min(requests.push(request), answers.length) - 1](request.resume(), response);
  const server: Server = identity ? createTlsServer(identity, listener) : createServer(listener);
  closers.push(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return { url: `${identity ? "https" : "http"}://127.0.0.1:${port}`, port, requests, server };
}

export const answer =
  (status: number, body: object = {}): RequestListener =>
  (_, response) =>
    response.writeHead(status).end(JSON.stringify(body));
export const silence: RequestListener = () => undefined;
export const hangUp: RequestListener = (request) => request.socket.destroy();

/** Until the test ends. */
export function setEnvironment(values: Record<string, string>): void {
  const before = process.env;
  process.env = { ...before, ...values };
  closers.unshift(() => (process.env = before));
}

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "okd-test-"));
  closers.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
