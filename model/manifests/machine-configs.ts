/** These rules find MachineConfigs that would not do on this site what they were written for. */
import { isDeepStrictEqual } from "node:util";
import { type Finding, warning } from "../findings";
import { valueAt } from "../json";
import { quoted } from "../site/secrets";
import type { Topology } from "../topology";
import { MANIFESTS_KEY, type Manifest, isKind } from "./read";

const GROUP = "machineconfiguration.openshift.io";
const ROLE_LABEL = `${GROUP}/role`;

export const isMachineConfig = (manifest: Manifest): boolean => isKind(manifest, "MachineConfig", GROUP);
const readRole = ({ object }: Manifest): unknown => valueAt(object, ["metadata", "labels", ROLE_LABEL]);

export function* validateMachineConfigs(manifests: readonly Manifest[], topology: Topology): Generator<Finding> {
  const configs = manifests.filter(isMachineConfig);
  // A pool of the user's own can select by any label.
  const hasOwnPool = manifests.some((manifest) => isKind(manifest, "MachineConfigPool", GROUP));
  for (const config of configs) {
    const warn = (message: string, fix: string): Finding =>
      warning("manifest-site", MANIFESTS_KEY, `${config.file} ${message}.`, fix);
    const role = readRole(config);
    const isTwin = (other: Manifest): boolean =>
      readRole(other) === "master" && isDeepStrictEqual(other.object.spec, config.object.spec);
    if (role !== "master" && role !== "worker" && !hasOwnPool)
      yield warn(
        `has ${role === undefined ? "no role" : `the role ${quoted(role)}, which is no pool's`}, so no node gets it`,
        topology.workers.some(({ pool }) => pool !== undefined && pool === role)
          ? `Add a MachineConfigPool that selects the nodes of pools.${String(role)} by their role label. The site makes none.`
          : `Set the label ${ROLE_LABEL} to master or worker.`,
      );
    if (role === "worker" && topology.workers.length === 0 && !configs.some(isTwin))
      yield warn(
        "is for workers, and the site has none. A control-plane node does not get it, even if it is schedulable",
        "Add a copy with the role master.",
      );

    const files = [valueAt(config.object, "spec.config.storage.files") ?? []].flat();
    if (
      topology.site.network.ntpServers.length > 0 &&
      files.some((each) => valueAt(each, "path") === "/etc/chrony.conf")
    )
      yield warn("writes /etc/chrony.conf, as network.ntpServers does, and only one can win", "Keep one of the two.");
    const mode = files.map((each) => valueAt(each, "mode")).find((each) => /^[67][0-7]{2}$/.test(String(each)));
    if (typeof mode === "number")
      yield warn(
        `has a file with the mode ${mode}, which is read as decimal, and gives the permissions ${mode.toString(8)}`,
        `Write ${parseInt(String(mode), 8)} for the permissions ${mode}.`,
      );
  }
}
