import type { SettingKey } from "../../../../model/cluster-settings";
import type { ManifestDifference } from "../client/manifests";

/**
 * The stages are rolled out one after another. A new proxy or mirror needs its authority and its login first, and the
 * old one needs its own until it is gone.
 */
export const STAGES = ["keys", "authorities", "logins", "main", "old authorities", "old logins"] as const;

/** A step is one difference between the site and the cluster, with the write that ends it. */
export interface Step extends ManifestDifference {
  readonly key: SettingKey;
  /** This is the key again, or for a manifest its object. */
  readonly subject: string;
  readonly stage: (typeof STAGES)[number];
  /** The step only lets go of an object, so the cluster is as the site says already. */
  readonly isRelease?: boolean;
  readonly write: () => Promise<unknown>;
}
