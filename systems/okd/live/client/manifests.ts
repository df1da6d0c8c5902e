/** Compares one manifest with the cluster, and makes the cluster follow it. */
import { SiteError, errorMessage } from "../../../../model/errors";
import { valueAt } from "../../../../model/json";
import { redact } from "../../../../model/redact";
import { poll } from "../../../../net/retry";
import { type ClusterObject, type ObjectRef, describeObject, findOwner, markAsOwned } from "../../cluster-object";
import { type Outline, isSameContent, listPatchedFields, renderManifestPatch } from "../../manifest";
import { NO_EFFECT, type NodeEffect, findNodeEffect, reachesNodes } from "../../node-effects";
import { KubernetesError } from "./client";
import { type ClusterObjects, UnknownKind } from "./objects";

/** The server takes a moment to serve the kind of a new CustomResourceDefinition. */
const NEW_KIND_MS = 10_000;
const SHOWN_FIELDS = 4;

export interface ManifestDifference extends NodeEffect {
  /** The sentence has no full stop, and no value of the object. */
  readonly difference: string;
  /** The server's reason, if it would refuse the write. */
  readonly refusal?: string;
}

export interface ManifestComparison {
  readonly live?: ClusterObject;
  /** It is absent when the cluster follows the manifest. */
  readonly change?: ManifestDifference;
}

/** Returns the server's reason for refusing a manifest, without its secrets. It throws any other failure again. */
function explainRefusal(error: unknown, manifest: ClusterObject): string {
  const isInvalid =
    error instanceof KubernetesError && ([400, 403, 422].includes(error.status) || /typed patch/.test(error.message));
  if (!isInvalid && !(error instanceof SiteError)) throw error;
  const secrets = manifest.kind === "Secret" ? Object.values(valueAt(manifest, "data") ?? {}).map(String) : [];
  const reason = redact(errorMessage(error).replaceAll("\n", " "), secrets).replace(/\.$/, "");
  return `The cluster refuses ${describeObject(manifest)}: ${reason}`;
}

/** Returns the object as the write leaves it. An object that is created gets the owner's mark, and keeps it. */
async function write(
  objects: ClusterObjects,
  manifest: ClusterObject,
  former: Outline | undefined,
  dryRun: boolean,
): Promise<ClusterObject | undefined> {
  const live = await objects.get(manifest);
  if (!live) return objects.own(manifest, { dryRun });
  const found = renderManifestPatch(manifest, live, former);
  if (!found) return live;
  if (found.needsEdit)
    return objects.edit(manifest, (current) => renderManifestPatch(manifest, current, former)?.patch, { dryRun });
  const { metadata } = findOwner(live) === objects.owner ? markAsOwned(manifest, objects.owner) : manifest;
  return objects.apply({ ...manifest, metadata: { ...metadata, uid: live.metadata.uid } }, { force: true, dryRun });
}

/** Only reads, and tries a write that the server does not store. */
export async function compareManifest(
  objects: ClusterObjects,
  manifest: ClusterObject,
  former?: Outline,
): Promise<ManifestComparison> {
  let live: ClusterObject | undefined;
  let [fields, refusal]: [string[], string | undefined] = [[], undefined];
  try {
    live = await objects.get(manifest);
    const found = live && renderManifestPatch(manifest, live, former);
    if (live && !found) return { live };
    fields = listPatchedFields(found?.patch ?? {});
    const result = await write(objects, manifest, former, true);
    // The server writes some values in its own way, such as 0.5 as 500m.
    if (live && result && isSameContent(live, result)) return { live };
  } catch (error) {
    // The same deploy may create the kind or the namespace first.
    const isEarly = error instanceof UnknownKind || (error instanceof KubernetesError && error.status === 404);
    if (!isEarly) refusal = explainRefusal(error, manifest);
  }
  const more = fields.length > SHOWN_FIELDS ? ` and ${fields.length - SHOWN_FIELDS} more` : "";
  const fault = live ? `differs in ${fields.slice(0, SHOWN_FIELDS).join(", ")}${more}` : "is not in the cluster";
  const effect = !live || reachesNodes(fields) ? findNodeEffect(manifest, live) : NO_EFFECT;
  return { live, change: { ...effect, difference: `${describeObject(manifest)} ${fault}`, refusal } };
}

export async function writeManifest(objects: ClusterObjects, manifest: ClusterObject, former?: Outline): Promise<void> {
  await poll(async () => (await objects.serves(manifest)) || undefined, NEW_KIND_MS);
  try {
    await write(objects, manifest, former, false);
  } catch (error) {
    if (error instanceof SiteError) throw error;
    if (error instanceof KubernetesError && error.status === 404)
      throw new SiteError(
        `${describeObject(manifest)} cannot be created: ${error.message}.`,
        "Declare its namespace too.",
      );
    throw new SiteError(`${explainRefusal(error, manifest)}.`, "Correct the manifest, and deploy again.");
  }
}

/** Lets go of an object that stays. Its fields keep their values, and only our entries in a shared list go. */
export async function releaseManifest(objects: ClusterObjects, ref: ObjectRef, { entries }: Outline): Promise<void> {
  if (entries)
    await objects.edit(ref, (current) => renderManifestPatch({ ...ref }, current, { fields: {}, entries })?.patch);
}
