/** These rules check the pools, and the labels, taints and kernel arguments of pools and nodes. */
import { type Finding, error, warning } from "../findings";
import { LABEL_PATTERN } from "../formats";
import type { PoolSettings } from "../site/schema";
import { dotted, quoted } from "../site/secrets";
import { identifyTaint, isLabelKey, parseTaints, renderTaint, repelsPods, roleLabel } from "../taints";
import { type Topology, findSettingPath, listNodePools } from "../topology";
import { repeats } from "./repeats";

const MAX_DATA_DISKS = 29;
/** The kernel's command line holds 2048 bytes on x86-64, and the node's own arguments need some of them. */
const MAX_KERNEL_ARGUMENTS_LENGTH = 1500;

const OWN_ROLES = ["master", "control-plane", "worker", "arbiter"];
const OWN_LABELS = /^((beta\.)?kubernetes\.io\/(hostname|os|arch)|node\.openshift\.io\/os_id|okd-site\.invalid\/.*)$/;
const OWN_TAINTS = /^node(\.cloudprovider)?\.kubernetes\.io\//;
const NETWORK_ARGUMENTS = /^(ip|nameserver|bond|vlan|bridge|ifname)(=|$)/;
const BOOT_ARGUMENTS = /^((root|boot|ostree|initrd|BOOT_IMAGE|rw|ro)(=|$)|(ignition|coreos)\.)/;

type Shared = Pick<PoolSettings, "labels" | "taints" | "kernelArguments" | "dataDisksGiB">;

export function* poolRules(topology: Topology): Generator<Finding> {
  const pools = listNodePools(topology.site);
  for (const { name } of pools) if (name !== undefined) yield* nameRules(name);
  for (const { path, settings } of [...pools, ...topology.nodes]) {
    yield* labelRules(path, settings);
    yield* taintRules(path, settings);
    yield* kernelArgumentRules(path, settings);
    if ((settings.dataDisksGiB?.length ?? 0) > MAX_DATA_DISKS)
      yield error(
        "value-range",
        `${path}.dataDisksGiB`,
        `has more than ${MAX_DATA_DISKS} disks.`,
        "Use fewer, larger disks.",
      );
  }
  for (const key of ["labels", "taints"] as const) {
    if (topology.site.bootstrap[key])
      yield warning(
        "ignored-key",
        `bootstrap.${key}`,
        "has no effect, since bootstrap never joins the cluster.",
        "Remove it.",
      );
  }
  const overlong = topology.nodes.filter((node) => node.kernelArguments.join(" ").length > MAX_KERNEL_ARGUMENTS_LENGTH);
  for (const path of new Set(overlong.map((node) => findSettingPath(node, "kernelArguments"))))
    yield error(
      "value-range",
      path,
      "would not fit the kernel's command line.",
      `Use at most ${MAX_KERNEL_ARGUMENTS_LENGTH} characters for a node.`,
    );
  yield* controlPlaneRules(topology);
  yield* ingressRules(topology);
}

function* nameRules(name: string): Generator<Finding> {
  const path = dotted(["pools", name]);
  if (!LABEL_PATTERN.test(name))
    yield error(
      "pool-name",
      path,
      "is not a pool's name.",
      "Use up to 63 lower-case letters, digits and inner hyphens.",
    );
  else if (OWN_ROLES.includes(name))
    yield error(
      "pool-name",
      path,
      `${name} is one of OKD's own roles.`,
      "Rename the pool, or list its nodes under workers or controlPlane.",
    );
}

function* labelRules(path: string, { labels = {} }: Shared): Generator<Finding> {
  for (const key of Object.keys(labels)) {
    const at = `${path}.labels`;
    if (!isLabelKey(key)) {
      const fix =
        "Write KEY: VALUE, where KEY is NAME or DOMAIN/NAME. A name has up to 63 letters, digits and inner . _ -";
      yield error("label", at, `${quoted(key)} is not a label's key.`, fix);
    } else if (OWN_LABELS.test(key) || OWN_ROLES.map(roleLabel).includes(key)) {
      yield error("label", at, `${key} is a label that the cluster sets itself.`, "Remove it.");
    }
  }
}

function* taintRules(path: string, settings: Shared): Generator<Finding> {
  const [at, taints] = [`${path}.taints`, parseTaints(settings.taints ?? [])];
  for (const [taint, earlier] of repeats(taints, identifyTaint))
    yield error(
      "taint",
      at,
      `${renderTaint(taint)} has the key and the effect of ${renderTaint(earlier)}.`,
      "Keep one of them.",
    );
  for (const { key } of taints) {
    if (key === roleLabel("master"))
      yield error(
        "taint",
        at,
        `${key} is a taint that the cluster sets itself.`,
        "Use controlPlane.schedulable instead.",
      );
    else if (OWN_TAINTS.test(key))
      yield error("taint", at, `${key} is a taint that the cluster sets itself.`, "Use a key of your own.");
  }
}

function* kernelArgumentRules(path: string, { kernelArguments = [] }: Shared): Generator<Finding> {
  const at = `${path}.kernelArguments`;
  for (const [argument] of repeats(kernelArguments, (each) => each))
    yield error(
      "kernel-argument",
      at,
      `${argument} is given twice, which Ignition refuses.`,
      "Keep one, or put the repeated arguments into a MachineConfig.",
    );
  for (const argument of kernelArguments) {
    if (NETWORK_ARGUMENTS.test(argument))
      yield error(
        "kernel-argument",
        at,
        `${argument} configures the network, which the site does itself.`,
        "Use the keys of network and networks, and those of the node.",
      );
    else if (BOOT_ARGUMENTS.test(argument))
      yield error("kernel-argument", at, `${argument} is an argument that the install sets itself.`, "Remove it.");
  }
}

/** OKD's operators run on the control plane, and tolerate only the taint that the cluster puts there. */
function* controlPlaneRules({ masters }: Topology): Generator<Finding> {
  const tainted = masters.filter(({ taints }) => repelsPods(taints));
  const isWhole = tainted.length === masters.length;
  const paths = tainted.map((node) =>
    repelsPods(parseTaints(node.settings.taints ?? [])) ? `${node.path}.taints` : "controlPlane.taints",
  );
  for (const path of new Set(paths)) {
    yield (isWhole ? error : warning)(
      "control-plane-taint",
      path,
      `keeps OKD's own operators off ${isWhole ? "the control plane, so the cluster cannot work" : "a control-plane node, so some of them stay degraded"}.`,
      "Set controlPlane.schedulable to false to keep ordinary pods away, or use the effect PreferNoSchedule.",
    );
  }
}

function* ingressRules({ site, nodes }: Topology): Generator<Finding> {
  const names = Object.entries(site.pools ?? {}).flatMap(([name, { ingress }]) => (ingress ? [name] : []));
  for (const name of names) {
    if (!nodes.some(({ ingress }) => ingress))
      yield error(
        "ingress-pool",
        `pools.${name}.ingress`,
        "is true and the pool has no node, so routers cannot run.",
        "Add a node to the pool, or leave ingress out.",
      );
    const label = roleLabel(name);
    const strays = nodes.filter(({ ingress, labels }) => !ingress && label in labels);
    for (const path of new Set(strays.map((node) => findSettingPath(node, "labels"))))
      yield error(
        "ingress-pool",
        path,
        `has ${label}, which would draw a router to a node that gets no traffic.`,
        `Remove that label, or move the node to pools.${name}.`,
      );
  }
}
