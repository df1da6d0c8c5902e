/** Finds the steps for the objects of manifestsDir, and for the time servers' MachineConfigs. */
import type { SettingKey } from "../../../../model/cluster-settings";
import { valueAt } from "../../../../model/json";
import { type ClusterObject, describeObject, findOwner } from "../../cluster-object";
import { holdsOthers, identifyObject, isClusterOwn } from "../../manifest";
import { NO_EFFECT, findNodeEffect } from "../../node-effects";
import {
  type SiteManifest,
  TIME_SERVERS_CONFIGS,
  isTimeServersConfig,
  readTimeServers,
} from "../../settings/manifests";
import { type RecordedObject, recordObject } from "../../settings/record";
import { compareManifest, releaseManifest, writeManifest } from "../client/manifests";
import type { ClusterObjects } from "../client/objects";
import type { Step } from "./step";

export interface ManifestSteps {
  readonly steps: Step[];
  /** The record holds these objects once the steps are done. */
  readonly next: RecordedObject[];
}

function isFromInstall(live: ClusterObject): boolean {
  return [valueAt(live, "metadata.managedFields") ?? []]
    .flat()
    .some((entry) => valueAt(entry, "manager") === "cluster-bootstrap");
}

function describeTimeServers(live: ClusterObject | undefined, wanted?: ClusterObject): string {
  const [was, is] = [live, wanted].map((config) => readTimeServers(config).join(", ") || "none");
  return `The time servers of ${(wanted ?? live)?.metadata.name} are ${was}, and the site has ${is}`;
}

/** A cluster that was installed without a record may have the MachineConfigs that its time servers gave. */
export async function findUnrecorded(objects: ClusterObjects): Promise<RecordedObject[]> {
  const configs = await Promise.all(TIME_SERVERS_CONFIGS.map((ref) => objects.get(ref)));
  return TIME_SERVERS_CONFIGS.flatMap((ref, at) => {
    const config = configs[at];
    return config && isTimeServersConfig(config) && isFromInstall(config) ? [recordObject({ ...ref }, true)] : [];
  });
}

async function compareOne(
  objects: ClusterObjects,
  { key, object }: SiteManifest,
  recorded: RecordedObject | undefined,
  hasRecord: boolean,
): Promise<ManifestSteps> {
  const { live, change } = await compareManifest(objects, object, recorded?.outline);
  const owner = live && findOwner(live);
  const isMade = !live || owner === objects.owner || (recorded?.isMade ?? (!hasRecord && isFromInstall(live)));
  const isTimeServers = key === "network.ntpServers";
  const isForeign = !isMade && (owner !== undefined || !(recorded ?? (isClusterOwn(object) || isTimeServers)));
  const subject = describeObject(object);
  const next = [recordObject(object, isMade)];
  if (!change) return { steps: [], next };
  const step: Step = {
    ...change,
    ...(isTimeServers && { difference: describeTimeServers(live, object) }),
    ...(isForeign && {
      refusal: `${subject} exists already with other values, and this site did not make it. Rename the manifest, delete that object, or first make the manifest say what the object says`,
    }),
    key,
    subject: isTimeServers ? key : subject,
    stage: "main",
    write: () => writeManifest(objects, object, recorded?.outline),
  };
  return { steps: [step], next };
}

async function findRemoval(objects: ClusterObjects, { ref, outline, isMade }: RecordedObject): Promise<Step[]> {
  const live = await objects.get(ref);
  if (!live || live.metadata.deletionTimestamp) return [];
  const isTimeServers = isTimeServersConfig(live);
  const key: SettingKey = isTimeServers ? "network.ntpServers" : "manifestsDir";
  const name = describeObject(ref);
  const step = { key, subject: isTimeServers ? key : name, stage: "main" } as const;
  const isOurs = isMade && !isClusterOwn(ref) && [undefined, objects.owner].includes(findOwner(live));
  if (isOurs && !holdsOthers(ref)) {
    const difference = isTimeServers
      ? describeTimeServers(live)
      : `${name} has no manifest any more, and is still to be deleted`;
    return [{ ...step, ...findNodeEffect(live), difference, write: () => objects.remove(live) }];
  }
  const why = isOurs ? "its deletion would take other objects or data along" : "this site did not make it";
  const difference = `${name} has no manifest any more. It stays, since ${why}`;
  return [{ ...step, ...NO_EFFECT, isRelease: true, difference, write: () => releaseManifest(objects, ref, outline) }];
}

/** Without `isComplete`, the folder could not be read, so no object counts as having left it. */
export async function findManifestSteps(
  objects: ClusterObjects,
  manifests: readonly SiteManifest[],
  recorded: readonly RecordedObject[],
  { hasRecord, isComplete }: { hasRecord: boolean; isComplete: boolean },
): Promise<ManifestSteps> {
  const byId = new Map(recorded.map((each) => [identifyObject(each.ref), each]));
  const wanted = new Set(manifests.map(({ object }) => identifyObject(object)));
  const dropped = recorded.filter(({ ref }) => !wanted.has(identifyObject(ref)));
  const [compared, removals] = await Promise.all([
    Promise.all(manifests.map((each) => compareOne(objects, each, byId.get(identifyObject(each.object)), hasRecord))),
    Promise.all((isComplete ? dropped.toReversed() : []).map((each) => findRemoval(objects, each))),
  ]);
  return {
    steps: [...compared.flatMap(({ steps }) => steps), ...removals.flat()],
    next: [...compared.flatMap(({ next }) => next), ...(isComplete ? [] : dropped)],
  };
}
