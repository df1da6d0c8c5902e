import type { RequestListener } from "node:http";

export interface SeenRequest {
  readonly service: "opnsense" | "proxmox" | "kubernetes";
  readonly method: string;
  /** With the query. */
  readonly path: string;
}

/** `lose-reply` lets the server act on the request, then drops the connection. */
export type Verdict = "pass" | "500" | "hang" | "lose-reply";
export type RequestHook = (request: SeenRequest) => Verdict | undefined;
export type Intercept = (service: SeenRequest["service"], handle: RequestListener) => RequestListener;

export function interceptWith(hook: RequestHook): Intercept {
  return (service, handle) => (request, response) => {
    const verdict = hook({ service, method: request.method ?? "GET", path: request.url ?? "/" });
    if (verdict === "hang") return;
    if (verdict === "500") {
      request.resume();
      response.writeHead(500, { "content-type": "text/plain" }).end("Internal Server Error\n");
      return;
    }
    if (verdict === "lose-reply") {
      const drop = (): unknown => response.destroy();
      Object.assign(response, { write: drop, end: drop, flushHeaders: drop, detachSocket: drop });
    }
    handle(request, response);
  };
}
