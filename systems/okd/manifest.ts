/** Compares a manifest with its object in the cluster. Only the fields that the manifest gives, or gave, are ours. */
import { isDeepStrictEqual } from "node:util";
import { type Json, isJsonObject, mapValues, merge, valueAt, withoutNulls } from "../../model/json";
import { type ClusterObject, type ObjectRef, describeObject } from "./cluster-object";

const SET_BY_SERVER = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];

/** The server replaces these lists whole, although several owners have entries in them. Each entry has a name. */
const SHARED_LISTS: Readonly<Record<string, readonly [path: string, ...nameFields: string[]]>> = {
  OAuth: ["spec.identityProviders", "name"],
  APIServer: ["spec.servingCerts.namedCertificates", "servingCertificate.name"],
  IngressController: ["spec.nodePlacement.tolerations", "key", "effect"],
  Node: ["spec.taints", "key", "effect"],
};

/** The deletion of one of these takes other people's objects or data along. */
const HOLDERS = ["Namespace", "Project", "CustomResourceDefinition", "PersistentVolume", "PersistentVolumeClaim"];
const CLUSTER_OWN =
  /^(MachineConfigPool (master|worker)|MachineConfig 99-(master|worker)-ssh|Node .*|(Secret|ConfigMap) openshift-config\/(pull-secret|user-ca-bundle))$/;

/** An outline has a manifest's fields and none of its values, so it is safe to keep even for a Secret. */
export interface Outline {
  readonly fields: Json;
  /** These are the names of the manifest's entries in a list that several owners share. */
  readonly entries?: readonly string[];
}

export const readGroup = ({ apiVersion }: Pick<ObjectRef, "apiVersion">): string => apiVersion.replace(/\/?[^/]*$/, "");

/** An object stays the same when its manifest moves to another version of the API. */
export function identifyObject(ref: ObjectRef): string {
  return describeObject({ ...ref, kind: [ref.kind, readGroup(ref)].filter(Boolean).join(".") });
}

/** Tells whether every cluster has this object, so that a manifest can only adjust it. */
export function isClusterOwn(ref: ObjectRef): boolean {
  const isSetting = /(^|\.)(config|operator)\.openshift\.io$/.test(readGroup(ref));
  return (
    (isSetting && ["cluster", "default", "version"].includes(ref.metadata.name)) ||
    CLUSTER_OWN.test(describeObject(ref))
  );
}

export const holdsOthers = ({ kind }: ObjectRef): boolean => HOLDERS.includes(kind);

/** Returns a manifest as the server would store it: without nulls, status or `stringData`. */
export function normalizeManifest(written: Json): ClusterObject {
  const object = withoutNulls(written);
  const { kind, stringData } = object;
  const encode = (text: unknown): string => Buffer.from(String(text)).toString("base64");
  return merge(object, {
    status: null,
    metadata: Object.fromEntries(SET_BY_SERVER.map((field) => [field, null])),
    ...(kind === "Secret" && isJsonObject(stringData) && { stringData: null, data: mapValues(stringData, encode) }),
  }) as ClusterObject;
}

/** Leaves out what only names the object. */
function pickContent({ ...object }: ClusterObject): Json {
  return merge(object, { apiVersion: null, kind: null, metadata: { name: null, namespace: null } });
}

function blank(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(blank);
  return isJsonObject(value) ? mapValues(value, blank) : 0;
}

const nest = (path: string, value: unknown): Json =>
  path.split(".").reduceRight((inner, key) => ({ [key]: inner }), value) as Json;

interface SharedList {
  readonly path: string;
  /** Returns an object's entries by name. */
  readonly read: (object: unknown) => Map<string, unknown>;
}

function findSharedList(ref: ObjectRef): SharedList | undefined {
  const [path, ...nameFields] =
    (isClusterOwn(ref) && Object.hasOwn(SHARED_LISTS, ref.kind) && SHARED_LISTS[ref.kind]) || [];
  if (path === undefined) return undefined;
  const name = (entry: unknown): string => nameFields.map((field) => valueAt(entry, field)).join(":");
  return { path, read: (object) => new Map([valueAt(object, path) ?? []].flat().map((entry) => [name(entry), entry])) };
}

export function outlineManifest(manifest: ClusterObject): Outline {
  const shared = findSharedList(manifest);
  const entries = [...(shared?.read(manifest).keys() ?? [])];
  const content = pickContent(manifest);
  if (!shared || valueAt(content, shared.path) === undefined) return { fields: blank(content) as Json };
  return { fields: blank(merge(content, nest(shared.path, null))) as Json, entries };
}

/** While a write may or may not have happened, the fields of both versions are ours. */
export function joinOutlines(old: Outline, next: Outline): Outline {
  const join = (a: unknown, b: unknown): unknown => {
    if (isJsonObject(a) && isJsonObject(b)) return mapValues({ ...a, ...b }, (_, key) => join(a[key], b[key]));
    // An empty list fits neither version, so the list is written anew.
    return Array.isArray(a) && Array.isArray(b) && !isDeepStrictEqual(a, b) ? [] : (b ?? a);
  };
  const entries =
    (old.entries ?? next.entries) ? [...new Set([old.entries ?? [], next.entries ?? []].flat())] : undefined;
  return { fields: join(old.fields, next.fields) as Json, entries };
}

/** Tells whether `live` has all that `wanted` gives. The server adds defaults, and may drop an empty value. */
function contains(live: unknown, wanted: unknown): boolean {
  if (isJsonObject(wanted))
    return Object.entries(wanted).every(([key, inner]) => contains(valueAt(live, [key]), inner));
  if (!Array.isArray(wanted)) return live === wanted;
  const items: unknown = live ?? [];
  return (
    Array.isArray(items) && items.length === wanted.length && wanted.every((item, at) => contains(items[at], item))
  );
}

/** Returns the merge patch that sets what differs. */
function setDiffering(live: unknown, wanted: Json): Json {
  const differing = Object.entries(wanted).filter(([key, inner]) => !contains(valueAt(live, [key]), inner));
  return Object.fromEntries(
    differing.map(([key, inner]) => [key, isJsonObject(inner) ? setDiffering(valueAt(live, [key]), inner) : inner]),
  );
}

function isWhollyOurs(former: unknown, live: unknown): boolean {
  if (former === undefined) return false;
  return (
    !isJsonObject(live) || Object.entries(live).every(([key, inner]) => isWhollyOurs(valueAt(former, [key]), inner))
  );
}

/** Returns the merge patch that removes the former fields which are no longer wanted. A list is written anew. */
function removeDropped(former: Json, wanted: unknown, live: unknown): Json {
  const entries = Object.entries(former).flatMap(([key, was]): [string, unknown][] => {
    const [next, now] = [valueAt(wanted, [key]), valueAt(live, [key])];
    if (now === undefined) return [];
    if (next === undefined && isWhollyOurs(was, now)) return [[key, null]];
    if (isJsonObject(was)) {
      const inner = removeDropped(was, next, now);
      return Object.keys(inner).length > 0 ? [[key, inner]] : [];
    }
    const isReshaped = Array.isArray(was) && !isDeepStrictEqual(was, blank(next)) && !isDeepStrictEqual(now, next);
    return isReshaped ? [[key, next ?? null]] : [];
  });
  return Object.fromEntries(entries);
}

function joinPatches(first: Json, second: Json): Json {
  const joined = mapValues(second, (inner, key) => {
    const other = first[key];
    return isJsonObject(other) && isJsonObject(inner) ? joinPatches(other, inner) : inner;
  });
  return { ...first, ...joined };
}

/** Returns the patch for a shared list, with the entries of other owners in their places. */
function mergeSharedList(manifest: ClusterObject, live: ClusterObject, former?: Outline): Json {
  const shared = findSharedList(manifest);
  if (!shared) return {};
  const [wanted, held] = [shared.read(manifest), shared.read(live)];
  const kept = [...held].filter(([name]) => wanted.has(name) || !former?.entries?.includes(name));
  const changed = [...wanted].filter(([name, entry]) => !contains(held.get(name), entry));
  if (changed.length === 0 && kept.length === held.size) return {};
  return nest(shared.path, [...new Map([...kept, ...changed]).values()]);
}

export interface ManifestPatch {
  readonly patch: Json;
  /** An apply cannot make this change: it would keep a field that the installer set, or erase others' entries. */
  readonly needsEdit: boolean;
}

/** Returns undefined when the object has what the manifest gives, and nothing that it has dropped. */
export function renderManifestPatch(
  manifest: ClusterObject,
  live: ClusterObject,
  former?: Outline,
): ManifestPatch | undefined {
  const shared = findSharedList(manifest);
  const hasList = shared !== undefined && valueAt(manifest, shared.path) !== undefined;
  const wanted = hasList ? merge(pickContent(manifest), nest(shared.path, null)) : pickContent(manifest);
  const removal = removeDropped(former?.fields ?? {}, wanted, live);
  const patch = [setDiffering(live, wanted), removal, mergeSharedList(manifest, live, former)].reduce(joinPatches);
  if (Object.keys(patch).length === 0) return undefined;
  return { patch, needsEdit: hasList || former?.entries !== undefined || Object.keys(removal).length > 0 };
}

/** Lists the dotted paths of a patch's fields, for a message that must hold no value. */
export function listPatchedFields(patch: Json): string[] {
  return Object.entries(patch).flatMap(([key, inner]) =>
    isJsonObject(inner) && Object.keys(inner).length > 0
      ? listPatchedFields(inner).map((path) => `${key}.${path}`)
      : [key],
  );
}

/** Tells whether two versions of an object differ in more than the server's bookkeeping. */
export function isSameContent(a: ClusterObject, b: ClusterObject): boolean {
  return isDeepStrictEqual(pickContent(normalizeManifest(a)), pickContent(normalizeManifest(b)));
}
