import type { Finding } from "../findings";
import { validateMachineConfigs } from "../manifests/machine-configs";
import { parseManifests } from "../manifests/read";
import { validateAgainstRelease } from "../manifests/release";
import { validateAgainstSite } from "../manifests/site";
import type { Topology } from "../topology";

/** The installer copies a manifest as it is, so a bad one would show only on the bootstrap node. */
export function manifestRules(files: Readonly<Record<string, string>>, topology: Topology): Finding[] {
  const { manifests, findings } = parseManifests(files);
  return [
    ...findings,
    ...manifests.flatMap((manifest) => [...validateAgainstRelease(manifest, topology.site.release)]),
    ...validateMachineConfigs(manifests, topology),
    ...validateAgainstSite(manifests, topology),
  ];
}
