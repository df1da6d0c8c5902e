/** The capabilities and their sets follow config/v1/types_cluster_version.go of openshift/api. */
import { valueAt } from "../json";
import { isAtLeast } from "../release";
import { type Fault, type NamesByRelease, listNames, refused, validateName } from "./faults";
import type { InstallConfig } from "./fields";

const CAPABILITIES: NamesByRelease = {
  baremetal: [4, 11],
  marketplace: [4, 11],
  "openshift-samples": [4, 11],
  Console: [4, 12],
  CSISnapshot: [4, 12],
  Insights: [4, 12],
  Storage: [4, 12],
  NodeTuning: [4, 13],
  Build: [4, 14],
  DeploymentConfig: [4, 14],
  ImageRegistry: [4, 14],
  MachineAPI: [4, 14],
  CloudCredential: [4, 15],
  OperatorLifecycleManager: [4, 15],
  CloudControllerManager: [4, 16],
  Ingress: [4, 16],
  OperatorLifecycleManagerV1: [4, 18],
  ClusterAPI: [5, 0],
  CompatibilityRequirements: [5, 0],
};

/** No release after 4.18 has a set of its own. */
const SETS: NamesByRelease = {
  None: [4, 11],
  vCurrent: [4, 11],
  ...Object.fromEntries([11, 12, 13, 14, 15, 16, 17, 18].map((minor) => [`v4.${minor}`, [4, minor]])),
};

function listMembers(set: string, release: string): string[] {
  if (set === "None") return [];
  // MachineAPI was added to the older sets too.
  return [...listNames(CAPABILITIES, set === "vCurrent" ? release : set.slice(1)), "MachineAPI"];
}

/** Tells whether a site's overrides install the cluster without a capability. */
export function lacksCapability(overrides: unknown, name: string, release: string): boolean {
  const set = valueAt(overrides, "capabilities.baselineCapabilitySet");
  const added = valueAt(overrides, "capabilities.additionalEnabledCapabilities") ?? [];
  if (typeof set !== "string" || !listNames(SETS, release).includes(set)) return false;
  return ![...listMembers(set, release), ...[added].flat()].includes(name);
}

export function validateCapabilities({ capabilities, platform = {} }: InstallConfig, release: string): Fault[] {
  if (!capabilities) return [];
  const { baselineCapabilitySet: set, additionalEnabledCapabilities: added = [] } = capabilities;
  const setPath = "capabilities.baselineCapabilitySet";
  const faults = [
    ...(set
      ? validateName(setPath, set, "a capability set", SETS, release)
      : [refused(setPath, "is missing, and has no default.", "Set it to vCurrent for every capability, or to None.")]),
    ...added.flatMap((name, index) =>
      validateName(`capabilities.additionalEnabledCapabilities.${index}`, name, "a capability", CAPABILITIES, release),
    ),
  ];
  if (!set || !listNames(SETS, release).includes(set)) return faults;

  const enabled = new Set([...listMembers(set, release), ...added]);
  const from417 = isAtLeast(release, 4, 17);
  const needs: readonly (readonly [capability: string, isNeeded: boolean, by: string])[] = [
    ["Ingress", true, "every cluster from release 4.16"],
    ["OperatorLifecycleManager", enabled.has("marketplace") && (from417 || set === "None"), "marketplace"],
    ["MachineAPI", enabled.has("baremetal") && !from417, "baremetal before release 4.17"],
    ["CloudCredential", Boolean(platform.external) && !platform.none, "the platform external"],
    [
      "CloudControllerManager",
      platform.external?.cloudControllerManager === "External",
      "an external cloud controller",
    ],
  ];
  const known = listNames(CAPABILITIES, release);
  const lacking = needs.filter(([name, isNeeded]) => isNeeded && known.includes(name) && !enabled.has(name));
  if (lacking.length === 0) return faults;
  const message = `The enabled set lacks ${lacking.map(([name, , by]) => `${name}, which ${by} needs`).join(", and ")}.`;
  const fix = `Add ${lacking.map(([name]) => name).join(" and ")} to additionalEnabledCapabilities.`;
  return [...faults, refused("capabilities", message, fix)];
}
