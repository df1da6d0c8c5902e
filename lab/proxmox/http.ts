import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { errorMessage } from "../../model/errors";
import { ApiError } from "./errors";
import { KIB, type Properties } from "./property-string";
import type { ApiRequest } from "./router";

const BASE = "/api2/json";
const MAX_BODY_BYTES = 512 * KIB;

/** Parameters are text, whatever they were in JSON. */
export function asParameters(values: Readonly<Record<string, string | number | boolean | undefined>>): Properties {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    given.map(([key, value]) => [key, String(typeof value === "boolean" ? Number(value) : value)]),
  );
}

/** A repeated key is a list. */
function parseForm(text: string): Properties {
  const form = new URLSearchParams(text);
  return Object.fromEntries([...form.keys()].map((key) => [key, form.getAll(key).join(",")]));
}

/** Proxmox streams an upload, so it sees only the fields that come before the file. */
async function parseMultipart(body: Buffer, type: string): Promise<Pick<ApiRequest, "parameters" | "upload">> {
  const parameters: Properties = {};
  for (const [key, value] of await new Response(body, { headers: { "content-type": type } }).formData()) {
    if (typeof value === "string") {
      parameters[key] = value;
    } else {
      if (key !== "filename") throw new ApiError(`wrong field name '${key}' for file upload, expected 'filename'`, 501);
      return { parameters, upload: { name: value.name, data: Buffer.from(await value.arrayBuffer()) } };
    }
  }
  return { parameters };
}

export async function readRequest(message: IncomingMessage): Promise<ApiRequest> {
  const method = message.method ?? "";
  const url = new URL(message.url ?? "", "https://proxmox.invalid");
  const body = await buffer(message);
  if (message.headers["transfer-encoding"]) throw new ApiError("chunked transfer encoding not supported", 501);
  if (!url.pathname.startsWith(`${BASE}/`)) throw new ApiError(`no such file '${url.pathname}'`);
  const request = {
    method,
    path: decodeURIComponent(url.pathname.slice(BASE.length)),
    parameters: parseForm(url.search),
  };
  if (body.length === 0) return request;
  if (method !== "POST" && method !== "PUT") throw new ApiError(`Unexpected content for method '${method}'`, 501);
  const type = message.headers["content-type"] ?? "";
  if (type.startsWith("multipart/form-data")) return { ...request, ...(await parseMultipart(body, type)) };
  if (body.length > MAX_BODY_BYTES) throw new ApiError("for data too large", 501);
  const text = body.toString();
  const sent = type.startsWith("application/json") ? asParameters(JSON.parse(text) as Properties) : parseForm(text);
  return { ...request, parameters: { ...request.parameters, ...sent } };
}

function send(response: ServerResponse, status: number, reason: string, reply: object): void {
  const body = JSON.stringify(reply);
  const headers = { "content-type": "application/json;charset=UTF-8", "content-length": Buffer.byteLength(body) };
  const phrase = reason.replace(/\n[^]*/, "").replace(/[^ -~]/g, "?");
  response.writeHead(status, phrase, { ...headers, server: "pve-api-daemon/3.0" }).end(body);
}

export function sendData(response: ServerResponse, data: unknown): void {
  send(response, 200, "OK", { data: data ?? null });
}

export function sendError(response: ServerResponse, error: unknown): void {
  const { status, message, errors } = error instanceof ApiError ? error : new ApiError(errorMessage(error));
  if (status === 401) response.writeHead(status, message, { "content-length": 0 }).end();
  else send(response, status, message, { data: null, message: `${message}\n`, errors });
}
