/** Refuses an install-config.yaml where the installer of a release does, and words its faults alike. */
import { X509Certificate } from "node:crypto";
import { isJsonObject, valueAt } from "../../model/json";
import { isAtLeast } from "../../model/release";
import { capabilityFaults, featureFaults } from "./features";
import { type Faults, invalid, isSubdomain, requireOneOf } from "./net";
import { mirrorFaults, networkFaults, proxyFaults } from "./networking";
import { type InstallConfig, InvalidInstallConfig, unmarshal } from "./unmarshal";

export { type InstallConfig, InvalidInstallConfig };

const NOT_A_SUBDOMAIN =
  "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character";

const CHECKS: readonly ((config: InstallConfig, release: string) => Faults)[] = [
  nameFaults,
  platformFaults,
  poolFaults,
  networkFaults,
  credentialFaults,
  trustFaults,
  proxyFaults,
  mirrorFaults,
  capabilityFaults,
  featureFaults,
];

export function domainOf({ metadata, baseDomain }: InstallConfig): string {
  return `${metadata.name}.${baseDomain.replace(/\.$/, "")}`;
}

export function readInstallConfig(text: string, release: string, warn: (message: string) => void): InstallConfig {
  const config = unmarshal(text, release, warn);
  if (config.imageContentSources.length > 0) warn("imageContentSources is deprecated, please use ImageDigestSources");
  const faults = CHECKS.flatMap((check) => [...check(config, release)]);
  if (faults.length === 0) return config;
  const list = faults.length > 1 ? `[${faults.join(", ")}]` : faults.join("");
  throw new InvalidInstallConfig(`invalid "install-config.yaml" file: ${list}`);
}

function* nameFaults({ apiVersion, metadata: { name }, baseDomain }: InstallConfig): Faults {
  if (!/^v1(beta[34])?$/.test(apiVersion))
    yield invalid("apiVersion", apiVersion, "cannot upconvert from this version");
  if (!isSubdomain(name)) yield invalid("metadata.name", name, NOT_A_SUBDOMAIN);
  if (name.length > 54) yield invalid("metadata.name", name, "must be no more than 54 characters");
  if (!isSubdomain(baseDomain.replace(/\.$/, ""))) yield invalid("baseDomain", baseDomain, NOT_A_SUBDOMAIN);
}

function* platformFaults({ platform, publish, operatorPublishingStrategy, credentialsMode }: InstallConfig): Faults {
  const names = Object.keys(platform);
  // Any other platform needs hosts or credentials that the lab does not have.
  if (names.length === 0 || names.some((name) => name !== "none" && name !== "external"))
    yield invalid("platform", names, "must specify the platform none or external here");
  if (publish !== "External")
    yield invalid("publish", publish, "this publish strategy is not supported on this platform");
  if (operatorPublishingStrategy)
    yield invalid("operatorPublishingStrategy", publish, "is only allowed with mixed publishing strategy installs");
  if (credentialsMode) yield invalid("credentialsMode", credentialsMode, "cannot be set when using this platform");
}

function* poolFaults({ controlPlane, compute, arbiter }: InstallConfig, release: string): Faults {
  const { replicas, fencing } = controlPlane;
  if (replicas === 0)
    yield invalid("controlPlane.replicas", replicas, "number of control plane replicas must be positive");
  const [needed, found] = [replicas === 2 ? 2 : 0, fencing?.credentials.length ?? 0];
  if (found !== needed && isAtLeast(release, 4, 19))
    yield `controlPlane.fencing.credentials: Forbidden: there should be exactly ${needed} fencing credentials, instead ${found} credentials were found`;
  if (arbiter) yield* requireOneOf("arbiter.platform", "none", ["baremetal"]);

  for (const [index, { name, fencing }] of compute.entries()) {
    yield* requireOneOf(`compute[${index}].name`, name, ["worker"]);
    if (compute.findIndex((each) => each.name === name) < index)
      yield `compute[${index}].name: Duplicate value: "${name}"`;
    if (fencing) yield invalid(`compute[${index}].fencing`, fencing, "fencing is only valid for control plane");
  }
  for (const [index, pool] of [controlPlane, ...compute].entries()) {
    const field = index === 0 ? "controlPlane" : `compute[${index - 1}]`;
    if (pool.replicas < 0) yield invalid(`${field}.replicas`, pool.replicas, "number of replicas must not be negative");
    yield* requireOneOf(`${field}.hyperthreading`, pool.hyperthreading, ["Enabled", "Disabled"]);
    yield* requireOneOf(`${field}.architecture`, pool.architecture, ["amd64"]);
    // The installer has no such check for Nutanix.
    for (const name of Object.keys(pool.platform ?? {}).filter((each) => each !== "nutanix"))
      yield invalid(`${field}.platform.${name}`, {}, `cannot specify "${name}" for machine pool on this platform`);
  }
}

function* credentialFaults({ pullSecret, sshKey, fips }: InstallConfig, release: string): Faults {
  const fault = pullSecretFault(pullSecret);
  if (fault) yield invalid("pullSecret", "", fault);
  const lines = (sshKey ?? "").split("\n").filter(Boolean);
  const keys = lines.filter((line) => !line.startsWith("#") && /(^|\s)(ssh|ecdsa|sk)-\S+\s+AAAA\S{64}/.test(line));
  if (sshKey && keys.length < (isAtLeast(release, 4, 21) ? lines.length : 1))
    yield invalid("sshKey", sshKey, "ssh: no key found");
  if (fips && isAtLeast(release, 4, 16))
    yield "fips: Forbidden: target cluster is in FIPS mode, use the FIPS-capable installer binary";
  else if (fips && keys[0] && !/ssh-rsa|ecdsa-sha2-/.test(keys[0]))
    yield invalid("sshKey", sshKey, "SSH key type unavailable when FIPS is enabled. Please use rsa or ecdsa.");
}

function pullSecretFault(text: string): string | undefined {
  let auths: unknown;
  try {
    auths = valueAt(JSON.parse(text), "auths");
  } catch {
    return "unexpected end of JSON input";
  }
  const entries = isJsonObject(auths) ? Object.entries(auths) : [];
  if (entries.length === 0) return "auths required";
  const bare = entries.find(([, entry]) => (valueAt(entry, "auth") ?? valueAt(entry, "credsStore")) === undefined);
  return bare && `"${bare[0]}" requires either auth or credsStore`;
}

/** Go's pem.Decode skips text before a block, and the installer decodes until no byte is left. */
function* trustFaults({ additionalTrustBundle = "", additionalTrustBundlePolicy }: InstallConfig): Faults {
  yield* requireOneOf("additionalTrustBundlePolicy", additionalTrustBundlePolicy, ["Proxyonly", "Always"]);
  for (let rest = additionalTrustBundle; rest !== "";) {
    const block = /(?:^|\n)-----BEGIN .+\r?\n([\w+/=\s]+)\n-----END .+-----[ \t\r]*(?:\n|$)/.exec(rest);
    try {
      new X509Certificate(Buffer.from(block?.[1] ?? "", "base64"));
    } catch {
      yield invalid("additionalTrustBundle", additionalTrustBundle, "invalid block");
      return;
    }
    rest = rest.slice((block?.index ?? 0) + (block?.[0].length ?? 0));
  }
}
