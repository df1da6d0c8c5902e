/** The installer's rules for capabilities and feature sets. */
import { isAtLeast } from "../../model/release";
import { type Faults, invalid, requireOneOf } from "./net";
import type { InstallConfig } from "./unmarshal";

/** Each set holds the earlier ones, and these. */
const ADDED_BY_SET: readonly (readonly [set: string, major: number, minor: number, added: string])[] = [
  ["v4.11", 4, 11, "baremetal marketplace openshift-samples MachineAPI"],
  ["v4.12", 4, 12, "Console Insights Storage CSISnapshot"],
  ["v4.13", 4, 13, "NodeTuning"],
  ["v4.14", 4, 14, "Build DeploymentConfig ImageRegistry"],
  ["v4.15", 4, 15, "OperatorLifecycleManager CloudCredential"],
  ["v4.16", 4, 16, "Ingress CloudControllerManager"],
  ["v4.17", 4, 17, ""],
  ["v4.18", 4, 18, "OperatorLifecycleManagerV1"],
  ["vCurrent", 5, 0, "ClusterAPI CompatibilityRequirements"],
];

function listSets(release: string): Map<string, string[]> {
  const sets = new Map<string, string[]>([["None", []]]);
  let members: string[] = [];
  for (const [set, major, minor, added] of ADDED_BY_SET) {
    if (!isAtLeast(release, major, minor)) break;
    members = [...members, ...added.split(" ").filter(Boolean)];
    sets.set(set, members);
  }
  return sets.set("vCurrent", members);
}

export function* capabilityFaults({ capabilities, platform }: InstallConfig, release: string): Faults {
  if (!capabilities) return;
  const { baselineCapabilitySet: set, additionalEnabledCapabilities: added = [] } = capabilities;
  const sets = listSets(release);
  const known = sets.get("vCurrent") ?? [];
  yield* requireOneOf("capabilities.baselineCapabilitySet", set, [...sets.keys()]);
  for (const [index, name] of added.entries())
    yield* requireOneOf(`capabilities.additionalEnabledCapabilities[${index}]`, name, known);

  const enabled = [...(sets.get(set || "vCurrent") ?? []), ...added];
  const lacks = (name: string): boolean => known.includes(name) && !enabled.includes(name);
  const fault = (detail: string): string => invalid("capabilities", capabilities, detail);
  const from417 = isAtLeast(release, 4, 17);
  if (!lacks("marketplace") && lacks("OperatorLifecycleManager") && (from417 || set === "None"))
    yield fault("the marketplace capability requires the OperatorLifecycleManager capability");
  if (!lacks("baremetal") && lacks("MachineAPI") && !from417)
    yield fault("the baremetal capability requires the MachineAPI capability");
  if (lacks("CloudCredential") && !platform.none)
    yield fault("disabling CloudCredential capability available only for baremetal platforms");
  if (lacks("CloudControllerManager") && platform.external?.cloudControllerManager === "External")
    yield fault("disabling CloudControllerManager is supported only with cloudControllerManager value none");
  if (lacks("Ingress")) yield fault("the Ingress capability is required");
}

export function* featureFaults(config: InstallConfig, release: string): Faults {
  const { featureSet = "", featureGates = [], controlPlane, compute, osImageStream } = config;
  yield* requireOneOf("featureSet", featureSet, [
    ...["", "CustomNoUpgrade", "TechPreviewNoUpgrade"],
    isAtLeast(release, 4, 16) ? "DevPreviewNoUpgrade" : "LatencySensitive",
    ...(isAtLeast(release, 4, 22) ? ["OKD"] : []),
  ]);
  if (featureGates.length > 0 && featureSet !== "CustomNoUpgrade")
    yield "featureGates: Forbidden: featureGates can only be used with the CustomNoUpgrade feature set";
  for (const [index, gate] of featureGates.entries()) {
    if (!/^[^=]*=([01tTfF]|true|True|TRUE|false|False|FALSE)$/.test(gate))
      yield invalid(`featureGates[${index}]`, gate, "must match the format <feature-name>=<bool>");
  }
  if (osImageStream) yield "osImageStream: Forbidden: OS Image Streams are not supported on SCOS";

  const previews = ["DevPreviewNoUpgrade", "TechPreviewNoUpgrade"];
  const gated = [
    ["DualReplica", controlPlane.fencing && !isAtLeast(release, 4, 22), previews],
    ["MultiDiskSetup", [controlPlane, ...compute].some(({ diskSetup }) => diskSetup?.length), previews],
    ["ClusterAPIControlPlaneInstall", controlPlane.management === "ClusterAPI", ["DevPreviewNoUpgrade"]],
    ["ClusterAPIComputeInstall", compute[0]?.management === "ClusterAPI", ["DevPreviewNoUpgrade"]],
  ] as const;
  for (const [gate, isUsed, sets] of gated) {
    const isOpen =
      sets.some((set) => set === featureSet) || featureGates.some((each) => new RegExp(`^${gate}=[1tT]`).test(each));
    if (isUsed && !isOpen) yield `Forbidden: this field is protected by the ${gate} feature gate`;
  }
}
