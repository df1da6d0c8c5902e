/** This module renders identity providers and admins as OKD's objects, and tells ours from other owners'. */
import { parseHtpasswd } from "../../../model/access/logins";
import { sha256 } from "../../../model/hash";
import { type Json, isJsonObject, valueAt } from "../../../model/json";
import { pruned } from "../../../model/review/values";
import { type ClusterObject, type ObjectRef, objectRef } from "../cluster-object";
import type { Digest, LoginSettings, Summary } from "./attributes";

export const CONFIG_NAMESPACE = "openshift-config";
export const OAUTH = objectRef("config.openshift.io/v1", "OAuth", "cluster");
export const ADMINS = objectRef("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "okd-site-admins");
export const PROVIDER_ANNOTATION = "okd-site.invalid/identity-provider";

const RBAC = "rbac.authorization.k8s.io";

/** This is one provider with the content of its files, as the site wants it or as the cluster has it. */
export interface Provider {
  readonly name: string;
  /** Its item in the OAuth object's list. The cluster may have lost it, and still hold the Secret. */
  readonly entry?: Json;
  /** The htpasswd file, or the client's secret. */
  readonly secret?: string;
  readonly authority?: string;
}

export interface Logins {
  readonly providers: readonly Provider[];
  readonly admins: readonly string[];
}

/** The hash keeps `My_SSO` and `my-sso` apart. */
const objectName = (provider: string): string =>
  `okd-site-login-${provider.toLowerCase().replace(/[^a-z0-9]/g, "-")}-${sha256(provider).slice(0, 6)}`;

export const secretRef = (provider: string): ObjectRef =>
  objectRef("v1", "Secret", objectName(provider), CONFIG_NAMESPACE);
export const authorityRef = (provider: string): ObjectRef => ({ ...secretRef(provider), kind: "ConfigMap" });

export const isHtpasswd = ({ entry }: Provider): boolean => entry?.type === "HTPasswd";
export const secretKey = (provider: Provider): string => (isHtpasswd(provider) ? "htpasswd" : "clientSecret");

export function renderEntry(name: string, openId: LoginSettings["providers"][string]["open_id"]): Json {
  const reference = { name: objectName(name) };
  if (!openId) return { name, mappingMethod: "claim", type: "HTPasswd", htpasswd: { fileData: reference } };
  const openID = pruned({
    issuer: openId.issuer,
    clientID: openId.client_id,
    clientSecret: reference,
    ca: openId.ca_file && reference,
    claims: openId.claims,
    extraScopes: openId.extra_scopes,
  });
  return { name, mappingMethod: "claim", type: "OpenID", openID };
}

export const renderHtpasswd = (users: ReadonlyMap<string, string>): string =>
  [...users]
    .map(([user, hash]) => `${user}:${hash}\n`)
    .sort()
    .join("");

export function renderSecret(provider: Provider): ClusterObject {
  const { metadata, ...type } = secretRef(provider.name);
  return {
    ...type,
    metadata: { ...metadata, annotations: { [PROVIDER_ANNOTATION]: provider.name } },
    data: { [secretKey(provider)]: Buffer.from(provider.secret ?? "").toString("base64") },
  };
}

export function renderAdmins(admins: readonly string[]): ClusterObject {
  return {
    ...ADMINS,
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "cluster-admin" },
    subjects: admins.map((name) => ({ apiGroup: RBAC, kind: "User", name })),
  };
}

export const listAt = (object: unknown, path: string): Json[] => [valueAt(object, path)].flat().filter(isJsonObject);

export const grantsAdmin = (binding: ClusterObject): boolean => valueAt(binding, "roleRef.name") === "cluster-admin";

/** A group or a service account that someone has put into our binding is listed too, so that it shows as drift. */
export function listAdmins(binding: ClusterObject | undefined): string[] {
  return (binding && grantsAdmin(binding) ? listAt(binding, "subjects") : []).map(({ kind, name }) =>
    kind === "User" ? String(name) : `${String(kind)} ${String(name)}`,
  );
}

export const listProviderEntries = (oauth: ClusterObject | undefined): Json[] =>
  listAt(oauth, "spec.identityProviders");

/** An item has no labels, so ours are known by the Secret that they name. */
export const isOurEntry = (entry: Json): boolean =>
  ["htpasswd.fileData.name", "openID.clientSecret.name"].some(
    (path) => valueAt(entry, path) === objectName(String(entry.name)),
  );

/** Other owners' items keep their content and their order. */
export function mergeEntries(current: readonly Json[], wanted: readonly Provider[]): Json[] {
  const entries = wanted.flatMap(({ entry }): Json[] => (entry ? [entry] : []));
  const kept = current.flatMap((entry): Json[] => {
    const successor = entries.find(({ name }) => name === entry.name);
    return successor ? [successor] : isOurEntry(entry) ? [] : [entry];
  });
  return [...kept, ...entries.filter((entry) => !kept.includes(entry))];
}

/** Returns undefined for an issuer, and for a file that someone has damaged in the cluster. */
export function listUsers(provider: Provider): ReadonlyMap<string, string> | undefined {
  return isHtpasswd(provider) && provider.secret !== undefined ? parseHtpasswd(provider.secret, "").value : undefined;
}

export const userKey = (provider: string, user: string): string => `user ${provider}:${user}`;

export function summarizeLogins({ providers, admins }: Logins, digest: Digest): Summary {
  const entries = providers.flatMap((provider): [string, string][] => {
    const { name, entry, secret, authority } = provider;
    const users = listUsers(provider);
    return [
      [`provider ${name}`, digest([pruned(entry), users ? "listed" : secret, authority])],
      ...[...(users ?? [])].map(([user, hash]): [string, string] => [userKey(name, user), digest([name, user, hash])]),
    ];
  });
  return Object.fromEntries([
    ...entries,
    ...admins.map((name): [string, string] => [`admin ${name}`, "cluster-admin"]),
  ]);
}

/**
 * Tells whether an identity that one of our providers once accepted has lost its right to exist. Another issuer, or
 * another kind of provider, may give the same name to another person.
 */
export function createRevocationTest(
  before: readonly Provider[],
  wanted: readonly Provider[],
): (provider: string, user: string) => boolean {
  const source = ({ entry }: Provider): unknown => valueAt(entry, "openID.issuer") ?? entry?.type;
  const users = new Map(wanted.map((each) => [each.name, listUsers(each)]));
  return (name, user) => {
    const [old, next] = [before, wanted].map((list) => list.find((each) => each.name === name));
    if (!next) return old !== undefined;
    return (old?.entry !== undefined && source(old) !== source(next)) || users.get(name)?.has(user) === false;
  };
}
