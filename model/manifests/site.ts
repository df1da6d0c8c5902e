/** These rules find manifests that set what the site sets too, or that need something of its network. */
import { type Finding, error, warning } from "../findings";
import { renderInstallConfig } from "../install-config/render";
import { isJsonObject, valueAt } from "../json";
import { ETHERNET_MTU } from "../node-network";
import { repeats } from "../rules/repeats";
import { hasIngressPool } from "../services";
import { quoted } from "../site/secrets";
import { type Topology, countWorkers } from "../topology";
import { MANIFESTS_KEY, type Manifest, isKind } from "./read";

const RULE = "manifest-site";
const [CONFIG, OPERATOR] = ["config.openshift.io", "operator.openshift.io"];

/** The cluster network operator reserves this many bytes in each packet. */
const OVERHEAD = { geneve: 100, ipsec: 46 };

/** A shared field belongs to a cluster-wide object, and must have the value that follows from a key of the site. */
type SharedField = readonly [kind: string, group: string, field: string, key: string, value: unknown];

function listSharedFields(topology: Topology): SharedField[] {
  const { domain, site } = topology;
  const networkType = valueAt(renderInstallConfig(topology), "networking.networkType");
  return [
    ...[CONFIG, OPERATOR].flatMap((group): SharedField[] => [
      ["Network", group, "clusterNetwork.0.cidr", "network.clusterCidr", site.network.clusterCidr],
      ["Network", group, "clusterNetwork.0.hostPrefix", "network.hostPrefix", site.network.hostPrefix],
      ["Network", group, "serviceNetwork.0", "network.serviceCidr", site.network.serviceCidr],
    ]),
    ["Network", CONFIG, "networkType", "installConfig.networking.networkType", networkType],
    ["Network", OPERATOR, "defaultNetwork.type", "installConfig.networking.networkType", networkType],
    ["Ingress", CONFIG, "domain", "baseDomain", `apps.${domain}`],
    ["DNS", CONFIG, "baseDomain", "baseDomain", domain],
  ];
}

export function* validateAgainstSite(manifests: readonly Manifest[], topology: Topology): Generator<Finding> {
  const shared = listSharedFields(topology);
  for (const manifest of manifests) {
    for (const [kind, group, field, key, value] of shared) {
      const given = isKind(manifest, kind, group) && valueAt(manifest.object, `spec.${field}`);
      if (given && given !== value)
        yield error(
          RULE,
          MANIFESTS_KEY,
          `${manifest.file} sets spec.${field} to ${quoted(given)}, and the site gives ${quoted(value)}.`,
          `Make the two agree. The site's value follows from ${key}.`,
        );
    }
    if (isKind(manifest, "Network", OPERATOR)) yield* validateOverlayMtu(manifest, topology.site.network.mtu);
    if (isKind(manifest, "Scheduler", CONFIG)) yield* validateScheduler(manifest, topology);
    if (isKind(manifest, "IngressController", OPERATOR) && hasIngressPool(topology)) yield* validateRouters(manifest);
  }
  const named = manifests.filter(({ object }) => valueAt(object, "metadata.name"));
  for (const [manifest, earlier] of repeats(named, identify))
    yield warning(
      RULE,
      MANIFESTS_KEY,
      `${manifest.file} names the same object as ${earlier.file}, and only one of them is created.`,
      "Merge them, or rename one.",
    );
}

function identify({ apiVersion, kind, object }: Manifest): string {
  const group = apiVersion.replace(/\/?[^/]*$/, "");
  return JSON.stringify([group, kind, valueAt(object, "metadata.namespace"), valueAt(object, "metadata.name")]);
}

function* validateOverlayMtu({ file, object }: Manifest, machineMtu?: number): Generator<Finding> {
  const ovn = valueAt(object, "spec.defaultNetwork.ovnKubernetesConfig");
  const [mtu, ipsec] = [valueAt(ovn, "mtu"), valueAt(ovn, "ipsecConfig")];
  // An ipsecConfig without a mode is the older way to ask for Full.
  const isEncrypted = isJsonObject(ipsec) && (ipsec.mode ?? "Full") === "Full";
  const overhead = OVERHEAD.geneve + (isEncrypted ? OVERHEAD.ipsec : 0);
  const available = machineMtu ?? ETHERNET_MTU;
  if (typeof mtu !== "number" || mtu + overhead <= available) return;
  const need = `${file} sets an OVN MTU of ${mtu}, which needs interfaces with an MTU of ${mtu + overhead}.`;
  const fix = `Leave mtu out, or use at most ${available - overhead}`;
  yield machineMtu === undefined
    ? warning(
        RULE,
        MANIFESTS_KEY,
        `${need} They usually have ${available}.`,
        `${fix}. If the network carries larger frames, set network.mtu.`,
      )
    : error(RULE, MANIFESTS_KEY, `${need} network.mtu is ${available}.`, `${fix}.`);
}

function* validateRouters({ file, object }: Manifest): Generator<Finding> {
  const field = ["nodePlacement", "replicas"].find((each) => valueAt(object, ["spec", each]) !== undefined);
  if (field === undefined || valueAt(object, "metadata.name") !== "default") return;
  yield error(
    RULE,
    MANIFESTS_KEY,
    `${file} sets spec.${field} of the default IngressController, which follows the pools with ingress.`,
    "Remove that field, or leave ingress out of the pools.",
  );
}

function* validateScheduler({ file, object }: Manifest, topology: Topology): Generator<Finding> {
  const isSchedulable = valueAt(object, "spec.mastersSchedulable") === true;
  if (isSchedulable === topology.mastersSchedulable) return;
  const cannotFinish = !isSchedulable && countWorkers(topology.workers).untainted < 2;
  const result = cannotFinish
    ? "With fewer than two workers, the install would never finish."
    : "The ingress pools follow the site.";
  yield (cannotFinish ? error : warning)(
    RULE,
    MANIFESTS_KEY,
    `${file} makes the control plane ${isSchedulable ? "" : "un"}schedulable, and the site does not. ${result}`,
    `Set spec.mastersSchedulable to ${topology.mastersSchedulable}, or change controlPlane.schedulable.`,
  );
}
