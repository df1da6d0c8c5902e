/** The `exec` subresource of pods, over the WebSocket protocol v4.channel.k8s.io. */
import { type IncomingMessage, type RequestListener, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { WebSocketServer } from "ws";
import { ApiError, type Pod } from "./objects";

export interface Invocation {
  readonly pod: Pod;
  readonly container: string;
  readonly command: readonly string[];
}

export interface Outcome {
  /** @default 0 */
  readonly exitCode?: number;
  readonly stdout?: Buffer | string;
  readonly stderr?: string;
  /** Cuts the connection after the output, before the command's status. */
  readonly isCutOff?: boolean;
}

/** Plays a command in a container. Undefined leaves the command to the next program. */
export type Program = (invocation: Invocation) => Outcome | undefined;

const PROTOCOL = "v4.channel.k8s.io";
const FRAME_BYTES = 32 * 1024;
const badRequest = (message: string): ApiError => new ApiError(400, "BadRequest", message);
const webSockets = new WebSocketServer({ noServer: true, handleProtocols: () => PROTOCOL });

/** Lets a server's ordinary handler answer requests for an upgrade too, which Node.js hands over without a response. */
export function upgradesThrough(handle: RequestListener): (request: IncomingMessage, socket: Socket) => void {
  return (request, socket) => {
    const response = new ServerResponse(request);
    response.assignSocket(socket.on("error", () => socket.destroy()));
    response.once("finish", () => socket.end());
    handle(request, response);
  };
}

export class Exec {
  /** Asked in order. A test puts its own in front. */
  readonly programs: Program[] = [];

  /** The API server reaches a container only through a running kubelet with a valid serving certificate. */
  constructor(private readonly isKubeletServing: (node: string) => boolean) {}

  serve(pod: Pod, query: URLSearchParams, request: IncomingMessage, response: ServerResponse): void {
    const { name } = pod.metadata;
    const { containers, nodeName } = pod.spec;
    const container = query.get("container") ?? (containers.length === 1 ? containers[0]?.name : undefined);
    if (!request.headers["sec-websocket-protocol"]?.includes(PROTOCOL)) throw badRequest("Upgrade request required");
    if (!container) throw badRequest(`a container name must be specified for pod ${name}`);
    if (!containers.some((known) => known.name === container))
      throw badRequest(`container ${container} is not valid for pod ${name}`);
    if (!this.isKubeletServing(nodeName))
      throw new ApiError(500, "InternalError", `error dialing backend: dial tcp ${nodeName}:10250: i/o timeout`);
    if (pod.status.phase !== "Running")
      throw new ApiError(500, "InternalError", `container not found ("${container}")`);

    const outcome = this.run({ pod, container, command: query.getAll("command") });
    response.detachSocket(request.socket);
    webSockets.handleUpgrade(request, request.socket, Buffer.alloc(0), (connection) => {
      const send = (channel: number, data: Buffer): void => {
        for (let at = 0; at < data.length; at += FRAME_BYTES)
          connection.send(Buffer.concat([Buffer.of(channel), data.subarray(at, at + FRAME_BYTES)]));
      };
      connection.on("error", () => connection.terminate());
      // The kubelet announces the stream with an empty message.
      connection.send(Buffer.of(1));
      if (query.get("stdout") === "true") send(1, Buffer.from(outcome.stdout ?? ""));
      if (query.get("stderr") === "true") send(2, Buffer.from(outcome.stderr ?? ""));
      if (outcome.isCutOff) return void request.socket.end();
      send(3, Buffer.from(JSON.stringify(renderStatus(outcome.exitCode ?? 0))));
      connection.close();
    });
  }

  private run(invocation: Invocation): Outcome {
    for (const program of this.programs) {
      const outcome = program(invocation);
      if (outcome) return outcome;
    }
    const stderr = `executable file \`${invocation.command[0]}\` not found in $PATH: No such file or directory\n`;
    return { exitCode: 1, stderr };
  }
}

export function renderStatus(exitCode: number): object {
  if (exitCode === 0) return { metadata: {}, status: "Success" };
  return {
    metadata: {},
    status: "Failure",
    message: `command terminated with non-zero exit code: exit status ${exitCode}`,
    reason: "NonZeroExitCode",
    details: { causes: [{ reason: "ExitCode", message: String(exitCode) }] },
  };
}
