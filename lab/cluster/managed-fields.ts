/** Who has set which field, and what server-side apply makes of that. Maps merge by key, and every list is one value. */
import { isDeepStrictEqual } from "node:util";
import { type Json, isJsonObject, merge, valueAt } from "../../model/json";
import { ApiError } from "./objects";

interface Entry {
  readonly manager: string;
  readonly operation: "Apply" | "Update";
  readonly fieldsType: "FieldsV1";
  readonly fieldsV1: Json;
}

type Path = readonly string[];
type Manager = Pick<Entry, "manager" | "operation">;
interface Share extends Manager {
  readonly paths: readonly Path[];
}

const UNMANAGED = /^(apiVersion|kind|status|metadata\.(?!labels|annotations|finalizers|ownerReferences).*)$/;
/** A field that the lab wrote without the API counts as the installer's. */
const INSTALLER: Manager = { manager: "cluster-bootstrap", operation: "Update" };

const includes = (paths: readonly Path[], path: Path): boolean => paths.some((other) => isDeepStrictEqual(other, path));
const isSame = (a: Manager, b: Manager): boolean => a.manager === b.manager && a.operation === b.operation;

function listLeaves(value: Json, above: Path = []): Path[] {
  return Object.entries(value).flatMap(([key, inner]) => {
    const path = [...above, key];
    if (inner === undefined || inner === null || UNMANAGED.test(path.join("."))) return [];
    return isJsonObject(inner) ? listLeaves(inner, path) : [path];
  });
}

function nest(path: Path, value: unknown): Json {
  return path.reduceRight((inner, key) => ({ [key]: inner }), value) as Json;
}

function decode(fields: Json, above: Path = []): Path[] {
  const entries = Object.entries(fields);
  if (entries.length === 0) return [above];
  return entries.flatMap(([key, inner]) => decode(inner as Json, [...above, key.slice(2)]));
}

function readShares(object: Json): Share[] {
  const entries = (valueAt(object, "metadata.managedFields") ?? []) as Entry[];
  const shares = entries.map(({ manager, operation, fieldsV1 }) => ({ manager, operation, paths: decode(fieldsV1) }));
  const rest = listLeaves(object).filter((path) => !shares.some(({ paths }) => includes(paths, path)));
  return [...shares, { ...INSTALLER, paths: rest }];
}

function withShares(object: Json, shares: readonly Share[]): Json {
  const encode = (path: Path): Json =>
    nest(
      path.map((key) => `f:${key}`),
      {},
    );
  const managedFields = shares
    .map((share) => ({ ...share, paths: share.paths.filter((path) => valueAt(object, path) !== undefined) }))
    .filter(({ paths }) => paths.length > 0)
    .map(({ paths, ...who }): Entry => ({ ...who, fieldsType: "FieldsV1", fieldsV1: paths.map(encode).reduce(merge) }));
  return merge(object, { metadata: { managedFields } });
}

function without(shares: readonly Share[], taken: readonly Path[]): Share[] {
  return shares.map((share) => ({ ...share, paths: share.paths.filter((path) => !includes(taken, path)) }));
}

/** Removes a field, and each map above it that this leaves empty. */
function removeField(object: Json, path: Path): Json {
  const rest = merge(object, nest(path, null));
  const above = path.slice(0, -1);
  return above.length > 0 && isDeepStrictEqual(valueAt(rest, above), {}) ? removeField(rest, above) : rest;
}

/** Any write but an apply takes the fields that it changes from whoever had them. */
export function recordUpdate(old: Json, next: Json, manager: string): Json {
  const me: Manager = { manager, operation: "Update" };
  const changed = listLeaves(next).filter((path) => !isDeepStrictEqual(valueAt(old, path), valueAt(next, path)));
  const shares = without(readShares(old), changed);
  const kept = shares.filter((share) => isSame(share, me)).flatMap(({ paths }) => paths);
  return withShares(next, [...shares.filter((share) => !isSame(share, me)), { ...me, paths: [...kept, ...changed] }]);
}

export function applyFields(old: Json, sent: Json, manager: string, force: boolean): Json {
  const me: Manager = { manager, operation: "Apply" };
  const shares = readShares(old);
  const others = shares.filter((share) => !isSame(share, me));
  const paths = listLeaves(sent);
  const changed = paths.filter((path) => !isDeepStrictEqual(valueAt(old, path), valueAt(sent, path)));
  const conflicts = others.flatMap((other) =>
    other.paths
      .filter((path) => includes(changed, path))
      .map((path) => `conflict with "${other.manager}": .${path.join(".")}`),
  );
  if (conflicts.length > 0 && !force) {
    const count = `${conflicts.length} conflict${conflicts.length > 1 ? "s" : ""}`;
    throw new ApiError(409, "Conflict", `Apply failed with ${count}: ${conflicts.join(", ")}`);
  }
  const dropped = (shares.find((share) => isSame(share, me))?.paths ?? []).filter(
    (path) => !includes(paths, path) && !others.some((other) => includes(other.paths, path)),
  );
  return withShares(merge(dropped.reduce(removeField, old), sent), [...without(others, changed), { ...me, paths }]);
}
