import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type IncomingMessage, request as plainRequest } from "node:http";
import { Agent, request } from "node:https";
import { isIP, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "node:tls";
import { SiteError } from "../../../model/errors";
import { requestTimeoutMs } from "../../../net/http";
import type { Properties } from "../property-string";

const TASK_POLL_MS = 10;

/** Opens every connection through the lab's proxy, so that the endpoint's own address is never dialled. */
class Tunnel extends Agent {
  constructor(
    private readonly endpoint: URL,
    private readonly insecure: boolean,
  ) {
    super({ keepAlive: true, timeout: 2000 });
  }

  override createConnection(_options: unknown, done?: (error: Error | null, socket: Duplex) => void): undefined {
    this.open().then(
      (socket) => done?.(null, socket),
      (error: Error) => done?.(error, undefined as never),
    );
  }

  private async open(): Promise<Duplex> {
    const { HTTPS_PROXY, SSL_CERT_FILE } = process.env;
    if (!HTTPS_PROXY || !SSL_CERT_FILE) {
      throw new SiteError(
        "This is the lab's stand-in for the Proxmox provider.",
        "It works only inside `okd-site lab`.",
      );
    }
    const { hostname: host, port } = this.endpoint;
    const path = `${host}:${port || 443}`;
    const asking = plainRequest(HTTPS_PROXY, { method: "CONNECT", path, headers: { host: path }, agent: false }).end();
    const [{ statusCode, statusMessage }, socket] = (await once(asking, "connect")) as [IncomingMessage, Socket];
    if (statusCode !== 200) {
      socket.destroy();
      throw new Error(`cannot reach ${path}: ${statusMessage}`);
    }
    const servername = isIP(host) ? undefined : host;
    return connect({ socket, host, servername, ca: readFileSync(SSL_CERT_FILE), rejectUnauthorized: !this.insecure });
  }
}

export class Api {
  private readonly agent: Tunnel;

  constructor(
    private readonly endpoint: URL,
    private readonly token: string,
    insecure: boolean,
  ) {
    this.agent = new Tunnel(endpoint, insecure);
  }

  async call<T>(method: string, path: string, parameters: Properties = {}): Promise<T> {
    const given = Object.entries(parameters).filter((entry): entry is [string, string] => entry[1] !== undefined);
    const form = new URLSearchParams(given).toString();
    const [query, body] = method === "POST" || method === "PUT" ? ["", form] : [form && `?${form}`, ""];
    const headers = {
      authorization: `PVEAPIToken=${this.token}`,
      "content-type": "application/x-www-form-urlencoded",
      "content-length": body.length,
    };
    const url = new URL(`/api2/json${path}${query}`, this.endpoint);
    const signal = AbortSignal.timeout(requestTimeoutMs());
    const asking = request(url, { method, headers, agent: this.agent, signal }).end(body);
    const [response] = (await once(asking, "response")) as [IncomingMessage];
    const reply = JSON.parse((await text(response)) || "{}") as { data: T; errors?: Record<string, string> };
    if (response.statusCode === 200) return reply.data;
    const faults = Object.entries(reply.errors ?? {}).map(([name, fault]) => ` (${name}: ${fault.trim()})`);
    throw new Error(
      `received an HTTP ${response.statusCode} response - Reason: ${response.statusMessage}${faults.join("")}`,
    );
  }

  /** Makes a call that starts a task, and waits for the task. A download counts with the time that its log gives. */
  async task(method: string, path: string, parameters?: Properties, limitSeconds?: number): Promise<void> {
    const upid = await this.call<string>(method, path, parameters);
    const task = `/nodes/${upid.split(":")[1]}/tasks/${encodeURIComponent(upid)}`;
    const readStatus = async (): Promise<string | undefined> =>
      (await this.call<{ exitstatus?: string }>("GET", `${task}/status`)).exitstatus;
    let status: string | undefined;
    while ((status = await readStatus()) === undefined) await sleep(TASK_POLL_MS);
    const succeeded = /^(OK|WARNINGS: \d+)$/.test(status);
    if (succeeded && limitSeconds === undefined) return;
    const log = (await this.call<{ t: string }[]>("GET", `${task}/log`)).map(({ t }) => t).join("\n");
    if (Number(/100% =(\d+)s/.exec(log)?.[1]) > (limitSeconds ?? Infinity))
      throw new Error(`timeout while waiting for task "${upid}" to complete`);
    if (!succeeded) throw new Error(`task "${upid}" failed to complete\n${log}`);
  }
}
