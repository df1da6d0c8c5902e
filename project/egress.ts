import { type ProxySettings, withCredentials } from "../model/proxy";
import type { Egress } from "../net/egress";
import { readTrustBundle } from "./local-files";

/** Adds the proxy's login from the environment, and the trust bundle from its file. */
export function loadEgress(settings: ProxySettings & { trustBundleFile?: string }, from: string): Egress {
  const login = (proxy?: string): string | undefined =>
    proxy && withCredentials(proxy, process.env.OKD_SITE_PROXY_CREDENTIALS);
  const { httpProxy, httpsProxy, noProxy, trustBundleFile } = settings;
  return {
    proxy:
      (httpProxy ?? httpsProxy) ? { httpProxy: login(httpProxy), httpsProxy: login(httpsProxy), noProxy } : undefined,
    trustBundle: trustBundleFile && readTrustBundle(trustBundleFile, from),
  };
}
