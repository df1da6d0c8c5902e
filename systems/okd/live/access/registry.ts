/** This subject gives the image registry its storage. It never deletes an image, or a claim that it did not make. */
import { NFS_EXPORT } from "../../../../model/access/names";
import { SiteError } from "../../../../model/errors";
import { valueAt } from "../../../../model/json";
import { quoted } from "../../../../model/site/secrets";
import type { StorageSettings, Summary } from "../../access/attributes";
import * as model from "../../access/registry";
import { EMPTY_DIR, REGISTRY, REGISTRY_NAMESPACE, claimRef, volumeRef } from "../../access/registry";
import type { ClusterObject } from "../../cluster-object";
import { type KubeObject, findCondition, holds } from "../../kubernetes";
import type { ClusterObjects } from "../client/objects";
import type { Lag, Steps, Subject } from "./subject";

async function findRegistryLag(objects: ClusterObjects, claim: string | undefined): Promise<Lag | undefined> {
  const config = await objects.get(REGISTRY);
  if (valueAt(config, "status.observedGeneration") !== config?.metadata.generation)
    return { reason: "the operator image-registry has not seen it yet" };
  const report = config as Pick<KubeObject, "status"> | undefined;
  if (holds(report, "Available") && !holds(report, "Progressing")) return undefined;
  const isRefusal = holds(report, "Degraded");
  const { message = "no reason given" } = findCondition(report, isRefusal ? "Degraded" : "Progressing") ?? {};
  const isUnbound = claim && valueAt(await objects.get(claimRef(claim)), "status.phase") !== "Bound";
  return {
    reason: isUnbound ? `the claim ${claim} has no volume` : `the registry is not ready (${message})`,
    isRefusal,
  };
}

async function writeNfs(name: string, storage: StorageSettings, { objects, adopt, awaitEffect }: Steps): Promise<void> {
  const { volume, claim } = model.renderNfs(name, storage);
  // An earlier deploy may just have deleted objects of this name, which linger while a pod uses them.
  await awaitEffect("The removal of the registry's former volume", async () => {
    const found = await Promise.all([objects.get(volume), objects.get(claim)]);
    return found.some((each) => each?.metadata.deletionTimestamp) ? { reason: `${name} is still in use` } : undefined;
  });
  const isClaimed = (await objects.get(claim)) !== undefined;
  // A volume whose claim was deleted stays reserved for that very claim, and would never bind the new one.
  if (!isClaimed) await objects.removeOwned(volume);
  if (!isClaimed)
    await awaitEffect("The release of the registry's volume", async () =>
      (await objects.get(volume))?.metadata.deletionTimestamp ? { reason: `${name} is still there` } : undefined,
    );
  if (!(await objects.get(volume))) await objects.own(volume, { adopt });
  if (!isClaimed) await objects.own(claim, { adopt });
}

/** Tells whether several pods can mount a claim at once. */
async function requireClaim(objects: ClusterObjects, name: string): Promise<boolean> {
  const claim = await objects.get(claimRef(name));
  const modes = [valueAt(claim, "spec.accessModes")].flat();
  if (modes.includes("ReadWriteMany") || modes.includes("ReadWriteOnce")) return modes.includes("ReadWriteMany");
  throw new SiteError(
    `registry.storage.claim: ${REGISTRY_NAMESPACE} has no claim ${name}${claim ? " that the registry can write to" : ""}. The registry was left as it is.`,
    "Create it there with the access mode ReadWriteMany or ReadWriteOnce, for example from manifestsDir, and deploy again.",
  );
}

async function turnOn(storage: StorageSettings, steps: Steps): Promise<void> {
  const { objects, awaitEffect } = steps;
  await awaitEffect("The registry's storage", async () =>
    (await objects.get(REGISTRY))
      ? undefined
      : { reason: "the operator image-registry has not made its settings", isRefusal: true },
  );
  const config = await objects.get(REGISTRY);
  const other = model.listStorageKinds(config).find((kind) => kind !== "pvc" && kind !== EMPTY_DIR);
  if (other) {
    throw new SiteError(
      `Someone else has given the registry ${other} storage. It was left as it is.`,
      "Remove registry from the site, or remove spec.storage with `oc edit configs.imageregistry cluster`.",
    );
  }
  const claim = model.deriveClaimName(storage);
  if (claim && storage.nfs) await writeNfs(claim, storage, steps);
  const isShared = claim !== undefined && (await requireClaim(objects, claim));
  await objects.edit(REGISTRY, () => model.renderRegistryPatch(claim, isShared));
  await awaitEffect("The registry's storage", () => findRegistryLag(objects, claim));
}

const isOurs = (config: ClusterObject | undefined): boolean =>
  config?.metadata.annotations?.[model.STORAGE_ANNOTATION] === model.findStorage(config);

/** A registry that someone has given other storage since stays on. */
async function turnOff({ objects, awaitEffect }: Steps): Promise<void> {
  if (!isOurs(await objects.get(REGISTRY))) return;
  await objects.edit(REGISTRY, (config) => (isOurs(config) ? model.REMOVAL_PATCH : undefined));
  await awaitEffect("The registry's removal", () => findRegistryLag(objects, undefined));
}

async function observe(objects: ClusterObjects, storage: StorageSettings): Promise<Summary> {
  const config = await objects.get(REGISTRY);
  if (!model.isRunning(config)) return {};
  const found = model.findStorage(config);
  if (!model.listStorageKinds(config).includes("pvc")) return { storage: found };
  if (found !== model.deriveClaimName(storage)) return { storage: `claim ${found}` };
  const needed = await Promise.all(
    [claimRef(found), ...(storage.nfs ? [volumeRef(found)] : [])].map((ref) => objects.get(ref)),
  );
  return { storage: needed.every(Boolean) ? model.describeStorage(storage) : `claim ${found}, which is deleted` };
}

export const registrySubject: Subject<StorageSettings, StorageSettings | undefined> = {
  owner: "registry",
  title: "the registry's storage",
  load(storage) {
    if (storage.nfs === null || NFS_EXPORT.test(storage.nfs)) return storage;
    throw new SiteError(`registry.storage.nfs: ${quoted(storage.nfs)} is not an NFS export.`, "Write HOST:/PATH.");
  },
  withdraw: () => undefined,
  summarize: (storage): Summary => (storage ? { storage: model.describeStorage(storage) } : {}),
  observe,
  async converge(storage, steps) {
    const { objects } = steps;
    await (storage ? turnOn(storage, steps) : turnOff(steps));
    // The volumes are retained, so the files stay on the NFS server.
    const inUse = model.findStorage(await objects.get(REGISTRY));
    const made = [
      ...(await objects.listOwned(claimRef(""), REGISTRY_NAMESPACE)),
      ...(await objects.listOwned(volumeRef(""))),
    ];
    for (const object of made.filter(({ metadata }) => metadata.name !== inUse)) await objects.remove(object);
  },
};
