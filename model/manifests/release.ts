/** These rules find manifests that are well formed, but that the site's release cannot load. */
import { type Finding, error, warning } from "../findings";
import { isJsonObject, valueAt } from "../json";
import { isAtLeast } from "../release";
import { quoted } from "../site/secrets";
import { isMachineConfig } from "./machine-configs";
import { MANIFESTS_KEY, type Manifest } from "./read";

const RULE = "manifest-release";

/** `minor` is the first release of 4.x that no longer serves the API. Without `kinds`, the whole version is gone. */
const REMOVED_APIS: readonly { apiVersion: RegExp; kinds?: RegExp; minor: number; instead?: string }[] = [
  { apiVersion: /^apps\/v1beta[12]$/, minor: 4 },
  { apiVersion: /^extensions\/v1beta1$/, minor: 9, instead: "Use apps/v1 or networking.k8s.io/v1." },
  {
    apiVersion: /^(apiextensions|apiregistration|certificates|rbac\.authorization|scheduling)\.k8s\.io\/v1beta1$/,
    minor: 9,
  },
  { apiVersion: /^admissionregistration\.k8s\.io\/v1beta1$/, kinds: /WebhookConfiguration$/, minor: 9 },
  { apiVersion: /^networking\.k8s\.io\/v1beta1$/, kinds: /^Ingress/, minor: 9 },
  { apiVersion: /^storage\.k8s\.io\/v1beta1$/, kinds: /^(CSIDriver|CSINode|StorageClass)$/, minor: 9 },
  {
    apiVersion: /^policy\/v1beta1$/,
    kinds: /^PodSecurityPolicy$/,
    minor: 12,
    instead: "Use SecurityContextConstraints.",
  },
  { apiVersion: /^(batch|policy|discovery\.k8s\.io|node\.k8s\.io)\/v1beta1$/, minor: 12 },
  { apiVersion: /^autoscaling\/v2beta[12]$/, minor: 13, instead: "Use autoscaling/v2." },
  { apiVersion: /^flowcontrol\.apiserver\.k8s\.io\/v1beta[12]$/, minor: 16 },
  { apiVersion: /^flowcontrol\.apiserver\.k8s\.io\/v1beta3$/, minor: 19 },
];

export function* validateAgainstRelease(manifest: Manifest, release: string): Generator<Finding> {
  const { file, apiVersion, kind } = manifest;
  const removed = REMOVED_APIS.find((api) => api.apiVersion.test(apiVersion) && api.kinds?.test(kind) !== false);
  if (removed && isAtLeast(release, 4, removed.minor))
    yield error(
      RULE,
      MANIFESTS_KEY,
      `${file} uses ${apiVersion}, which ${release} no longer serves for that kind, so bootstrap would wait for ever.`,
      removed.instead ?? `Use ${apiVersion.replace(/beta\d$/, "")}.`,
    );
  if (isMachineConfig(manifest)) yield* validateIgnitionVersion(manifest, release);
}

/** Returns the highest minor version of Ignition's specification 3 that the machine config operator reads. */
function newestIgnitionMinor(release: string): number {
  if (isAtLeast(release, 4, 19)) return 5;
  return isAtLeast(release, 4, 14) ? 4 : 2;
}

function* validateIgnitionVersion({ file, object }: Manifest, release: string): Generator<Finding> {
  const config = valueAt(object, "spec.config");
  if (!isJsonObject(config) || Object.keys(config).length === 0) return;
  const version = valueAt(config, "ignition.version");
  const minor = Number(/^3\.(\d+)\.0$/.exec(typeof version === "string" ? version : "")?.[1]);
  const newest = newestIgnitionMinor(release);
  if (version === "2.2.0" || minor <= newest) return;
  // It is not known yet which versions the releases after 5.0 read, so those only get a warning.
  const report = minor > newest && isAtLeast(release, 5, 1) ? warning : error;
  yield report(
    RULE,
    MANIFESTS_KEY,
    `${file} has ${version === undefined ? "no Ignition version" : `the Ignition version ${quoted(version)}`}, and ${release} is known to read only 3.0.0 to 3.${newest}.0.`,
    `Set spec.config.ignition.version to 3.${newest}.0, or convert the Butane file with this release's version.`,
  );
}
