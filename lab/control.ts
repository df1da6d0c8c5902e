/** How a command that runs inside a lab steers it: one order on each connection to a socket in the lab's folder. */
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { type Socket, connect, createServer } from "node:net";
import { join } from "node:path";
import { z } from "zod";
import { SiteError, errorMessage } from "../model/errors";

/** Holds the socket's path in the lab's environment. */
export const CONTROL_VARIABLE = "OKD_SITE_LAB_CONTROL";

const orderSchema = z.union([z.object({ advanceMs: z.number().positive() }), z.object({ inject: z.string() })]);

export type Order = z.infer<typeof orderSchema>;
type Answer = { readonly done: string } | { readonly summary: string; readonly remedy: string };

export interface Control {
  readonly socketPath: string;
  close(): void;
}

async function readAll(socket: Socket): Promise<string> {
  let text = "";
  await once(
    socket.setEncoding("utf8").on("data", (part: string) => (text += part)),
    "end",
  );
  return text;
}

/** @param obey - carries an order out, and says in a sentence what it did */
export async function startControl(dir: string, obey: (order: Order) => Promise<string>): Promise<Control> {
  const answer = async (socket: Socket): Promise<Answer> => {
    try {
      return { done: await obey(orderSchema.parse(JSON.parse(await readAll(socket)))) };
    } catch (error) {
      if (error instanceof SiteError) return { summary: error.summary, remedy: error.remedy };
      return { summary: `The lab could not do that: ${errorMessage(error)}`, remedy: "See `okd-site lab --help`." };
    }
  };
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on("error", () => socket.destroy());
    void answer(socket).then((reply) => socket.end(JSON.stringify(reply)));
  });
  const socketPath = join(dir, "control.sock");
  await once(server.listen(socketPath), "listening");
  chmodSync(socketPath, 0o600);
  return { socketPath, close: () => void server.close() };
}

/** Sends an order to the lab that this process runs in, and returns what the lab did. */
export async function sendOrder(order: Order, env: NodeJS.ProcessEnv = process.env): Promise<string> {
  const remedy = "Open a lab with `okd-site lab -- bash`, and run this command in that shell.";
  const socketPath = env[CONTROL_VARIABLE];
  if (!socketPath) throw new SiteError("This works only inside a running lab.", remedy);
  const text = await readAll(connect(socketPath).end(JSON.stringify(order))).catch(() => "");
  if (text === "") throw new SiteError("The lab of this shell has ended.", remedy);
  const answer = JSON.parse(text) as Answer;
  if ("done" in answer) return answer.done;
  throw new SiteError(answer.summary, answer.remedy);
}
