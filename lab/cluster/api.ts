/** The part of the Kubernetes API that the product touches. */
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import { errorMessage } from "../../model/errors";
import { type Json, isJsonObject, merge, valueAt } from "../../model/json";
import type { Recorder } from "../events";
import type { Csrs } from "./csrs";
import type { Exec } from "./exec";
import type { Nodes } from "./nodes";
import { ApiError, type Condition, type Csr, type KubeObject, type Pod, type Resource, keyOf } from "./objects";
import type { Store } from "./store";
import { apply, badRequest, create, named, remove, update } from "./writes";

export interface Backend {
  readonly store: Store;
  readonly csrs: Csrs;
  readonly nodes: Nodes;
  readonly exec: Exec;
  readonly record: Recorder;
}

interface Target {
  readonly resource: Resource;
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
}

const PATH = /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;
const VERSION = { major: "1", minor: "32", gitVersion: "v1.32.7", platform: "linux/amd64" };
const SUCCESS = { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success" };
const GROUP_PATH = /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))$/;

export function kubernetesApi(backend: Backend): RequestListener {
  return (request, response) => {
    serve(backend, request, response).catch((error: unknown) => {
      const failure = error instanceof ApiError ? error : new ApiError(500, "InternalError", errorMessage(error));
      reply(response, failure.code, failure.status);
    });
  };
}

function reply(response: ServerResponse, code: number, body: object): void {
  response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
}

async function serve(backend: Backend, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { pathname, searchParams: query } = new URL(request.url ?? "/", "https://api");
  const body = await text(request);
  const socket = request.socket as TLSSocket;
  if (!socket.authorized && socket.getPeerCertificate().raw) throw new ApiError(401, "Unauthorized", "Unauthorized");
  if (/^\/(readyz|healthz|livez)$/.test(pathname)) return void response.end("ok");
  if (pathname === "/version") return reply(response, 200, VERSION);
  if (!socket.authorized) {
    throw new ApiError(403, "Forbidden", `forbidden: User "system:anonymous" cannot get path "${pathname}"`);
  }

  const [, core, group] = GROUP_PATH.exec(pathname) ?? [];
  const apiVersion = core ?? group;
  if (apiVersion) return reply(response, 200, discover(backend.store, apiVersion));
  const target = targetOf(backend.store, pathname);
  const { store } = backend;
  const { resource, name, subresource } = target;
  if (name === undefined && request.method === "GET") {
    const selects = selectorOf(target, query);
    if (["true", "1"].includes(query.get("watch") ?? "")) return watch(store, resource, selects, query, response);
    return reply(response, 200, page(store, resource, selects, query));
  }
  const object = name === undefined ? undefined : store.get(resource, keyOf({ ...target, name }));
  const sent = (type: string): Json => decode(body, request.headers["content-type"], type, object);
  const isPlain = subresource === undefined;
  const write = { ...backend, ...target, query };
  if (name !== undefined && isPlain && request.method === "PATCH" && request.headers["content-type"]?.includes("apply"))
    return reply(response, object ? 200 : 201, apply(write, object, sent("apply-patch+yaml")));
  if (name !== undefined && !object) {
    throw new ApiError(404, "NotFound", `${resource} "${name}" not found`, { name, kind: resource });
  }
  if (name === undefined && request.method === "POST") return reply(response, 201, create(write, sent("json")));
  if (object && isPlain && request.method === "PATCH")
    return reply(response, 200, update(write, object, merge({ ...object }, sent("merge-patch+json"))));
  if (object && isPlain && request.method === "PUT") return reply(response, 200, update(write, object, sent("json")));
  if (object && isPlain && request.method === "DELETE") {
    remove(write, object, body ? sent("json") : {});
    return reply(response, 200, { ...SUCCESS, details: { name, kind: resource } });
  }
  switch (object && `${request.method} ${resource}${subresource ? `/${subresource}` : ""}`) {
    case `GET ${resource}`:
      return reply(response, 200, object as KubeObject);
    case "PUT certificatesigningrequests/approval": {
      const conditions = (valueAt(named(sent("json"), name), "status.conditions") ?? []) as Condition[];
      return reply(response, 200, backend.csrs.decide(object as Csr, conditions, "client"));
    }
    case "GET pods/exec":
      return backend.exec.serve(object as Pod, query, request, response);
    case "POST pods/eviction": {
      const { kind = "Eviction" } = named(sent("json"), name);
      if (kind !== "Eviction") throw badRequest("the object provided is unrecognized (must be of type Eviction)");
      backend.nodes.evict(object as Pod);
      return reply(response, 201, { ...SUCCESS, code: 201 });
    }
    default:
      throw new ApiError(405, "MethodNotAllowed", "the server does not allow this method on the requested resource");
  }
}

function discover({ kinds }: Store, groupVersion: string): object {
  const resources = kinds
    .list(groupVersion)
    .map(({ plural, kind, namespaced = false }) => ({ name: plural, kind, namespaced }));
  if (resources.length === 0) throw new ApiError(404, "NotFound", "the server could not find the requested resource");
  return { kind: "APIResourceList", groupVersion, resources };
}

function targetOf({ kinds }: Store, path: string): Target {
  const [, core, group, namespace, plural = "", name, subresource] = PATH.exec(path) ?? [];
  const known = kinds.list(core ?? group).find((each) => each.plural === plural);
  const scoped = known?.namespaced ? namespace !== undefined || name === undefined : namespace === undefined;
  if (!known || !scoped) {
    throw new ApiError(404, "NotFound", "the server could not find the requested resource");
  }
  return { resource: known.resource, namespace, name: name && decodeURIComponent(name), subresource };
}

/** The body of a write, which must not be based on an older version of the object. */
function decode(body: string, contentType = "", expected: string, current?: KubeObject): Json {
  if (contentType.replace("strategic-", "").split(";")[0] !== `application/${expected}`) {
    throw new ApiError(415, "UnsupportedMediaType", `the body of the request was in an unknown format: ${contentType}`);
  }
  let value: unknown;
  try {
    value = JSON.parse(body);
  } catch (error) {
    throw badRequest(errorMessage(error));
  }
  if (!isJsonObject(value)) throw badRequest("the body of the request is not an object");
  const version = valueAt(value, "metadata.resourceVersion");
  if (version && version !== current?.metadata.resourceVersion) {
    const advice = "the object has been modified; please apply your changes to the latest version and try again";
    throw new ApiError(409, "Conflict", `Operation cannot be fulfilled on "${current?.metadata.name}": ${advice}`);
  }
  return value;
}

type Selects = (object: KubeObject) => boolean;

function selectorOf({ resource, namespace }: Target, query: URLSearchParams): Selects {
  const own: Partial<Record<Resource, string[]>> = {
    pods: ["spec.nodeName", "status.phase"],
    certificatesigningrequests: ["spec.signerName"],
  };
  const fields = ["metadata.name", "metadata.namespace", ...(own[resource] ?? [])];
  const terms = (parameter: string, pathOf: (key: string) => string[]): Selects[] =>
    (query.get(parameter) ?? "")
      .split(",")
      .filter(Boolean)
      .map((term) => {
        const [key = "", operator, wanted] = term.split(/(!=|==?)/);
        const path = pathOf(key);
        return (object) =>
          operator ? (valueAt(object, path) === wanted) !== (operator === "!=") : valueAt(object, path) !== undefined;
      });
  const all = [
    ...terms("labelSelector", (key) => ["metadata", "labels", key]),
    ...terms("fieldSelector", (key) => {
      if (!fields.includes(key)) throw badRequest(`field label not supported: ${key}`);
      return key.split(".");
    }),
  ];
  return (object) => (!namespace || object.metadata.namespace === namespace) && all.every((selects) => selects(object));
}

function page(store: Store, resource: Resource, selects: Selects, query: URLSearchParams): object {
  const { apiVersion, kind } = store.kinds.get(resource);
  const after = Buffer.from(query.get("continue") ?? "", "base64url").toString();
  const rest = store
    .list(resource)
    .filter((object) => selects(object) && keyOf(object.metadata) > after)
    .sort((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1));
  const items = rest.slice(0, Number(query.get("limit")) || undefined);
  const last = items.length < rest.length ? items.at(-1) : undefined;
  const more = last && { continue: Buffer.from(keyOf(last.metadata)).toString("base64url") };
  // The items of a built-in type's list do not repeat their type.
  const type = apiVersion.includes("openshift") ? {} : { apiVersion: undefined, kind: undefined };
  const metadata = { resourceVersion: String(store.revision), ...more };
  return { kind: `${kind}List`, apiVersion, metadata, items: items.map((item) => ({ ...item, ...type })) };
}

function watch(
  store: Store,
  resource: Resource,
  selects: Selects,
  query: URLSearchParams,
  response: ServerResponse,
): void {
  const emit = (type: string, object: object): unknown => response.write(`${JSON.stringify({ type, object })}\n`);
  const from = Number(query.get("resourceVersion"));
  const past = from ? store.since(from) : store.list(resource).map((object) => ({ resource, type: "ADDED", object }));
  response.writeHead(200, { "content-type": "application/json" }).flushHeaders();
  if (!past) {
    // The status line has gone out by now, so the 410 travels as an event.
    emit("ERROR", new ApiError(410, "Expired", `too old resource version: ${from} (${store.revision})`).status);
    return void response.end();
  }
  const watcher = (change: (typeof past)[number]): void => {
    if (change.resource === resource && selects(change.object) && !response.writableEnded)
      emit(change.type, change.object);
  };
  past.forEach(watcher);
  store.watchers.add(watcher);
  const timer = setTimeout(() => response.end(), 1000 * (Number(query.get("timeoutSeconds")) || 1800)).unref();
  response.once("close", () => {
    clearTimeout(timer);
    store.watchers.delete(watcher);
  });
}
