/** This module renders the registry's storage as OKD's objects. */
import { NFS_EXPORT } from "../../../model/access/names";
import { sha256 } from "../../../model/hash";
import { type Json, isJsonObject, valueAt } from "../../../model/json";
import { type ClusterObject, type ObjectRef, objectRef } from "../cluster-object";
import type { StorageSettings } from "./attributes";

export const REGISTRY_NAMESPACE = "openshift-image-registry";
export const REGISTRY = objectRef("imageregistry.operator.openshift.io/v1", "Config", "cluster");
/** This holds the claim that this library gave the registry, or the word emptyDir. */
export const STORAGE_ANNOTATION = "okd-site.invalid/registry-storage";
export const EMPTY_DIR = "emptyDir";

export const claimRef = (name: string): ObjectRef => objectRef("v1", "PersistentVolumeClaim", name, REGISTRY_NAMESPACE);
export const volumeRef = (name: string): ObjectRef => objectRef("v1", "PersistentVolume", name);

export function describeStorage({ claim, nfs, size_gib }: StorageSettings): string {
  return nfs ? `NFS ${nfs} (${size_gib} GiB)` : claim ? `claim ${claim}` : EMPTY_DIR;
}

/** Neither a volume's source nor a claim's size can be changed, so other settings get other objects. */
export function deriveClaimName(storage: StorageSettings): string | undefined {
  return storage.nfs
    ? `okd-site-registry-${sha256(describeStorage(storage)).slice(0, 8)}`
    : (storage.claim ?? undefined);
}

export function renderNfs(name: string, { nfs, size_gib }: StorageSettings): Record<"volume" | "claim", ClusterObject> {
  const [, server, path] = NFS_EXPORT.exec(nfs ?? "") ?? [];
  const size = { storage: `${size_gib}Gi` };
  // The empty class keeps a default StorageClass from providing another volume.
  const shared = { accessModes: ["ReadWriteMany"], storageClassName: "" };
  const reserved = { claimRef: { namespace: REGISTRY_NAMESPACE, name }, persistentVolumeReclaimPolicy: "Retain" };
  return {
    volume: { ...volumeRef(name), spec: { ...shared, ...reserved, capacity: size, nfs: { server, path } } },
    claim: { ...claimRef(name), spec: { ...shared, volumeName: name, resources: { requests: size } } },
  };
}

/** Lists the kinds of storage that the registry is set to, such as `pvc` or `s3`. */
export function listStorageKinds(config: ClusterObject | undefined): string[] {
  const storage = valueAt(config, "spec.storage");
  return Object.keys(isJsonObject(storage) ? storage : {}).filter((key) => key !== "managementState");
}

export const isRunning = (config: ClusterObject | undefined): boolean =>
  config !== undefined && valueAt(config, "spec.managementState") !== "Removed" && listStorageKinds(config).length > 0;

/** Returns the claim's name, or the kind of any other storage. */
export function findStorage(config: ClusterObject | undefined): string {
  const claim = valueAt(config, "spec.storage.pvc.claim");
  const kinds = listStorageKinds(config).join(" and ");
  return kinds === "pvc" && typeof claim === "string" ? claim : kinds;
}

/** `isShared` tells whether several pods can mount the storage at once. */
export function renderRegistryPatch(claim: string | undefined, isShared: boolean): Json {
  const kind = claim === undefined ? { emptyDir: {}, pvc: null } : { emptyDir: null, pvc: { claim } };
  return {
    metadata: { annotations: { [STORAGE_ANNOTATION]: claim ?? EMPTY_DIR } },
    spec: {
      managementState: "Managed",
      // The operator deletes a claim that it manages as soon as the registry is turned off.
      storage: { ...kind, managementState: "Unmanaged" },
      ...(!isShared && { replicas: 1, rolloutStrategy: "Recreate" }),
    },
  };
}

export const REMOVAL_PATCH: Json = {
  metadata: { annotations: { [STORAGE_ANNOTATION]: null } },
  spec: { managementState: "Removed", storage: { emptyDir: null, pvc: null, managementState: "Unmanaged" } },
};
