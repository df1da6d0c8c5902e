/** Interrupts an operation that runs in the test's own process, at one request after the other. */
import { type Call, HttpClient } from "../../net/http";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { execPath } from "../../systems/okd/live/client/exec";

export interface SentRequest {
  readonly method: string;
  /** With the query. */
  readonly path: string;
}

/**
 * `kill`: the request takes effect, its reply is lost, and nothing further is sent, not even to tidy up.
 * `ctrl-c`: the signal is aborted while the request is under way, and the operation may tidy up.
 */
export type Interruption = "kill" | "ctrl-c";

export interface Interrupted {
  /** The operation. It is called twice for each request: once to be interrupted, and once to finish. */
  run(signal: AbortSignal): Promise<unknown>;
  /** Brings the lab to where the operation starts. */
  prepare?(): unknown;
  /** Between the interruption and the second run. */
  afterInterruption?(at: SentRequest): unknown;
  /** After the second run. */
  check(): unknown;
  /** @default "kill" */
  readonly by?: Interruption;
  /** Which requests are interrupted. @default - all, and one that is repeated while polling counts once */
  at?(request: SentRequest): boolean;
}

/** A kill after a read leaves what a kill after the write before it leaves, so this loses little and is much faster. */
export const isWrite = ({ method }: SentRequest): boolean => method !== "GET";

/** Under this name the clients pass an error on, where they would otherwise pause and try again. */
const killed = (): Error => Object.assign(new Error("The process was killed."), { name: "AbortError" });

/** Runs the operation until its request number `index`. Undefined when it ends before that. */
export async function interruptAt(
  index: number,
  operation: Pick<Interrupted, "run" | "by" | "at">,
): Promise<SentRequest | undefined> {
  const { by = "kill", at = () => true } = operation;
  const abort = new AbortController();
  const readsSinceWrite = new Set<string>();
  const { stream } = HttpClient.prototype;
  const { exec } = KubernetesClient.prototype;
  let count = 0;
  let struck: SentRequest | undefined;

  const isDue = (request: SentRequest): boolean => {
    if (isWrite(request)) readsSinceWrite.clear();
    else if (readsSinceWrite.has(request.path)) return false;
    else readsSinceWrite.add(request.path);
    return at(request) && count++ === index;
  };
  const pass = async <T>(request: SentRequest, send: () => Promise<T>, drop?: (reply: T) => unknown): Promise<T> => {
    if (struck && by === "kill") throw killed();
    if (struck || !isDue(request)) return send();
    struck = request;
    const reply = await send().finally(() => abort.abort());
    if (by === "ctrl-c") return reply;
    drop?.(reply);
    throw killed();
  };
  HttpClient.prototype.stream = function (path: string, call: Call = {}) {
    return pass(
      { method: call.method ?? "GET", path },
      () => stream.call(this, path, call),
      (reply) => reply.destroy(),
    );
  };
  // A command in a pod is a GET that turns into a WebSocket.
  KubernetesClient.prototype.exec = function (container, command, options) {
    return pass({ method: "GET", path: execPath(container, command) }, () =>
      exec.call(this, container, command, options),
    );
  };
  try {
    await operation.run(abort.signal);
  } catch (error) {
    if (!struck) throw error;
  } finally {
    HttpClient.prototype.stream = stream;
    KubernetesClient.prototype.exec = exec;
  }
  return struck;
}

/** Returns the requests that were interrupted, as "METHOD path". */
export async function interruptAtEveryRequest(operation: Interrupted): Promise<string[]> {
  const done: string[] = [];
  for (;;) {
    await operation.prepare?.();
    const at = await interruptAt(done.length, operation);
    if (!at) {
      await operation.check();
      return done;
    }
    done.push(`${at.method} ${at.path}`);
    try {
      await operation.afterInterruption?.(at);
      await operation.run(new AbortController().signal);
      await operation.check();
    } catch (error) {
      throw new Error(`After an interruption at request ${done.length}, ${done.at(-1)}: ${String(error)}`, {
        cause: error,
      });
    }
  }
}
