/** The authentication operator and the OAuth server: which providers are served, and what a login leaves behind. */
import { randomUUID } from "node:crypto";
import { type Json, valueAt } from "../../../model/json";
import { listAt } from "../../../systems/okd/access/logins";
import { condition } from "../objects";
import type { Store } from "../store";

const SOURCES = {
  HTPasswd: { reference: "htpasswd.fileData.name", key: "htpasswd", copy: "file-data" },
  OpenID: { reference: "openID.clientSecret.name", key: "clientSecret", copy: "client-secret" },
} as const;

interface Served {
  readonly name: string;
  /** Absent for a provider that accepts whomever its issuer does. */
  readonly htpasswd?: string;
}

const findSource = ({ type }: Json): (typeof SOURCES)[keyof typeof SOURCES] | undefined =>
  SOURCES[type as keyof typeof SOURCES];

export class Authentication {
  private served: Served[] = [];

  constructor(private readonly store: Store) {}

  /** One faulty provider freezes all of them as they were. */
  reconcile(): void {
    const { store } = this;
    const oauth = store.get("oauths", "cluster") ?? store.put("oauths", { metadata: { name: "cluster" }, spec: {} });
    const entries = listAt(oauth, "spec.identityProviders");
    const fault = entries.map((entry) => this.findFault(entry)).find(Boolean);
    if (!fault) this.served = entries.map((entry, index) => this.serve(entry, index));
    const identityProviders = this.served.map(({ name }) => ({ name }));
    store.put("authentications", {
      metadata: { name: "cluster" },
      spec: { observedConfig: { oauthServer: { oauthConfig: { identityProviders } } } },
      status: {
        conditions: [condition("OAuthServerConfigObservationDegraded", fault !== undefined, undefined, fault)],
      },
    });
  }

  /** Logs in with the right password, and returns the token. Undefined when the server refuses. */
  logIn(provider: string, name: string): string | undefined {
    const { store } = this;
    const served = this.served.find((each) => each.name === provider);
    const hash = served?.htpasswd?.split("\n").findLast((line) => line.startsWith(`${name}:`));
    if (!served || (served.htpasswd !== undefined && !/:(\$2[ay]\$|\$apr1\$|\{SHA\})\S+$/.test(hash ?? "")))
      return undefined;
    const identity = `${provider}:${name}`;
    const isNew = !store.get("identities", identity);
    const user =
      store.get("users", name) ??
      (isNew ? store.put("users", { metadata: { name }, identities: [identity] }) : undefined);
    // A name that another identity has claimed is refused, and so is an identity whose user is gone.
    if (!user || ![user.identities].flat().includes(identity)) return undefined;
    const { uid } = user.metadata;
    if (isNew)
      store.put("identities", {
        metadata: { name: identity },
        providerName: provider,
        providerUserName: name,
        user: { name, uid },
      });
    const token = `sha256~${randomUUID()}`;
    store.put("oauthaccesstokens", { metadata: { name: token }, userName: name, userUID: uid });
    return token;
  }

  /** The API asks no provider about a token. It holds for as long as its own object and its user do. */
  findRights(token: string | undefined): "none" | "user" | "admin" {
    const { store } = this;
    const { userName, userUID } = store.get("oauthaccesstokens", token ?? "") ?? ({} as Json);
    if (!userUID || store.get("users", String(userName))?.metadata.uid !== userUID) return "none";
    const bindings = store
      .list("clusterrolebindings")
      .filter((each) => valueAt(each, "roleRef.name") === "cluster-admin");
    const subjects = bindings.flatMap((each) => listAt(each, "subjects"));
    return subjects.some(({ kind, name }) => kind === "User" && name === userName) ? "admin" : "user";
  }

  private readSecret(entry: Json): string | undefined {
    const source = findSource(entry);
    return (
      source &&
      this.store.get("secrets", `openshift-config/${String(valueAt(entry, source.reference))}`)?.data?.[source.key]
    );
  }

  /** No name under .invalid resolves. Every other issuer answers. */
  private findFault(entry: Json): string | undefined {
    const failure = `failed to apply IDP ${String(entry.name)} config`;
    const [authority, issuer] = [valueAt(entry, "openID.ca.name"), valueAt(entry, "openID.issuer")];
    if (findSource(entry) && this.readSecret(entry) === undefined) return `${failure}: its secret or key was not found`;
    if (typeof authority === "string" && !this.store.get("configmaps", `openshift-config/${authority}`)?.data["ca.crt"])
      return `${failure}: configmap "${authority}" not found`;
    return typeof issuer === "string" && /\.invalid\b/.test(issuer) ? `${failure}: dial tcp: no such host` : undefined;
  }

  private serve(entry: Json, index: number): Served {
    const [source, data = ""] = [findSource(entry), this.readSecret(entry)];
    if (source) {
      const metadata = { name: `v4-0-config-user-idp-${index}-${source.copy}`, namespace: "openshift-authentication" };
      this.store.put("secrets", { metadata, data: { [source.key]: data } });
    }
    return {
      name: String(entry.name),
      htpasswd: entry.type === "HTPasswd" ? Buffer.from(data, "base64").toString() : undefined,
    };
  }
}
