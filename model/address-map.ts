import { SiteError } from "./errors";

export interface Redirect {
  readonly host: string;
  readonly port: number;
  /** The target is an HTTP proxy, which is asked to CONNECT to the original address. */
  readonly tunnel: boolean;
  readonly caFile?: string;
  readonly hostKey?: string;
  /** The target also takes a datagram on a stream, behind a length of two bytes, and replies likewise. */
  readonly carriesDatagrams: boolean;
}

const ENTRY =
  /^(?<from>\*|[^\s=]+:\d+)=(?<proxy>http:\/\/)?(?<host>[^\s:;]+):(?<port>\d+)(?<options>(;(ca|hostkey)=[^;]+|;datagrams)*)$/;

/**
 * Looks an address up in the value of OKD_SITE_CONNECT_TO: comma-separated `HOST:PORT=TARGET` entries, of which the
 * first match counts. `*` matches every address. TARGET is `HOST:PORT` or `http://HOST:PORT`, and may end in
 * `;ca=FILE`, `;hostkey=FINGERPRINT` and `;datagrams`.
 */
export function findRedirect(addressMap: string, host: string, port: number): Redirect | undefined {
  for (const entry of addressMap.split(",").map((text) => text.trim())) {
    if (entry === "") continue;
    const parts = ENTRY.exec(entry)?.groups;
    if (!parts?.host) {
      throw new SiteError(
        "OKD_SITE_CONNECT_TO has an entry that is not HOST:PORT=TARGET.",
        "Write entries such as 192.168.50.1:8443=127.0.0.1:18443, separated by commas.",
      );
    }
    if (parts.from !== "*" && parts.from !== `${host}:${port}`) continue;
    const option = (name: string): string | undefined => new RegExp(`;${name}=([^;]+)`).exec(parts.options ?? "")?.[1];
    return {
      host: parts.host,
      port: Number(parts.port),
      tunnel: parts.proxy !== undefined,
      caFile: option("ca"),
      hostKey: option("hostkey"),
      carriesDatagrams: (parts.options ?? "").split(";").includes("datagrams"),
    };
  }
  return undefined;
}
