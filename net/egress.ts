import { rootCertificates } from "node:tls";
import { type ProxySettings, proxyFor, shellProxy } from "../model/proxy";
import type { Route } from "./http";

/** The way out to the Internet, with its credentials and its bundle loaded. */
export interface Egress {
  /** The site's own; absent when it names none. */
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
