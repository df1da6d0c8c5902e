/** This module turns a site's keys into the settings of the three resources. Each is undefined without its keys. */
import { mapValues } from "../../../model/json";
import type { AccessSettings, IdentityProviderSettings } from "../../../model/site/access-schema";
import type { CertificateSettings, LoginSettings, StorageSettings } from "./attributes";

function deriveProvider(provider: IdentityProviderSettings): LoginSettings["providers"][string] {
  const { htpasswdFile, issuer = "", clientId = "", clientSecretFile = "", caFile = null, claims = {} } = provider;
  if (htpasswdFile !== undefined) return { htpasswd_file: htpasswdFile, open_id: null };
  const { preferredUsername = ["preferred_username"], name = ["name"], email = ["email"], groups = [] } = claims;
  const open_id = {
    issuer,
    client_id: clientId,
    client_secret_file: clientSecretFile,
    ca_file: caFile,
    claims: { preferredUsername, name, email, groups },
    // Most issuers give the three default claims only to a client that asks for these scopes.
    extra_scopes: provider.extraScopes ?? ["email", "profile"],
  };
  return { htpasswd_file: null, open_id };
}

export function deriveLogins({ identityProviders = {}, admins = [] }: AccessSettings): LoginSettings | undefined {
  if (Object.keys(identityProviders).length + admins.length === 0) return undefined;
  return { providers: mapValues(identityProviders, deriveProvider), admins: [...new Set(admins)].sort() };
}

export function deriveCertificates(
  { certificates: { ingress, api } = {}, trustBundleFile }: AccessSettings & { trustBundleFile?: string },
  domain: string,
): CertificateSettings | undefined {
  if (!ingress && !api) return undefined;
  const files = (given: typeof api): CertificateSettings["api"] =>
    given ? { cert_file: given.certFile, key_file: given.keyFile } : null;
  return { domain, trust_bundle_file: trustBundleFile ?? null, ingress: files(ingress), api: files(api) };
}

export function deriveStorage({ registry }: AccessSettings): StorageSettings | undefined {
  if (!registry) return undefined;
  const { claim = null, nfs = null, sizeGiB = 100 } = registry.storage === "emptyDir" ? {} : registry.storage;
  return { claim, nfs, size_gib: nfs === null ? null : sizeGiB };
}
