/**
 * This module reads what the ClusterVersion object says of an upgrade, and renders the patches that start and withdraw
 * one.
 */
import { type Condition, findCondition } from "./kubernetes";

export interface Release {
  readonly version: string;
  /** The image is named by digest, since only that can be verified. */
  readonly image: string;
}

export interface UpgradeRequest extends Release {
  readonly force: boolean;
}

export interface ClusterVersion {
  readonly metadata: { readonly resourceVersion: string; readonly generation?: number };
  readonly spec?: {
    readonly desiredUpdate?: Partial<UpgradeRequest> | null;
    readonly overrides?: readonly { readonly kind: string; readonly name: string; readonly unmanaged?: boolean }[];
  };
  readonly status?: {
    readonly observedGeneration?: number;
    /** The cluster has accepted this release, and runs it or works towards it. */
    readonly desired?: Release;
    /** The newest entry comes first. */
    readonly history?: readonly (Release & { readonly state: string })[];
    readonly availableUpdates?: readonly Release[] | null;
    readonly conditions?: readonly Condition[];
  };
}

/** A merge patch keeps what it leaves out, so an earlier `image`, `force` or `architecture` is always overwritten. */
export function renderUpgradePatch({ version, image, force }: UpgradeRequest): object {
  return { spec: { desiredUpdate: { version, image, force, architecture: null } } };
}

/**
 * The API refuses this patch if the object has changed since it was read, as when the cluster has accepted the release
 * after all.
 */
export function renderWithdrawalPatch(resourceVersion: string): object {
  return { metadata: { resourceVersion }, spec: { desiredUpdate: null } };
}

/** Finds the last release that the cluster has applied completely. There is none during the install. */
export function findCompletedRelease({ status }: ClusterVersion): string | undefined {
  return status?.history?.find(({ state }) => state === "Completed")?.version;
}

/** Finds the release that an upgrade has begun and not yet completed. */
export function findReleaseUnderWay(version: ClusterVersion): string | undefined {
  const latest = version.status?.history?.[0];
  return latest?.state === "Partial" && findCompletedRelease(version) ? latest.version : undefined;
}

/** Says why the cluster refuses the release that it was asked for. An answer to an earlier request does not count. */
export function findRefusal(version: ClusterVersion): string | undefined {
  const accepted = findCondition(version, "ReleaseAccepted");
  const isCurrent = (version.status?.observedGeneration ?? 0) >= (version.metadata.generation ?? 0);
  return isCurrent && accepted?.status === "False" ? (accepted.message ?? accepted.reason ?? "") : undefined;
}
