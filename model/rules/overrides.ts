/** Checks install-config.yaml after `installConfig` is merged over it: against the site, and as the installer would. */
import { type Finding, error, onlyErrors, warning } from "../findings";
import { type Fault, validateInstallConfig } from "../install-config";
import type { InstallConfig } from "../install-config/fields";
import { NETWORK_TYPES, readNetworkType } from "../install-config/networks";
import { readInstallConfig } from "../install-config/read";
import { renderInstallConfig } from "../install-config/render";
import { type Json, valueAt } from "../json";
import { didYouMean } from "../site/keys";
import type { Site } from "../site/schema";
import { quoted } from "../site/secrets";
import type { Topology } from "../topology";
import { trustBundleRules } from "./files";

const RULE = "install-config";

/** DNS, pools and guards depend on these fields too. Each field maps to the site's key that sets it. */
const DERIVED_FIELDS = {
  "metadata.name": "name",
  baseDomain: "baseDomain",
  "controlPlane.replicas": "controlPlane.nodes",
  "networking.machineNetwork.0.cidr": "network.cidr",
  "networking.clusterNetwork.0.cidr": "network.clusterCidr",
  "networking.clusterNetwork.0.hostPrefix": "network.hostPrefix",
  "networking.serviceNetwork.0": "network.serviceCidr",
};

export function* overrideRules(topology: Topology): Generator<Finding> {
  const { site } = topology;
  if (Object.keys(site.installConfig).length === 0 && site.imageDigestSources.length === 0) return;
  const plain = renderInstallConfig({ ...topology, site: { ...site, installConfig: {} } });
  const merged = renderInstallConfig(topology);
  const conflicts = [...validateAgainstSite(readInstallConfig(merged, site.release).config, plain, site)];
  yield* conflicts;

  const plainFaults = new Set(validateInstallConfig(plain, site.release).map(describeFault));
  const reported = new Set(onlyErrors(conflicts).map(({ path }) => path));
  // The installer's rules change from release to release, so skipChecks can leave them to the installer itself.
  for (const fault of site.skipChecks.includes(RULE) ? [] : validateInstallConfig(merged, site.release)) {
    const { verdict, message, fix } = fault;
    const path = `installConfig.${fault.path}`;
    if (plainFaults.has(describeFault(fault))) {
      // Other rules check the site's own keys, but they accept more forms of a repository than the installer does.
      if (fault.path.startsWith("imageDigestSources.")) yield error("mirror", fault.path, message, fix);
    } else if (verdict !== "refused") yield warning(RULE, path, message, fix);
    else if (!isDerived(fault.path) && !reported.has(path)) yield error(RULE, path, message, fix);
  }
}

const describeFault = ({ path, message }: Fault): string => `${path}: ${message}`;

/** A fault in a derived field is already reported, as a contradiction or as a fault of the site's own key. */
function isDerived(path: string): boolean {
  return Object.keys(DERIVED_FIELDS).some((field) => field === path || field === `${path}.cidr`);
}

/** Finds what the installer may accept but the site cannot work with. These errors cannot be skipped. */
function* validateAgainstSite(config: InstallConfig, plain: Json, site: Site): Generator<Finding> {
  for (const [path, key] of Object.entries(DERIVED_FIELDS)) {
    const [given, derived] = [valueAt(config, path), valueAt(plain, path)];
    if (given === derived) continue;
    const message = `${quoted(given ?? valueAt(site.installConfig, path) ?? null)} contradicts ${key}, which gives ${quoted(derived)}.`;
    yield error(RULE, `installConfig.${path}`, message, `Set ${key} instead.`);
  }
  if (config.bootstrapInPlace) {
    const fix = "Leave it out: one node works without it.";
    yield error(RULE, "installConfig.bootstrapInPlace", "needs an install without a bootstrap node.", fix);
  }
  if (config.additionalTrustBundle)
    yield* trustBundleRules(config.additionalTrustBundle, "installConfig.additionalTrustBundle");
  const type = readNetworkType(config.networking ?? {});
  if (!didYouMean(type, NETWORK_TYPES) && !site.manifestsDir) {
    const message = `${quoted(type)} is not built in, so the cluster has no network until its own manifests run.`;
    yield warning(RULE, "installConfig.networking.networkType", message, "Put them in manifestsDir.");
  }
  if (config.compute?.[0]?.replicas !== 0) {
    const message = "should have replicas: 0, since the installer makes no machines here.";
    yield warning(RULE, "installConfig.compute", message, "List workers under workers.nodes.");
  }
}
