/** The ClusterVersion object: what it says of an upgrade, and the patches that start and withdraw one. */
import { type Condition, findCondition } from "./kubernetes";

export interface Release {
  readonly version: string;
  /** By digest, since only that can be verified. */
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
    /** The release that the cluster has accepted, and runs or works towards. */
    readonly desired?: Release;
    /** The newest first. */
    readonly history?: readonly (Release & { readonly state: string })[];
    readonly availableUpdates?: readonly Release[] | null;
    readonly conditions?: readonly Condition[];
  };
}

/** A merge patch keeps what it leaves out, so an earlier `image`, `force` or `architecture` is always overwritten. */
export function renderUpgradePatch({ version, image, force }: UpgradeRequest): object {
  return { spec: { desiredUpdate: { version, image, force, architecture: null } } };
}

/** The API refuses it if the object has changed since it was read, as when the cluster has accepted the release after all. */
export function renderWithdrawalPatch(resourceVersion: string): object {
  return { metadata: { resourceVersion }, spec: { desiredUpdate: null } };
}

/** The last release that the cluster has applied completely. Undefined during the install. */
export function findCompletedRelease({ status }: ClusterVersion): string | undefined {
  return status?.history?.find(({ state }) => state === "Completed")?.version;
}

/** The release that an upgrade has begun and not yet completed. */
export function findReleaseUnderWay(version: ClusterVersion): string | undefined {
  const latest = version.status?.history?.[0];
  return latest?.state === "Partial" && findCompletedRelease(version) ? latest.version : undefined;
}

/** Why the cluster does not take the release that it was asked for. An answer to an earlier request does not count. */
export function findRefusal(version: ClusterVersion): string | undefined {
  const accepted = findCondition(version, "ReleaseAccepted");
  const isCurrent = (version.status?.observedGeneration ?? 0) >= (version.metadata.generation ?? 0);
  return isCurrent && accepted?.status === "False" ? (accepted.message ?? accepted.reason ?? "") : undefined;
}
