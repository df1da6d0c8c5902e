/** This module renders the user's certificates as OKD's objects. */
import type { CertificateUse } from "../../../model/access/names";
import { parseCertificateFile } from "../../../model/access/pem";
import { sha256 } from "../../../model/hash";
import { type Json, valueAt } from "../../../model/json";
import { type ClusterObject, type ObjectRef, objectRef } from "../cluster-object";
import type { Digest, Summary } from "./attributes";

export const API_SERVER = objectRef("config.openshift.io/v1", "APIServer", "cluster");
export const ROUTERS = objectRef(
  "operator.openshift.io/v1",
  "IngressController",
  "default",
  "openshift-ingress-operator",
);
export const SECRETS: Readonly<Record<CertificateUse, ObjectRef>> = {
  ingress: objectRef("v1", "Secret", "okd-site-ingress", "openshift-ingress"),
  api: objectRef("v1", "Secret", "okd-site-api", "openshift-config"),
};
/** The routers used this Secret before ours, and get it back when ours goes. */
export const FORMER_ANNOTATION = "okd-site.invalid/former-certificate";

/** Both are PEM. */
export interface Pair {
  readonly chain: string;
  readonly key: string;
}

export interface Certificates {
  readonly domain: string;
  readonly pairs: Partial<Record<CertificateUse, Pair>>;
  /** The cluster's own pods call its routes, so they must trust a private authority of the ingress certificate. */
  readonly privateAuthority?: string;
}

export function renderTlsSecret(use: CertificateUse, { chain, key }: Pair): ClusterObject {
  const encode = (text: string): string => Buffer.from(text).toString("base64");
  return { ...SECRETS[use], type: "kubernetes.io/tls", data: { "tls.crt": encode(chain), "tls.key": encode(key) } };
}

/** Only the public name is listed. A wildcard would otherwise be served for api-int too, which no kubelet would trust. */
export const renderNamedCertificate = (domain: string): Json => ({
  names: [`api.${domain}`],
  servingCertificate: { name: SECRETS.api.metadata.name },
});

export const isOurNamedCertificate = (entry: Json): boolean =>
  valueAt(entry, "servingCertificate.name") === SECRETS.api.metadata.name;

function describeChain(chain: string): string {
  const [leaf] = parseCertificateFile(chain, "").value ?? [];
  return leaf ? `${sha256(chain).slice(0, 12)} until ${new Date(leaf.validTo).toISOString().slice(0, 10)}` : "damaged";
}

export function summarizePair(use: CertificateUse, { chain, key }: Pair, digest: Digest): Summary {
  return { [use]: describeChain(chain), [`${use} key`]: digest(key) };
}

export const summarizeTrust = (ids: readonly string[]): Summary =>
  ids.length > 0 ? { "ingress authority": ids.join() } : {};
