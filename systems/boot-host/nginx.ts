import { isIP } from "node:net";
import { SiteError } from "../../model/errors";
import { BOOT_HOST_ACCESS_LOG, BOOT_HOST_HTTP_PORT, BOOT_HOST_ROOT } from "./layout";

/** nginx matches locations after decoding and normalising the path, so the exact match covers every spelling. */
export function nginxSite(bootstrapIp: string): string {
  if (isIP(bootstrapIp) === 0) {
    throw new SiteError(
      `The bootstrap address ${JSON.stringify(bootstrapIp)} is not an IP address.`,
      "Set bootstrap.ip to an address in the machine network.",
    );
  }
  return `server {
    listen ${BOOT_HOST_HTTP_PORT} default_server;
    root ${BOOT_HOST_ROOT};
    autoindex off;
    server_tokens off;
    access_log ${BOOT_HOST_ACCESS_LOG} combined;

    location ~ /\\. {
        deny all;
    }

    location = /bootstrap.ign {
        allow ${bootstrapIp};
        deny all;
    }
}
`;
}

export interface AccessLogEntry {
  readonly ip: string;
  readonly method: string;
  /** The path is as the client sent it, without the query. */
  readonly path: string;
  readonly status: number;
  /** The time is in milliseconds since the epoch, by the boot host's clock. */
  readonly at: number;
}

/** Reads nginx's `combined` format. Lines that hold no HTTP request are left out. */
export function parseAccessLog(text: string): AccessLogEntry[] {
  const lines = text.matchAll(/^(\S+) - [^"\n]*\[([^\]\n]*)\] "([A-Z]+) ([^\s?"]+)[^"\n]*" (\d{3}) /gm);
  return [...lines].map(([, ip = "", time = "", method = "", path = "", status]) => ({
    ip,
    method,
    path,
    status: Number(status),
    at: Date.parse(time.replace(":", " ").replaceAll("/", " ")),
  }));
}
