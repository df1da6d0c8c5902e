/** Kubernetes runs a command in a pod by this protocol. The first byte of each message names its channel. */
import { valueAt } from "../../../../model/json";
import { Unreachable } from "../../../../net/connect";

export const EXEC_PROTOCOL = "v4.channel.k8s.io";
const [STDOUT, STDERR, STATUS] = [1, 2, 3];

export interface Container {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
}

export interface ExecOptions {
  /** Takes the output as it arrives. The result's `stdout` is then empty. */
  readonly onOutput?: (chunk: Buffer) => Promise<unknown> | void;
  /** The command may print nothing for this long. @default - the timeout of a request */
  readonly silenceMs?: number;
  readonly signal?: AbortSignal;
}

export interface ExecResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** A command that the container's runtime could not start gets this exit code, as it would from a shell. */
const NOT_STARTED = 126;

export function execPath({ namespace, pod, container }: Container, command: readonly string[]): string {
  const query = new URLSearchParams({ container, stdout: "true", stderr: "true" });
  for (const word of command) query.append("command", word);
  return `/api/v1/namespaces/${namespace}/pods/${pod}/exec?${query.toString()}`;
}

export async function readExecResult(
  messages: AsyncIterable<Buffer>,
  onOutput?: ExecOptions["onOutput"],
): Promise<ExecResult> {
  const channels = new Map<number | undefined, Buffer[]>([STDOUT, STDERR, STATUS].map((channel) => [channel, []]));
  for await (const message of messages) {
    if (message[0] === STDOUT && onOutput) await onOutput(message.subarray(1));
    else channels.get(message[0])?.push(message.subarray(1));
  }
  const text = (channel: number): string => Buffer.concat(channels.get(channel) ?? []).toString();
  // Only the status tells a command that has ended from a connection that was cut.
  if (!text(STATUS)) throw new Unreachable("the connection closed before the command had ended", "ECONNRESET");
  const status: unknown = JSON.parse(text(STATUS));
  const output = { stdout: text(STDOUT), stderr: text(STDERR) };
  if (valueAt(status, "status") === "Success") return { exitCode: 0, ...output };
  if (valueAt(status, "reason") === "NonZeroExitCode")
    return { exitCode: Number(valueAt(status, "details.causes.0.message")), ...output };
  return { exitCode: NOT_STARTED, ...output, stderr: output.stderr + String(valueAt(status, "message")) };
}
