import { createInterface } from "node:readline";
import { valueAt } from "../../../../model/json";
import { HttpClient, type Reply, type Route, parseJsonBody, requestTimeoutMs } from "../../../../net/http";
import { retrying } from "../../../../net/retry";
import { UpgradeRefused, readMessages } from "../../../../net/websocket";
import { type Container, EXEC_PROTOCOL, type ExecOptions, type ExecResult, execPath, readExecResult } from "./exec";
import { readInstallerLogin, readLogin } from "./kubeconfig";

export class KubernetesError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
    this.name = "KubernetesError";
  }
}

function toKubernetesError(reply: Reply): KubernetesError {
  const answer = parseJsonBody(reply);
  const said = [valueAt(answer, "message"), valueAt(answer, "details.causes.0.message")]
    .filter((part) => typeof part === "string")
    .join(" ");
  return new KubernetesError(reply.status, said || `${reply.status} ${reply.reason}`);
}

export interface List<T> {
  readonly metadata: { readonly resourceVersion: string };
  readonly items: T[];
}

/** The client reaches a cluster's API by address and verifies it by name, so that no DNS is needed. */
export class KubernetesClient {
  private readonly http: HttpClient;
  private readonly route: Route;
  private readonly headers: Readonly<Record<string, string>>;

  /** Without an address, the kubeconfig is someone else's and is used as written. With `impatientMs`, every call is one short try. */
  constructor(
    kubeconfig: string,
    address: string | null,
    private readonly impatientMs?: number,
  ) {
    const { server, route, token } = address === null ? readLogin(kubeconfig) : readInstallerLogin(kubeconfig, address);
    this.route = route;
    this.headers = { accept: "application/json", ...(token && { authorization: `Bearer ${token}` }) };
    this.http = new HttpClient(server, route);
  }

  /** NAME.BASEDOMAIN */
  get domain(): string {
    return this.http.origin.hostname.replace(/^api(-int)?\./, "");
  }

  async request<T>(
    method: string,
    path: string,
    body?: object,
    contentType = method === "PATCH" ? "application/merge-patch+json" : "application/json",
  ): Promise<T> {
    const headers = { ...this.headers, ...(body && { "content-type": contentType }) };
    const timeoutMs = Math.min(this.impatientMs ?? Infinity, requestTimeoutMs());
    const send = (): Promise<Reply> =>
      this.http.send(path, { method, headers, body: body && JSON.stringify(body), timeoutMs });
    // A POST is never repeated: a second eviction could hit a pod's successor, which a StatefulSet gives the same name.
    const reply = await (this.impatientMs || method === "POST" ? send() : retrying(send));
    const answer = parseJsonBody(reply);
    if (reply.status < 300 && answer !== undefined) return answer as T;
    throw toKubernetesError(reply);
  }

  /** Runs a command in a container, once: only the caller knows whether it is safe to repeat. */
  async exec(container: Container, command: readonly string[], options: ExecOptions = {}): Promise<ExecResult> {
    const { onOutput, signal, silenceMs = this.impatientMs ?? requestTimeoutMs() } = options;
    const url = new URL(execPath(container, command), this.http.origin);
    try {
      return await readExecResult(
        readMessages(url, this.route, { protocol: EXEC_PROTOCOL, silenceMs, signal }),
        onOutput,
      );
    } catch (error) {
      throw error instanceof UpgradeRefused ? toKubernetesError(error.reply) : error;
    }
  }

  /** Returns undefined when there is no such object. */
  async find<T>(path: string, method = "GET", body?: object): Promise<T | undefined> {
    try {
      return await this.request<T>(method, path, body);
    } catch (error) {
      if (error instanceof KubernetesError && error.status === 404) return undefined;
      throw error;
    }
  }

  async list<T>(path: string): Promise<T[]> {
    return (await this.find<List<T>>(path))?.items ?? [];
  }

  /** Lists, then yields each object that is added or changed, until the server ends the watch. */
  async *watch<T>(path: string, signal: AbortSignal): AsyncGenerator<T> {
    const { metadata, items } = await this.request<List<T>>("GET", path);
    yield* items;
    const reply = await this.http.stream(
      `${path}?watch=true&resourceVersion=${metadata.resourceVersion}&timeoutSeconds=50`,
      { signal },
    );
    const lines = createInterface({ input: reply });
    lines.on("error", () => lines.close());
    reply.once("close", () => lines.close());
    try {
      if (reply.statusCode !== 200) throw new KubernetesError(reply.statusCode ?? 0, "The watch was refused.");
      for await (const line of lines) {
        const event = JSON.parse(line) as { type: string; object: T };
        if (event.type === "ERROR") return;
        if (event.type === "ADDED" || event.type === "MODIFIED") yield event.object;
      }
    } finally {
      reply.destroy();
    }
  }
}
