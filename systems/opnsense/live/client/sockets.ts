import { valueAt } from "../../../../model/json";
import type { OpnsenseClient } from "./client";

export interface Socket {
  readonly protocol?: string;
  readonly local?: { readonly address?: string; readonly port?: string };
  readonly remote?: { readonly port?: string };
  readonly command?: string;
}

/** Lists the sockets on which the firewall's programs wait for clients. */
export async function listListeners(client: OpnsenseClient): Promise<Socket[]> {
  const statistics = await client.read("diagnostics/interface/get_socket_statistics");
  const sockets = valueAt(statistics, ["statistics", "Active Internet connections"]) ?? {};
  return Object.values(sockets as Record<string, Socket>).filter(({ remote }) => remote?.port === "*");
}
