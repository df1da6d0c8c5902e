/** A field that the site file has no key for is carried over under `installConfig`, if `validate` accepts it there. */
import type { Finding } from "../findings";
import { installConfigFields } from "../install-config/fields";
import { NETWORK_TYPES } from "../install-config/networks";
import { type Json, merge } from "../json";
import { type Carrier, findSpelling, isGiven } from "./carry";
import { checkSite } from "./check";
import * as field from "./fields";
import { didYouMean } from "./keys";
import { dotted } from "./secrets";
import { type Answers, starterSite } from "./starter";

type Parent = "" | "networking" | "controlPlane" | "compute.0";

interface Override {
  readonly parent: Parent;
  readonly key: string;
  readonly value: unknown;
}

const POOL = "name replicas architecture hyperthreading platform";
/** Other code carries these keys over. They are listed by the map that holds them. */
const HANDLED: Readonly<Record<Parent, string>> = {
  "":
    "apiVersion kind baseDomain metadata compute controlPlane networking platform pullSecret sshKey proxy fips " +
    "additionalTrustBundle imageDigestSources imageContentSources",
  networking: "networkType type machineNetwork machineCIDR clusterNetwork clusterNetworks serviceNetwork serviceCIDR",
  controlPlane: POOL,
  "compute.0": POOL,
};

const { shape } = installConfigFields;
const FIELD_NAMES = [shape, shape.networking.shape, shape.controlPlane.shape].flatMap((each) => Object.keys(each));

/** `workerPool` is the dotted key of the pool named worker. */
export function carryOverrides(from: Carrier, answers: Answers, workerPool: string): Json | undefined {
  let kept = [
    ...listOthers(from, ""),
    ...(from.read("fips", field.flag) ? [{ parent: "" as const, key: "fips", value: true }] : []),
    ...listNetworkType(from),
    ...listOthers(from, "networking"),
    ...listPool(from, "controlPlane", "controlPlane"),
    ...listPool(from, "compute.0", workerPool),
  ];
  // The check is repeated, since leaving one field out can make another invalid.
  while (kept.length > 0) {
    const installConfig = renderOverrides(kept);
    const { findings } = checkSite({ ...starterSite(answers), installConfig });
    const usable = kept.filter((override) => {
      const fault = findings.find((finding) => rulesOut(finding, override));
      if (fault) from.toDo.push(describeLoss(override, fault));
      return !fault;
    });
    if (usable.length === kept.length) return installConfig;
    kept = usable;
  }
  return undefined;
}

const keyPath = ({ parent, key }: Override): string => dotted(parent ? [parent, key] : [key]);

function listOthers(from: Carrier, parent: Parent, source: string = parent): Override[] {
  return from
    .others(source, HANDLED[parent].split(" "))
    .map(([key, value]) => ({ parent, key: findSpelling(key, FIELD_NAMES) ?? key, value }))
    .filter(({ key, value }) => key !== "publish" || value !== "External")
    .filter((override) => !from.holdsSecret(keyPath(override), override.value));
}

function listNetworkType(from: Carrier): Override[] {
  const written = from.read(from.choose("networking.networkType", "networking.type"), field.identifier);
  if (!written || written === "OVNKubernetes") return [];
  const builtIn = didYouMean(written, NETWORK_TYPES);
  if (!builtIn) return [{ parent: "networking", key: "networkType", value: written }];
  const fault = builtIn === "OVNKubernetes" ? "was misspelt" : "can no longer be installed";
  from.repaired.push(`networkType ${written} ${fault}, and is now OVNKubernetes.`);
  return [];
}

function listPool(from: Carrier, parent: Parent, source: string): Override[] {
  const architecture = from.read(`${source}.architecture`, field.identifier)?.toLowerCase() ?? "amd64";
  if (architecture !== "amd64")
    from.toDo.push(`${source}.architecture ${architecture} was left out: nodes boot x86-64 images.`);
  if (isGiven(from.at(`${source}.platform`)))
    from.toDo.push(`${source}.platform was left out. Set the VMs' sizes with cores, memoryMiB and diskGiB.`);
  const threads = from.read(`${source}.hyperthreading`, field.oneOf("enabled", "disabled"));
  return [
    ...(threads === "disabled" ? [{ parent, key: "hyperthreading", value: "Disabled" }] : []),
    ...listOthers(from, parent, source),
  ];
}

function renderOverrides(overrides: readonly Override[]): Json {
  const under = (parent: Parent): Json =>
    Object.fromEntries(overrides.filter((each) => each.parent === parent).map(({ key, value }) => [key, value]));
  const [networking, controlPlane, compute] = [under("networking"), under("controlPlane"), under("compute.0")];
  return merge(under(""), {
    ...(isGiven(networking) && { networking }),
    ...(isGiven(controlPlane) && { controlPlane }),
    ...(isGiven(compute) && { compute: [{ name: "worker", replicas: 0, ...compute }] }),
  });
}

/**
 * An error at or below a field rules it out. So does a warning at the field itself, which says that the installer would
 * ignore it. The warning about another network type does not, since that only needs manifests.
 */
function rulesOut({ severity, path }: Finding, override: Override): boolean {
  const own = `installConfig.${keyPath(override)}`;
  return severity === "error" ? `${path}.`.startsWith(`${own}.`) : path === own && override.key !== "networkType";
}

function describeLoss(override: Override, { path, message, fix }: Finding): string {
  const remedy = fix.replace(/^(Leave it out|Remove it)\.( |$)/, "");
  const reason = `${path.replace("installConfig.", "")}: ${message} ${remedy}`.trim();
  return `${keyPath(override)} cannot be used, and was left out. ${reason}`;
}
