/** The proxy of a restricted site. It reaches the Internet, and nothing of the site itself. */
import { STATUS_CODES } from "node:http";
import type { Identity } from "../pki";
import { serveTunnels } from "./connect-proxy";
import type { Internet } from "./internet";
import { type Answer, type Listener, type WebRequest, handOver, portOf, send, serverFor } from "./listeners";

export interface ProxyLogEntry {
  readonly from: string;
  readonly method: string;
  /** HOST:PORT for CONNECT, else the URL. */
  readonly target: string;
  readonly status: number;
  readonly authorization?: string;
}

export interface ProxyState {
  readonly proxyLog: ProxyLogEntry[];
  /** The only hosts that it lets through. @default - all */
  readonly allowedHosts?: readonly string[];
}

const [FORBIDDEN, UNAVAILABLE] = [403, 503];

export function forwardProxy(internet: Internet, state: ProxyState, identity?: Identity): Listener {
  const log = state.proxyLog;
  const reach = (host: string, port: number): Listener | number =>
    state.allowedHosts?.includes(host) === false ? FORBIDDEN : (internet.listener(host, port) ?? UNAVAILABLE);
  const web = (request: WebRequest, authorization?: string): Answer => {
    const { from, method, url } = request;
    const end = reach(url.hostname, portOf(url));
    const answer = typeof end === "number" ? { status: end } : (end.web?.(request) ?? { status: UNAVAILABLE });
    const asked = url.protocol === "https:" ? { method: "CONNECT", target: `${url.hostname}:${portOf(url)}` } : {};
    log.push({ from, method, target: url.href, ...asked, status: answer.status, authorization });
    return answer;
  };
  const accept: Listener["accept"] = (socket, from) => {
    const server = serverFor((request, response) => {
      const { method = "GET", url = "", headers } = request;
      const absolute = url.startsWith("http://") && URL.canParse(url);
      const answer = absolute && web({ from, method, url: new URL(url) }, headers["proxy-authorization"]);
      send(request, response, answer || { status: 400 });
    }, identity);
    serveTunnels(server, (host, port, authorization) => {
      const end = reach(host, port);
      const status = typeof end === "number" ? end : 200;
      log.push({ from, method: "CONNECT", target: `${host}:${port}`, status, authorization });
      return typeof end === "number" ? `${end} ${STATUS_CODES[end]}` : { listener: end, from };
    });
    handOver(server)(socket, from);
  };
  return { accept, web };
}
