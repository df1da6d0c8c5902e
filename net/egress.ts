import { rootCertificates } from "node:tls";
import { type ProxySettings, proxyFor, shellProxy } from "../model/proxy";
import type { Route } from "./http";

/** An egress is the way out to the Internet, with the proxy's credentials and the trust bundle already loaded. */
export interface Egress {
  /** This is the site's own proxy. When the site names none, the shell's is used. */
  readonly proxy?: ProxySettings;
  readonly trustBundle?: string;
}

export function routeTo(url: URL, { proxy = shellProxy(process.env), trustBundle }: Egress): Route {
  const via = proxyFor(url, proxy);
  return {
    proxy: via ? new URL(via) : undefined,
    trust: trustBundle ? { ca: [...rootCertificates, trustBundle] } : undefined,
  };
}
