import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { AgentProtocol, utils, type AgentInboundRequest, type ParsedKey } from "ssh2";
import { generateKeyPair } from "../../net/ssh";

export interface Agent {
  /** The value for SSH_AUTH_SOCK. */
  readonly socketPath: string;
  readonly publicKey: string;
  close(): Promise<void>;
}

/** Starts an SSH agent that holds one fresh key. Keep `dir` short: a socket's path has room for about 100 bytes. */
export async function startAgent(dir: string): Promise<Agent> {
  const { privateKey, publicKey } = generateKeyPair();
  const key = utils.parseKey(privateKey) as ParsedKey;
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    const protocol = new AgentProtocol(false);
    protocol.on("identities", (request: AgentInboundRequest) => protocol.getIdentitiesReply(request, [key]));
    protocol.on("sign", (request: AgentInboundRequest, wanted: ParsedKey, data: Buffer) => {
      if (wanted.getPublicSSH().equals(key.getPublicSSH())) protocol.signReply(request, key.sign(data));
      else protocol.failureReply(request);
    });
    sockets.add(socket.on("close", () => sockets.delete(socket)));
    for (const stream of [socket, protocol]) stream.on("error", () => socket.destroy());
    socket.pipe(protocol).pipe(socket);
  });
  const socketPath = join(dir, "agent.sock");
  await once(server.listen(socketPath), "listening");
  const close = async (): Promise<void> => {
    for (const socket of sockets) socket.destroy();
    await once(server.close(), "close");
  };
  return { socketPath, publicKey, close };
}
