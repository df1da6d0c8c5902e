/** These rules check the platform, and the fields that only a cloud can use. */
import { quoted } from "../site/secrets";
import { type Fault, ignored, refused, suggest } from "./faults";
import type { InstallConfig } from "./fields";

const API_VERSIONS = ["v1", "v1beta3", "v1beta4"];
const PARTITIONING_MODES = ["None", "AllNodes"];

export function* validatePlatform(config: InstallConfig): Generator<Fault> {
  const { apiVersion = "", platform = {}, publish, cpuPartitioningMode: mode } = config;
  if (!API_VERSIONS.includes(apiVersion))
    yield refused("apiVersion", `${quoted(apiVersion)} cannot be installed here, only v1.`, "Leave it out.");

  const other = Object.keys(platform).find((name) => name !== "none" && name !== "external");
  if (other)
    yield refused(
      "platform",
      `names ${other}, on which the installer manages the machines and addresses that the site makes itself.`,
      "Leave it out, for the platform none.",
    );
  else if (!platform.none && !platform.external) yield refused("platform", "names no platform.", "Leave it out.");
  else if (platform.none && platform.external)
    yield ignored(
      "platform.external",
      "stands beside the platform none, which wins.",
      "Remove the default with `none: null`.",
    );

  if (publish && publish !== "External")
    yield refused("publish", `${quoted(publish)} cannot be used without a cloud, only External.`, "Leave it out.");
  for (const key of ["credentialsMode", "operatorPublishingStrategy"] as const) {
    if (config[key]) yield refused(key, "cannot be used without a cloud.", "Remove it.");
  }
  if (config.osImageStream)
    yield refused("osImageStream", "picks a RHEL release, and OKD's nodes run CentOS Stream.", "Remove it.");
  if (mode && !PARTITIONING_MODES.includes(mode))
    yield ignored(
      "cpuPartitioningMode",
      `${quoted(mode)} is not a mode, so CPUs are not partitioned.`,
      suggest(mode, PARTITIONING_MODES),
    );
}
