/** These rules check feature sets, feature gates, and the fields that need a gate. */
import { isAtLeast } from "../release";
import { quoted } from "../site/secrets";
import { type Fault, type NamesByRelease, type Version, refused, validateName } from "./faults";
import type { InstallConfig } from "./fields";
import { listPools } from "./pools";

const FEATURE_SETS: NamesByRelease = {
  TechPreviewNoUpgrade: [4, 12],
  CustomNoUpgrade: [4, 12],
  DevPreviewNoUpgrade: [4, 16],
  OKD: [4, 22],
};

/** A gate's value may be any spelling of a boolean that Go reads. */
const GATE = /^([^=]*)=(?:(1|t|T|true|True|TRUE)|0|f|F|false|False|FALSE)$/;

interface GatedField {
  readonly path: string;
  readonly isSet: boolean;
  readonly gate: string;
  /** The gate is open by default from this release on. */
  readonly openFrom?: Version;
  /** TechPreviewNoUpgrade leaves the gate closed. */
  readonly isForDevelopers?: boolean;
}

function listGatedFields(config: InstallConfig): GatedField[] {
  const { controlPlane, compute } = config;
  return [
    { path: "controlPlane.fencing", isSet: Boolean(controlPlane?.fencing), gate: "DualReplica", openFrom: [4, 22] },
    {
      path: "controlPlane.management",
      isSet: controlPlane?.management === "ClusterAPI",
      gate: "ClusterAPIControlPlaneInstall",
      isForDevelopers: true,
    },
    {
      path: "compute.0.management",
      isSet: compute?.[0]?.management === "ClusterAPI",
      gate: "ClusterAPIComputeInstall",
      isForDevelopers: true,
    },
    ...listPools(config).map(({ path, pool }) => ({
      path: `${path}.diskSetup`,
      isSet: Boolean(pool.diskSetup?.length),
      gate: "MultiDiskSetup",
    })),
  ];
}

export function* validateFeatures(config: InstallConfig, release: string): Generator<Fault> {
  const { featureSet = "", featureGates = [] } = config;
  const isStillThere = featureSet === "LatencySensitive" && !isAtLeast(release, 4, 16);
  if (featureSet && !isStillThere)
    yield* validateName("featureSet", featureSet, "a feature set", FEATURE_SETS, release);
  if (featureGates.length > 0 && featureSet !== "CustomNoUpgrade")
    yield refused(
      "featureGates",
      "can be used only with the feature set CustomNoUpgrade.",
      "Remove it, or set featureSet: CustomNoUpgrade, after which the cluster can never be upgraded.",
    );
  for (const [index, gate] of featureGates.entries()) {
    if (!GATE.test(gate))
      yield refused(`featureGates.${index}`, `${quoted(gate)} does not set a gate.`, "Write NAME=true or NAME=false.");
  }

  if (featureSet === "DevPreviewNoUpgrade") return;
  const opened = featureGates.map((gate) => GATE.exec(gate)).flatMap((match) => (match?.[2] ? [match[1]] : []));
  for (const { path, isSet, gate, openFrom, isForDevelopers } of listGatedFields(config)) {
    const isPreviewed = featureSet === "TechPreviewNoUpgrade" && !isForDevelopers;
    if (isSet && !isPreviewed && !opened.includes(gate) && !(openFrom && isAtLeast(release, ...openFrom)))
      yield refused(
        path,
        `needs the feature gate ${gate}, which is closed in ${release}.`,
        `Remove it, or set featureSet: CustomNoUpgrade with featureGates: [${gate}=true].`,
      );
  }
}
