import { contains, isCidr } from "./ipv4";

export interface ProxySettings {
  readonly httpProxy?: string;
  readonly httpsProxy?: string;
  readonly noProxy?: readonly string[];
}

type Environment = Readonly<Record<string, string | undefined>>;

export function shellProxy(env: Environment): ProxySettings {
  const variable = (name: string): string | undefined => env[name.toUpperCase()] || env[name] || undefined;
  const url = (name: string): string | undefined => variable(name)?.replace(/^(?!\w+:\/\/)/, "http://");
  return {
    httpProxy: url("http_proxy"),
    httpsProxy: url("https_proxy"),
    noProxy: variable("no_proxy")?.split(/[\s,]+/),
  };
}

/** Picks the proxy for a URL by the rules that OKD's components follow. */
export function proxyFor(url: URL, { httpProxy, httpsProxy, noProxy = [] }: ProxySettings): string | undefined {
  const host = url.hostname;
  const bypasses = (entry: string): boolean => {
    if (isCidr(entry)) return contains(entry, host);
    const name = entry.toLowerCase().replace(/^\*\./, ".");
    return (
      name === "*" || name === host || name === url.host || (name !== "" && host.endsWith(name.replace(/^\.?/, ".")))
    );
  };
  if (["localhost", "127.0.0.0/8", ...noProxy].some(bypasses)) return undefined;
  return url.protocol === "https:" ? httpsProxy : httpProxy;
}

/** Adds `user:password` to a proxy's URL. */
export function withCredentials(proxy: string, credentials: string | undefined): string {
  if (!credentials) return proxy;
  const [user = "", ...password] = credentials.split(":");
  return proxy.replace("://", () => `://${encodeURIComponent(user)}:${encodeURIComponent(password.join(":"))}@`);
}
