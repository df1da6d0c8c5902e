/** These rules check logins and the registry's storage, as far as that needs no file. */
import { type Finding, error, warning } from "../findings";
import { lacksCapability } from "../install-config/capabilities";
import type { AccessSettings, IdentityProviderSettings } from "../site/access-schema";
import type { Topology } from "../topology";

const NEEDED_FOR_OPENID = ["issuer", "clientId", "clientSecretFile"] as const;

function* providerRules(path: string, provider: IdentityProviderSettings): Generator<Finding> {
  const { htpasswdFile, ...openId } = provider;
  const given = Object.entries(openId).flatMap(([key, value]) => (value === undefined ? [] : [key]));
  const choice = "Give htpasswdFile alone, or issuer, clientId and clientSecretFile.";
  if (htpasswdFile !== undefined) {
    for (const key of given) yield error("identity-provider", `${path}.${key}`, "cannot go with htpasswdFile.", choice);
  } else if (given.length === 0) {
    yield error("missing-key", `${path}.htpasswdFile`, "is missing.", choice);
  } else {
    for (const key of NEEDED_FOR_OPENID.filter((each) => !given.includes(each)))
      yield error("missing-key", `${path}.${key}`, "is missing.", choice);
  }
  if (provider.issuer?.includes("/.well-known/")) {
    const fix = "Cut it off before /.well-known, which the cluster adds.";
    yield error("identity-provider", `${path}.issuer`, "is the discovery document, not the issuer.", fix);
  }
}

function* storageRules(storage: NonNullable<AccessSettings["registry"]>["storage"]): Generator<Finding> {
  if (storage === "emptyDir") return;
  const { claim, nfs, sizeGiB } = storage;
  const choice = 'Give emptyDir, {claim: NAME} or {nfs: "HOST:/PATH"}.';
  if (claim === undefined && nfs === undefined)
    yield error("missing-key", "registry.storage.nfs", "is missing.", choice);
  if (claim === undefined) return;
  if (nfs !== undefined) yield error("registry", "registry.storage.nfs", "cannot go with claim.", choice);
  else if (sizeGiB !== undefined)
    yield warning("ignored-key", "registry.storage.sizeGiB", "has no effect: a claim has its own size.", "Remove it.");
}

/** Finds keys that are missing or exclude each other. It looks at no value's form, so a value may be a token. */
export function* validateAccessKeys({ identityProviders = {}, registry }: AccessSettings): Generator<Finding> {
  for (const [name, provider] of Object.entries(identityProviders))
    yield* providerRules(`identityProviders.${name}`, provider);
  if (registry) yield* storageRules(registry.storage);
}

export function* accessRules({ site }: Topology): Generator<Finding> {
  yield* validateAccessKeys(site);
  if (site.registry && lacksCapability(site.installConfig, "ImageRegistry", site.release)) {
    const fix = "Add ImageRegistry to installConfig.capabilities.additionalEnabledCapabilities, or remove registry.";
    yield error("registry", "registry", "needs the capability ImageRegistry, which installConfig leaves out.", fix);
  }
}
