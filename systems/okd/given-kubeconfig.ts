/** This module brings an operator's kubeconfig into the installer's form: one cluster, one user, and no other file. */
import { X509Certificate, createPrivateKey } from "node:crypto";
import { parse, stringify } from "yaml";
import { SiteError } from "../../model/errors";
import { valueAt } from "../../model/json";
import { clusterUrls } from "../../model/topology";

export interface AdminKubeconfig {
  readonly text: string;
  /** The client certificate ends at this time. */
  readonly endsAt: Date;
}

export interface KubeconfigFile {
  readonly name: string;
  readonly text: string;
  /** Reads a file that the kubeconfig refers to. */
  readonly readLinked: (path: string) => string;
}

export const WHERE_TO_FIND =
  "Give the file that `okd-site kubeconfig` wrote. Without one, copy lb-int.kubeconfig from " +
  "/etc/kubernetes/static-pod-resources/kube-apiserver-certs/secrets/node-kubeconfigs on a control-plane node.";

function parseQuietly(text: string): unknown {
  try {
    return parse(text, { logLevel: "silent" });
  } catch {
    // The parser's message would quote the file, and with it perhaps a key.
    return undefined;
  }
}

function findHost(cluster: unknown): string {
  const server = String(valueAt(cluster, "server"));
  return URL.canParse(server) ? new URL(server).hostname : "";
}

/** Lists each context's cluster and user, with the current context first. */
function listContexts(config: unknown): { cluster: unknown; user: unknown }[] {
  const entries = (key: string): unknown[] => [valueAt(config, key) ?? []].flat();
  const find = (key: "cluster" | "user", context: unknown): unknown =>
    valueAt(
      entries(`${key}s`).find((each) => valueAt(each, "name") === valueAt(context, `context.${key}`)),
      key,
    );
  const isCurrent = (context: unknown): number =>
    Number(valueAt(context, "name") === valueAt(config, "current-context"));
  return entries("contexts")
    .toSorted((a, b) => isCurrent(b) - isCurrent(a))
    .map((context) => ({ cluster: find("cluster", context), user: find("user", context) }));
}

function readEnd(name: string, cert: string, key: string, now: Date): Date {
  let endsAt: Date | undefined;
  try {
    const certificate = new X509Certificate(cert);
    if (certificate.checkPrivateKey(createPrivateKey(key))) endsAt = new Date(certificate.validTo);
  } catch {
    // A damaged certificate or key gets the same message as a pair that does not fit.
  }
  if (!endsAt)
    throw new SiteError(`The client certificate in ${name} is damaged, or not that of its key.`, WHERE_TO_FIND);
  if (endsAt > now) return endsAt;
  throw new SiteError(`The client certificate in ${name} expired at ${endsAt.toISOString()}.`, WHERE_TO_FIND);
}

/** Picks the context that logs in to this cluster by certificate, whichever one `oc login` has made current since. */
export function extractAdminKubeconfig(file: KubeconfigFile, domain: string, now: Date): AdminKubeconfig {
  const contexts = listContexts(parseQuietly(file.text)).filter(({ cluster }) => findHost(cluster));
  if (contexts.length === 0) throw new SiteError(`${file.name} is not a kubeconfig.`, WHERE_TO_FIND);
  const own = contexts.filter(({ cluster }) => [`api.${domain}`, `api-int.${domain}`].includes(findHost(cluster)));
  if (own.length === 0) {
    const hosts = [...new Set(contexts.map(({ cluster }) => findHost(cluster)))].join(" and ");
    throw new SiteError(`${file.name} is for ${hosts}, and this site is ${domain}. [other-cluster]`, WHERE_TO_FIND);
  }
  const readPem = (holder: unknown, key: string): string | undefined => {
    const [data, path] = [valueAt(holder, `${key}-data`), valueAt(holder, key)];
    if (typeof data === "string") return Buffer.from(data, "base64").toString();
    return typeof path === "string" ? file.readLinked(path) : undefined;
  };
  for (const { cluster, user } of own) {
    const [cert, key] = [readPem(user, "client-certificate"), readPem(user, "client-key")];
    if (!cert || !key) continue;
    const authority = readPem(cluster, "certificate-authority");
    if (!authority)
      throw new SiteError(
        `${file.name} names no certificate authority, so it cannot prove the cluster.`,
        WHERE_TO_FIND,
      );
    return { endsAt: readEnd(file.name, cert, key, now), text: renderKubeconfig(domain, authority, cert, key) };
  }
  throw new SiteError(
    `${file.name} has no client certificate for ${domain}. A token from \`oc login\` ends too soon to be kept in the state.`,
    WHERE_TO_FIND,
  );
}

function renderKubeconfig(domain: string, authority: string, cert: string, key: string): string {
  const encode = (pem: string): string => Buffer.from(pem).toString("base64");
  const [name] = domain.split(".");
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [
      { name, cluster: { server: clusterUrls(domain).apiUrl, "certificate-authority-data": encode(authority) } },
    ],
    users: [{ name: "admin", user: { "client-certificate-data": encode(cert), "client-key-data": encode(key) } }],
    contexts: [{ name: "admin", context: { cluster: name, user: "admin" } }],
    "current-context": "admin",
  };
  return stringify(config, { lineWidth: 0 });
}
