/**
 * This module finds why an upgrade must not start: what the cluster-version operator would refuse, and what it would
 * not survive.
 */
import { SiteError } from "../../model/errors";
import {
  BAD_RELEASES,
  WITHDRAWN_RELEASES,
  isAtLeast,
  isCentosBased,
  isOlder,
  isSameMinor,
  minorVersion,
  nextMinorVersion,
} from "../../model/release";
import { type ClusterVersion, findReleaseUnderWay } from "./cluster-version";
import { type KubeObject, findCondition } from "./kubernetes";

export interface Blocker {
  readonly rule: string;
  readonly message: string;
  readonly fix: string;
  /** `upgrade.force` does not waive a final blocker. */
  readonly isFinal?: true;
}

export interface UpgradeWish {
  readonly release: string;
  /** The user acknowledges the admin gates with these keys. */
  readonly acknowledge: readonly string[];
  /** Blockers are waived for this release, and for no other. */
  readonly force?: string | null;
}

export interface UpgradeFacts {
  readonly version: ClusterVersion;
  /** This is the last release that the cluster has completed. */
  readonly running: string;
  readonly operators: readonly KubeObject[];
  /** The map holds the admin gates' texts by key. */
  readonly gates: Readonly<Record<string, string>>;
  readonly acks: Readonly<Record<string, string>>;
  readonly pausedPools: readonly string[];
}

export const isForced = ({ release, force }: UpgradeWish): boolean => force === release;

function findStepBlocker(from: string, to: string): Blocker | undefined {
  const isPatch = isSameMinor(from, to);
  if (isOlder(to, from)) {
    const isPreview = isPatch && from.includes(".ec.") && !to.includes(".ec.");
    return {
      rule: "downgrade",
      message: isPreview
        ? `The cluster ranks the preview ${from} above ${to}, and takes this for a downgrade.`
        : `${to} is older than ${from}, and OKD supports no downgrade.`,
      fix: `Set release to ${from} or a newer one.`,
      isFinal: isPatch ? undefined : true,
    };
  }
  if (isCentosBased(from) !== isCentosBased(to))
    return {
      rule: "other-os",
      message: "This step moves the nodes between Fedora CoreOS and CentOS Stream CoreOS, which needs edits by hand.",
      fix: "Follow OKD's notes on upgrading from 4.15, and then set release to what the cluster runs.",
      isFinal: true,
    };
  if (isPatch || minorVersion(to) === nextMinorVersion(from)) return undefined;
  return {
    rule: "skipped-minor",
    message: `An upgrade cannot skip a minor version, and ${nextMinorVersion(from)} follows ${minorVersion(from)}.`,
    fix: `Set release to a build of ${nextMinorVersion(from)} and deploy, then take the next step.`,
  };
}

/** Lists the blockers that follow from the two release tags alone. */
export function listReleaseBlockers(from: string, to: string): Blocker[] {
  const step = findStepBlocker(from, to);
  const fault = WITHDRAWN_RELEASES.includes(to) ? "OKD has withdrawn it for a fault in CRI-O" : BAD_RELEASES.get(to);
  const bad = { rule: "bad-release", message: `${to} is known to be bad: ${fault}.`, fix: "Pick another build." };
  return [...(step ? [step] : []), ...(fault ? [bad] : [])];
}

/** Lists the gates that hold this upgrade back and that the cluster has no acknowledgement for, with their texts. */
export function listClosedGates({ running, gates, acks }: UpgradeFacts, release: string): [string, string][] {
  if (isSameMinor(running, release)) return [];
  return Object.entries(gates).filter(
    ([key]) => key.startsWith(`ack-${minorVersion(running)}-`) && acks[key] !== "true",
  );
}

/** A closed gate also makes the cluster's summary False, so the other reasons are then read where they come from. */
function listObjections(facts: UpgradeFacts, release: string): string[] {
  const { version, running, operators } = facts;
  const objection = (object: Pick<KubeObject, "status">): string[] => {
    const { status, message, reason } = findCondition(object, "Upgradeable") ?? {};
    return status === "False" ? [message ?? reason ?? "no reason is given"] : [];
  };
  if (isSameMinor(running, release)) return [];
  const sources = [
    ...operators.flatMap((operator) => objection(operator).map((text) => `${operator.metadata.name}: ${text}`)),
    ...(version.spec?.overrides ?? [])
      .filter(({ unmanaged }) => unmanaged)
      .map(({ kind, name }) => `spec.overrides of the ClusterVersion leaves the ${kind} ${name} unmanaged`),
  ];
  // The summary trails an acknowledgement that has just been given.
  const isAboutGates = findCondition(version, "Upgradeable")?.reason === "AdminAckRequired";
  return sources.length > 0 || isAboutGates || listClosedGates(facts, release).length > 0
    ? sources
    : objection(version);
}

export function listBlockers(facts: UpgradeFacts, { release, acknowledge }: UpgradeWish): Blocker[] {
  const underWay = findReleaseUnderWay(facts.version);
  // The cluster has accepted this release, so nothing is left to refuse.
  if (release === (underWay ?? facts.running)) return [];
  if (underWay)
    return [
      {
        rule: "upgrade-under-way",
        message: `The cluster is on its way to ${underWay}.`,
        fix: `Set release to ${underWay} and deploy, which waits for that upgrade.`,
        isFinal: true,
      },
    ];
  const ofRelease = listReleaseBlockers(facts.running, release);
  if (isOlder(release, facts.running)) return ofRelease;
  return [
    ...ofRelease,
    ...listObjections(facts, release).map((text) => ({
      rule: "not-upgradeable",
      message: `The cluster says Upgradeable=False: ${text}`,
      fix: "Resolve that first. A newer build of the running minor version is still allowed.",
    })),
    ...listClosedGates(facts, release)
      .filter(([key]) => !acknowledge.includes(key))
      .map(([key, text]) => ({
        rule: "missing-acknowledgement",
        message: `The cluster asks you to acknowledge this: ${text}`,
        fix: `Once you have seen to it, add ${key} to upgrade.acknowledge.`,
      })),
    ...facts.pausedPools.map((name) => ({
      rule: "paused-pool",
      message: `The machine config pool ${name} is paused, so its nodes would stay on ${facts.running}.`,
      fix: "Set its spec.paused to false.",
    })),
  ];
}

export const listUnwaived = (blockers: readonly Blocker[], wish: UpgradeWish): Blocker[] =>
  blockers.filter(({ isFinal }) => isFinal ?? !isForced(wish));

/** Throws unless the upgrade may start. It returns the blockers that `upgrade.force` waives. */
export function requireUnblocked(facts: UpgradeFacts, wish: UpgradeWish): Blocker[] {
  const blockers = listBlockers(facts, wish);
  const standing = listUnwaived(blockers, wish);
  if (standing.length === 0) return blockers;
  const elsewhere = wish.force ? ` It now names ${wish.force}, and holds only for that release.` : "";
  const lastResort = standing.some(({ isFinal }) => isFinal)
    ? "upgrade.force does not waive this."
    : `As a last resort, upgrade.force: ${wish.release} waives this and the release's signature.${elsewhere}`;
  throw new SiteError(
    `The cluster runs ${facts.running}, and cannot be upgraded to ${wish.release}.`,
    [...standing.flatMap(({ rule, message, fix }) => [`${message} [${rule}]`, `  ${fix}`]), lastResort].join("\n"),
  );
}

/** A cluster that has been on 4.17 was pinned to runc, and CentOS Stream 10 has none. */
export function mayStillUseRunc({ version, running }: UpgradeFacts, release: string): boolean {
  const hasBeenPinned = version.status?.history?.some((entry) => !isAtLeast(entry.version, 4, 18)) ?? false;
  return hasBeenPinned && !isAtLeast(running, 4, 20) && isAtLeast(release, 4, 20);
}
