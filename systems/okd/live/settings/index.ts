/** Compares a site's settings with its cluster. The plan, the apply and `status` all see the same differences. */
import { isDeepStrictEqual } from "node:util";
import type { SettingKey, Settings } from "../../../../model/cluster-settings";
import { SiteError } from "../../../../model/errors";
import { PLACEHOLDER_PULL_SECRET } from "../../../../model/install-config/render";
import { readManifests, readPullSecret, readTrustBundle } from "../../../../project/local-files";
import type { ObjectRef } from "../../cluster-object";
import { identifyObject } from "../../manifest";
import { ALL_ROLES } from "../../node-effects";
import { listSiteManifests } from "../../settings/manifests";
import { listRegistries, splitKeys } from "../../settings/merge";
import {
  INSTALL_CONFIG,
  RECORD,
  SETTINGS_OWNER,
  type SettingsRecord,
  completeRecord,
  parseInstalled,
  parseRecord,
  renderRecord,
} from "../../settings/record";
import type { KubernetesClient } from "../client/client";
import { ClusterObjects } from "../client/objects";
import { PROXY, readTrusted, setTrusted } from "../client/trust-bundle";
import { findManifestSteps, findUnrecorded } from "./manifests";
import * as shared from "./shared-objects";
import type { Step } from "./step";

export interface SettingsComparison {
  readonly steps: readonly Step[];
  /** These keys name a file that cannot be used, so nothing is known of them. */
  readonly unreadable: ReadonlyMap<SettingKey, SiteError>;
  readonly record: SettingsRecord;
  /** The record is this once every step is done. */
  readonly next: SettingsRecord;
  /** Notes on the trust bundle which certificates the site needs. It changes none once the steps are done. */
  readonly claimBundle: () => Promise<void>;
}

export async function saveRecord(client: KubernetesClient, record: SettingsRecord): Promise<void> {
  await new ClusterObjects(client, SETTINGS_OWNER).own(renderRecord(record), { adopt: true });
}

export const isRecordStale = ({ record, next }: SettingsComparison): boolean => !isDeepStrictEqual(record, next);

/** Writes nothing. Relative paths start in `projectDir`. */
export async function compareSettings(
  client: KubernetesClient,
  settings: Settings,
  projectDir: string,
): Promise<SettingsComparison> {
  const objects = new ClusterObjects(client, SETTINGS_OWNER);
  const stored = parseRecord(await objects.get(RECORD));
  const installed = parseInstalled(await objects.get(INSTALL_CONFIG));
  const hasRecord = stored.objects !== undefined;
  const record = completeRecord(
    hasRecord
      ? stored
      : { ...stored, registries: listRegistries(PLACEHOLDER_PULL_SECRET), objects: await findUnrecorded(objects) },
    installed,
  );

  const unreadable = new Map<SettingKey, SiteError>();
  function load<T>(
    key: SettingKey,
    path: string | null,
    read: (path: string, from: string) => T,
    fallback: T,
  ): T | undefined {
    try {
      return path === null ? fallback : read(path, projectDir);
    } catch (error) {
      if (!(error instanceof SiteError)) throw error;
      unreadable.set(key, error);
      return undefined;
    }
  }
  const files = load("manifestsDir", settings.manifests_dir, readManifests, {});
  const pullSecret = load("pullSecretFile", settings.pull_secret_file, readPullSecret, PLACEHOLDER_PULL_SECRET);
  const bundle = settings.trust_bundle ?? load("trustBundleFile", settings.trust_bundle_file, readTrustBundle, "");
  const manifests = listSiteManifests(settings.ntp_servers, files ?? {});

  // A manifest takes the place of the installer's own object, and so of the setting that the object carries.
  const overridden = new Set(
    [...manifests.map(({ object }) => object), ...(files ? [] : record.objects.map(({ ref }) => ref))].map(
      identifyObject,
    ),
  );
  const isOpen = (ref: ObjectRef): boolean => !overridden.has(identifyObject(ref));
  const isUnused = settings.trust_proxy_only && !settings.proxy && !(await readTrusted(objects));
  const followsBundle = bundle !== undefined && !isUnused && isOpen(shared.INSTALLED_BUNDLE) && isOpen(PROXY);
  const installedBundle = record.isBundleClaimed ? "" : (installed.trust_bundle ?? "");
  const [found, ...others] = await Promise.all([
    findManifestSteps(objects, manifests, record.objects, { hasRecord, isComplete: files !== undefined }),
    ...ALL_ROLES.filter((role) => isOpen(shared.sshConfigRef(role))).map((role) =>
      shared.findKeySteps(objects, role, settings, record),
    ),
    followsBundle ? shared.findBundleSteps(objects, bundle, installedBundle) : [],
    pullSecret !== undefined && isOpen(shared.PULL_SECRET)
      ? shared.findPullSecretSteps(objects, pullSecret, record)
      : [],
    isOpen(shared.MIRRORS) ? shared.findMirrorSteps(objects, settings, record) : [],
    isOpen(PROXY) ? shared.findProxySteps(objects, settings, record) : [],
  ]);
  const next: SettingsRecord = {
    sshKeys: splitKeys(settings.ssh_key),
    hasProxy: settings.proxy !== null,
    isBundleClaimed: record.isBundleClaimed || followsBundle,
    registries: pullSecret === undefined ? record.registries : listRegistries(pullSecret),
    mirrorSources: settings.mirrors.map(({ source }) => source),
    objects: found.next,
  };
  const claimBundle = async (): Promise<void> => {
    if (followsBundle && (bundle || installedBundle)) await setTrusted(objects, bundle, installedBundle);
  };
  return { steps: [...others.flat(), ...found.steps], unreadable, record, next, claimBundle };
}
