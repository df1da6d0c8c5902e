/**
 * The record says which entries of the cluster's shared objects came from the site file, so that only those are ever
 * removed. It is a ConfigMap in the cluster, and holds no secret.
 */
import { parse } from "yaml";
import * as z from "zod";
import { type Settings, deriveSettings } from "../../../model/cluster-settings";
import { type Json, isJsonObject, valueAt } from "../../../model/json";
import { parseWithinLimits } from "../../../model/review/limits";
import { type ClusterObject, markAsOwned, objectRef } from "../cluster-object";
import { type Outline, identifyObject, isClusterOwn, joinOutlines, outlineManifest } from "../manifest";
import { listRegistries, splitKeys } from "./merge";

export const SETTINGS_OWNER = "settings";
export const RECORD = objectRef("v1", "ConfigMap", "okd-site-settings", "openshift-config");
export const RECORD_FILE = "99-okd-site-settings.yaml";
/** The installer leaves its install-config here, without the pull secret. */
export const INSTALL_CONFIG = objectRef("v1", "ConfigMap", "cluster-config-v1", "kube-system");

const names = z.array(z.string());
const recordedObject = z.object({
  ref: z.object({
    apiVersion: z.string(),
    kind: z.string(),
    metadata: z.object({ name: z.string(), namespace: z.string().optional() }),
  }),
  outline: z.custom<Outline>((value) => isJsonObject(valueAt(value, "fields"))),
  /** The object did not exist before its manifest did, so it goes when the manifest goes. */
  isMade: z.boolean(),
});
const schema = z.object({
  sshKeys: names,
  hasProxy: z.boolean(),
  /** Once this is true, the bundle's own annotations say which certificates are ours. */
  isBundleClaimed: z.boolean(),
  registries: names,
  mirrorSources: names,
  objects: z.array(recordedObject),
  /** A rollout is unfinished. These pools await a new config, and each had this one before. */
  rollout: z.record(z.string(), z.string()).optional(),
});

export type SettingsRecord = z.output<typeof schema>;
export type RecordedObject = z.output<typeof recordedObject>;

/** Returns the part of the record that the ConfigMap holds. A damaged one counts as empty, which removes nothing. */
export function parseRecord(configMap: ClusterObject | undefined): Partial<SettingsRecord> {
  const text = valueAt(configMap, "data.record");
  return (typeof text === "string" && schema.partial().safeParse(parseWithinLimits(text).value).data) || {};
}

export function parseInstalled(configMap: ClusterObject | undefined): Settings {
  const text = valueAt(configMap, "data.install-config");
  const config: unknown = typeof text === "string" ? parse(text, { logLevel: "silent" }) : undefined;
  return deriveSettings(isJsonObject(config) ? config : {});
}

/** Until a deploy has written the whole record, what the installer was given is ours. */
export function completeRecord(stored: Partial<SettingsRecord>, installed: Settings): SettingsRecord {
  return {
    sshKeys: splitKeys(installed.ssh_key),
    hasProxy: installed.proxy !== null,
    isBundleClaimed: false,
    registries: [],
    mirrorSources: installed.mirrors.map(({ source }) => source),
    objects: [],
    ...stored,
  };
}

export function renderRecord(record: Partial<SettingsRecord>): ClusterObject {
  return markAsOwned({ ...RECORD, data: { record: JSON.stringify(record) } }, SETTINGS_OWNER);
}

export function recordObject(manifest: ClusterObject, isMade: boolean): RecordedObject {
  const { apiVersion, kind, metadata } = manifest;
  return {
    ref: objectRef(apiVersion, kind, metadata.name, metadata.namespace),
    outline: outlineManifest(manifest),
    isMade,
  };
}

/** The installer gets this manifest, which records what the cluster's install-config does not tell. */
export function renderFirstRecord(pullSecret: string, manifests: readonly ClusterObject[]): Json {
  return renderRecord({
    registries: listRegistries(pullSecret),
    objects: manifests.map((each) => recordObject(each, true)),
  });
}

/** While a change is under way, both the old entries and the new ones are ours. */
export function widenRecord(record: SettingsRecord, next: SettingsRecord): SettingsRecord {
  const join = (key: "sshKeys" | "registries" | "mirrorSources"): string[] => [
    ...new Set([...record[key], ...next[key]]),
  ];
  const objects = new Map(record.objects.map((each) => [identifyObject(each.ref), each]));
  for (const each of next.objects) {
    const old = objects.get(identifyObject(each.ref));
    // Someone else's object is recorded only once its manifest has agreed with it.
    if (old ?? (each.isMade || isClusterOwn(each.ref)))
      objects.set(identifyObject(each.ref), { ...each, outline: joinOutlines((old ?? each).outline, each.outline) });
  }
  return {
    ...record,
    sshKeys: join("sshKeys"),
    hasProxy: record.hasProxy || next.hasProxy,
    registries: join("registries"),
    mirrorSources: join("mirrorSources"),
    objects: [...objects.values()],
  };
}
