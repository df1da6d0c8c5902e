/** What the API server does with a create, an update, an apply and a delete. */
import { isDeepStrictEqual } from "node:util";
import { type Json, isJsonObject, mapValues, merge, valueAt } from "../../model/json";
import type { Recorder } from "../events";
import { applyFields, recordUpdate } from "./managed-fields";
import type { Nodes } from "./nodes";
import { ApiError, type KubeObject, type Objects, type Pod, type Resource, keyOf } from "./objects";
import { findUnknownFields } from "./schemas";
import type { Store } from "./store";

export interface Write {
  readonly store: Store;
  readonly nodes: Nodes;
  readonly record: Recorder;
  readonly resource: Resource;
  readonly namespace?: string;
  readonly name?: string;
  readonly query: URLSearchParams;
}

const BUILT_IN_NAMESPACE = /^(default|kube-.*|openshift(-.*)?)$/;
const FIRST_STATUS: Partial<Record<Resource, Json>> = {
  pods: { phase: "Pending" },
  nodes: { conditions: [], addresses: [], nodeInfo: {} },
  machineconfigpools: { conditions: [] },
};

export const badRequest = (message: string): ApiError => new ApiError(400, "BadRequest", message);
const findManager = ({ query }: Write): string => query.get("fieldManager") ?? "unknown";

export function named(object: Json, name?: string): Json {
  if (valueAt(object, "metadata.name") === name) return object;
  throw badRequest(`the name of the object does not match the name on the URL (${name})`);
}

export function create(write: Write, sent: Json): KubeObject {
  return insert(write, recordUpdate({}, dropUnknownFields(write, sent), findManager(write)));
}

export function update(write: Write, old: KubeObject, sent: Json): KubeObject {
  return replace(write, old, recordUpdate({ ...old }, dropUnknownFields(write, sent), findManager(write)));
}

/** An apply creates a missing object, even a Node, unless it names a uid. */
export function apply(write: Write, old: KubeObject | undefined, sent: Json): KubeObject {
  const { resource, query, name } = write;
  const { apiVersion, kind } = write.store.kinds.get(resource);
  if (!query.has("fieldManager"))
    throw new ApiError(422, "Invalid", "fieldManager: Required value: is required for apply patch");
  if (sent.apiVersion !== apiVersion || sent.kind !== kind) throw badRequest("invalid object type");
  if (valueAt(sent, "metadata.managedFields")) throw badRequest("metadata.managedFields must be nil");
  const [unknown] = findUnknownFields(resource, sent);
  if (unknown)
    throw new ApiError(
      500,
      "",
      `failed to create typed patch object: .${unknown.join(".")}: field not declared in schema`,
    );
  const uid = valueAt(named(sent, name), "metadata.uid");
  if (uid !== undefined && uid !== old?.metadata.uid)
    throw new ApiError(409, "Conflict", `Operation cannot be fulfilled on ${resource} "${name}": uid mismatch`);
  const next = applyFields({ ...old }, sent, findManager(write), query.get("force") === "true");
  return old ? replace(write, old, next) : insert(write, next);
}

export function remove({ store, nodes, record, resource }: Write, object: KubeObject, options: Json): void {
  const key = keyOf(object.metadata);
  const uid = valueAt(options, "preconditions.uid");
  if (uid !== undefined && uid !== object.metadata.uid)
    throw new ApiError(409, "Conflict", `Precondition failed: the UID of ${resource} "${key}" is another`);
  if (resource === "nodes") record("node-deleted", key);
  else record("object-deleted", `${resource} ${key}`);
  if (resource === "pods") nodes.terminate(object as Pod);
  else store.delete(resource, key);
}

function insert({ store, record, resource, namespace, query }: Write, sent: Json): KubeObject {
  const name = valueAt(sent, "metadata.name");
  if (typeof name !== "string") throw new ApiError(422, "Invalid", "metadata.name: Required value");
  if (store.kinds.get(resource).namespaced && !namespace) throw badRequest("the namespace is missing from the URL");
  if (namespace && !BUILT_IN_NAMESPACE.test(namespace) && !store.get("namespaces", namespace))
    throw new ApiError(404, "NotFound", `namespaces "${namespace}" not found`);
  const key = keyOf({ name, namespace });
  if (store.get(resource, key)) throw new ApiError(409, "AlreadyExists", `${resource} "${name}" already exists`);
  const whole = merge(resource === "nodes" ? { spec: {}, ...sent } : sent, {
    metadata: { namespace },
    status: FIRST_STATUS[resource],
  });
  const object = normalize(resource, whole);
  if (query.has("dryRun")) return object;
  record("object-created", `${resource} ${key}`);
  return store.put(resource, object);
}

/** A write leaves the status alone. */
function replace({ store, record, resource, query }: Write, old: KubeObject, sent: Json): KubeObject {
  const { name, namespace } = old.metadata;
  const whole = merge(named(resource === "nodes" ? { spec: {}, ...sent } : sent, name), { metadata: { namespace } });
  const next = normalize(resource, { ...whole, status: valueAt(old, "status") });
  if (old.metadata.generation && !isDeepStrictEqual(valueAt(old, "spec"), valueAt(next, "spec")))
    next.metadata.generation = old.metadata.generation + 1;
  if (query.has("dryRun")) return next;
  const [was, is] = [old, next].map((object) => valueAt(object, "spec.unschedulable") === true);
  if (resource === "nodes" && was !== is) record(is ? "cordon" : "uncordon", name);
  return isDeepStrictEqual(normalize(resource, { ...old }), next) ? old : store.put(resource, next);
}

/** The server keeps no null, and keeps a Secret's `stringData` only as `data`. */
export function normalize(resource: Resource, object: Json): Objects[Resource] {
  const { stringData } = object;
  const whole =
    resource === "secrets" && isJsonObject(stringData)
      ? merge(object, {
          stringData: null,
          data: mapValues(stringData, (text) => Buffer.from(String(text)).toString("base64")),
        })
      : object;
  return JSON.parse(JSON.stringify(whole, (_, value: unknown) => value ?? undefined)) as Objects[Resource];
}

/** Outside an apply, an unknown field is dropped, and refused only if the client asks for strict validation. */
function dropUnknownFields({ resource, query }: Write, sent: Json): Json {
  const unknown = findUnknownFields(resource, sent);
  if (unknown[0] && query.get("fieldValidation") === "Strict")
    throw badRequest(`strict decoding error: unknown field "${unknown[0].join(".")}"`);
  return unknown.reduce((rest, [top, field]) => merge(rest, { [top]: { [field]: null } }), sent);
}
