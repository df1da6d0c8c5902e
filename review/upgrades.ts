/** What a plan does to the release of a managed cluster, and to what its new nodes boot. */
import { type Json, valueAt } from "../model/json";
import { UNKNOWN, isSame, show } from "../model/review/values";
import { cluster, installation, preflight } from "../systems/okd/attributes";
import type { Change } from "./change";
import type { Difference } from "./diff";
import type { ResourceChange } from "./plan";

export const UPGRADE_KIND = "upgrade cluster";
export const RELEASE_KIND = "follow release";

const listChanged = (resources: readonly ResourceChange[], { type }: { type: string }): Required<ResourceChange>[] =>
  resources.filter((each): each is Required<ResourceChange> => each.type === type && each.action === "change");

/** The installation that a wait for a cluster belongs to, as it was before the plan. */
function findInstallation({ after }: Required<ResourceChange>, resources: readonly ResourceChange[]): Json | undefined {
  return resources.find((each) => each.type === installation.type && each.after?.api_address === after.api_address)
    ?.before;
}

const findDomain = (resource: Required<ResourceChange>, resources: readonly ResourceChange[]): string =>
  show(valueAt(findInstallation(resource, resources), "identity.domain"));

function describeRollout(nodeCount: number): string[] {
  if (nodeCount === 1)
    return ["The only node restarts, so the API and all workloads are down for a while. It takes an hour or more."];
  return [
    "The cluster's operators are updated first. Then every node is drained and restarted, one at a time in each pool.",
    "Pods move, a workload with one replica is down meanwhile, and open connections drop. It takes an hour or more.",
  ];
}

function describeRelease(resource: Required<ResourceChange>, resources: readonly ResourceChange[]): Change[] {
  const { before, after } = resource;
  const subject = findDomain(resource, resources);
  const { release } = after;
  // Two site files do not tell what the cluster runs, so there it is taken to run the old file's release.
  const isPredicted = !("running_release" in after);
  const running = before.running_release ?? before.release ?? findInstallation(resource, resources)?.release;
  const change = { group: "Cluster", subject, kind: RELEASE_KIND, drift: false } as const;
  const isUpgrade = isPredicted ? running !== release : after.running_release !== before.running_release;
  if (release && isUpgrade) {
    const details = [
      `It runs ${show(running)}. The health gate and a backup come first. An upgrade cannot be undone.`,
      ...describeRollout(Object.keys(after.nodes ?? {}).length),
    ];
    const summary = `upgrades the cluster ${subject} to ${show(release)}`;
    return [{ ...change, kind: UPGRADE_KIND, risk: "disruptive", summary, details }];
  }
  if (isSame(before.release, release)) return [];
  const summary = release
    ? `keeps the cluster ${subject} on release ${show(release)} from now on`
    : `stops upgrading the cluster ${subject}`;
  const effect =
    isPredicted && release ? "If it runs an older release, the deploy upgrades it." : "This deploy upgrades nothing.";
  return [{ ...change, risk: "low", summary, details: [effect] }];
}

function describeBootSource({ before, after }: Required<ResourceChange>): Change[] {
  const differs = (key: string): boolean => !isSame(valueAt(before, `expect.${key}`), valueAt(after, `expect.${key}`));
  const isReinstall = differs("installation") || after.expect === UNKNOWN;
  if (isReinstall || !(differs("images") || differs("ignition_sha512"))) return [];
  const subject = show(valueAt(after, "identity.domain"));
  const summary = `gives new nodes the boot images and Ignition configs of the release that ${subject} now runs`;
  const details = ["No running node is touched."];
  return [{ risk: "low", summary, details, group: "Boot host", subject, kind: RELEASE_KIND, drift: false }];
}

export function listReleaseChanges(resources: readonly ResourceChange[]): Change[] {
  return [
    ...listChanged(resources, cluster).flatMap((each) => describeRelease(each, resources)),
    ...listChanged(resources, preflight).flatMap(describeBootSource),
  ];
}

/** The installer's inputs do not reach a running cluster, but a managed one does follow the release among them. */
export function withoutManagedRelease(
  found: readonly Difference[],
  resources: readonly ResourceChange[],
): Difference[] {
  const managed = listChanged(resources, cluster)
    .filter(({ after }) => after.release)
    .map((each) => findDomain(each, resources));
  return found.flatMap((difference) => {
    const { action, part, rest } = difference;
    if (action !== "change" || part.kind !== "cluster" || !managed.includes(part.name)) return [difference];
    const facts = difference.facts.filter((fact) => fact !== "release");
    return facts.length + rest.length > 0 ? [{ ...difference, facts, isManaged: true }] : [];
  });
}
