/** Reads a kubeconfig: the installer's from the state, or one that a user gives. */
import { parse } from "yaml";
import { SiteError } from "../../../../model/errors";
import { valueAt } from "../../../../model/json";
import type { Route } from "../../../../net/http";

export interface Login {
  readonly server: URL;
  readonly route: Route;
  readonly token?: string;
}

const REMEDY = "Write it with `oc config view --minify --flatten`, for a user who has a client certificate or a token.";

/** Follows the current context. No message quotes the kubeconfig, which is a secret. */
export function readLogin(kubeconfig: string): Login {
  let config: unknown;
  try {
    config = parse(kubeconfig, { logLevel: "error" });
  } catch {
    throw new SiteError("The kubeconfig is not valid YAML.", REMEDY);
  }
  const pick = (kind: string, name: unknown): unknown => {
    const entries = [valueAt(config, `${kind}s`) ?? []].flat();
    return valueAt(name ? entries.find((entry) => valueAt(entry, "name") === name) : entries[0], kind);
  };
  const context = pick("context", valueAt(config, "current-context"));
  const [cluster, user] = ["cluster", "user"].map((kind) => pick(kind, valueAt(context, kind)));
  const text = (from: unknown, key: string): string | undefined => {
    const value = valueAt(from, key);
    return typeof value === "string" && value !== "" ? value : undefined;
  };
  const pem = (from: unknown, key: string): string | undefined => {
    if (text(from, key)) throw new SiteError(`The kubeconfig names a file as its ${key}.`, REMEDY);
    const data = text(from, `${key}-data`);
    return data && Buffer.from(data, "base64").toString();
  };
  const server = text(cluster, "server") ?? "";
  if (!URL.canParse(server) || !server.startsWith("https://"))
    throw new SiteError("The kubeconfig's current context names no https:// server.", REMEDY);
  const [cert, key, token] = [pem(user, "client-certificate"), pem(user, "client-key"), text(user, "token")];
  const identity = cert && key ? { cert, key } : undefined;
  if (!identity && !token) throw new SiteError("The kubeconfig's user has no client certificate and no token.", REMEDY);
  const trust = {
    ca: pem(cluster, "certificate-authority"),
    insecure: valueAt(cluster, "insecure-skip-tls-verify") === true,
  };
  return { server: new URL(server), route: { trust, identity }, token };
}

export function readInstallerLogin(kubeconfig: string, address: string): Login {
  const config: unknown = parse(kubeconfig, { logLevel: "silent" });
  const text = (path: string): string => {
    const value = valueAt(config, path);
    if (typeof value === "string") return value;
    throw new SiteError(`The kubeconfig has no ${path}.`, "Restore the Terraform state from a backup.");
  };
  const pem = (path: string): string => Buffer.from(text(path), "base64").toString();
  const server = new URL(text("clusters.0.cluster.server"));
  // An operator may give the public name a certificate of their own. The internal one keeps the installer's authority.
  server.hostname = server.hostname.replace(/^api\./, "api-int.");
  const route = {
    address,
    trust: { ca: pem("clusters.0.cluster.certificate-authority-data") },
    identity: { cert: pem("users.0.user.client-certificate-data"), key: pem("users.0.user.client-key-data") },
  };
  return { server, route };
}
