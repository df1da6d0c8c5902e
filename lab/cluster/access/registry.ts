/** The image registry's operator, and the binding of claims to volumes. */
import { merge, valueAt } from "../../../model/json";
import { type Objects, condition } from "../objects";
import type { Store } from "../store";

const NAMESPACE = "openshift-image-registry";

type Config = Objects["configs"];

/** There is no provisioner. A volume that has had a claim is released when that goes, and binds no other. */
function bindClaims(store: Store): void {
  for (const claim of store
    .list("persistentvolumeclaims")
    .filter((each) => valueAt(each, "status.phase") !== "Bound")) {
    const volume = store.get("persistentvolumes", String(valueAt(claim, "spec.volumeName")));
    const isFree = volume !== undefined && valueAt(volume, "spec.claimRef.uid") === undefined;
    if (isFree)
      store.put("persistentvolumes", merge(volume, { spec: { claimRef: { uid: claim.metadata.uid } } }) as Config);
    store.put("persistentvolumeclaims", { ...claim, status: { phase: isFree ? "Bound" : "Pending" } });
  }
}

function findFault(store: Store, config: Config): string | undefined {
  const kinds = Object.keys(valueAt(config, "spec.storage") ?? {}).filter((key) => key !== "managementState");
  if (kinds.length !== 1) return `exactly one storage type should be configured at the same time, got ${kinds.length}`;
  if (kinds[0] !== "pvc") return undefined;
  const claim = store.get(
    "persistentvolumeclaims",
    `${NAMESPACE}/${String(valueAt(config, "spec.storage.pvc.claim"))}`,
  );
  if (valueAt(claim, "status.phase") !== "Bound") return "the registry's pod has no bound claim";
  const isAlone = valueAt(config, "spec.replicas") === 1 && valueAt(config, "spec.rolloutStrategy") === "Recreate";
  return isAlone || [valueAt(claim, "spec.accessModes")].flat().includes("ReadWriteMany")
    ? undefined
    : "cannot use ReadWriteOnce access mode with RollingUpdate or more than one replica";
}

export function reconcileRegistry(store: Store): void {
  bindClaims(store);
  const spec = { managementState: "Removed", storage: {}, replicas: 1, rolloutStrategy: "RollingUpdate" };
  let config = store.get("configs", "cluster") ?? { metadata: { name: "cluster", generation: 1 }, spec };
  const isRemoved = valueAt(config, "spec.managementState") === "Removed";
  const management = valueAt(config, "spec.storage.managementState");
  // The operator takes charge of an emptyDir, and stays in charge when the storage becomes a claim.
  if (!isRemoved && !management && valueAt(config, "spec.storage.emptyDir"))
    config = merge(config, { spec: { storage: { managementState: "Managed" } } }) as Config;
  const former = valueAt(config, "status.storage.pvc.claim");
  if (isRemoved && management === "Managed") store.delete("persistentvolumeclaims", `${NAMESPACE}/${String(former)}`);

  const fault = isRemoved ? undefined : findFault(store, config);
  const conditions = [
    condition("Available", !fault),
    condition("Progressing", fault !== undefined, undefined, fault),
    condition("Degraded", fault !== undefined, undefined, fault),
  ];
  const storage = isRemoved ? {} : valueAt(config, "spec.storage");
  store.put("configs", { ...config, status: { observedGeneration: config.metadata.generation, conditions, storage } });
}
