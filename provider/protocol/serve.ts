import { setMaxListeners } from "node:events";
import { basename } from "node:path";
import { promisify } from "node:util";
import { type handleUnaryCall, Server, ServerCredentials } from "@grpc/grpc-js";
import type { Attributes } from "../../model/attributes";
import { errorMessage } from "../../model/errors";
import { trace } from "../../net/trace";
import { createIdentity } from "./certificate";
import { Lifetime } from "./lifetime";
import { message, type MessageName, type Request } from "./messages";
import { toDiagnostic, Service } from "./service";
import type { Provider } from "./types";

const MAGIC_COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const PROTOCOL = "6";

type Method = [request: MessageName, response: MessageName, answer: (request: Request) => object | Promise<object>];

function listMethods<A extends Attributes, C>(service: Service<A, C>, lifetime: Lifetime): Record<string, Method> {
  const stop = (): object => {
    lifetime.stop();
    return {};
  };
  return {
    GetProviderSchema: ["Empty", "SchemaResponse", () => service.schema()],
    ValidateProviderConfig: ["ValidateProviderRequest", "ValidateProviderResponse", (r) => service.validateProvider(r)],
    ValidateResourceConfig: ["ValidateRequest", "Diagnostics", (r) => service.validate(r)],
    ConfigureProvider: ["ConfigureRequest", "Diagnostics", (r) => service.configure(r)],
    UpgradeResourceState: ["UpgradeRequest", "StateResponse", (r) => service.upgrade(r)],
    ReadResource: ["ReadRequest", "StateResponse", (r) => service.read(r)],
    PlanResourceChange: ["PlanRequest", "PlanResponse", (r) => service.plan(r)],
    ApplyResourceChange: ["ApplyRequest", "ApplyResponse", (r) => lifetime.protect(service.apply(r))],
    ImportResourceState: ["ImportRequest", "ImportResponse", (r) => service.import(r)],
    GetFunctions: ["Empty", "FunctionsResponse", () => service.functions()],
    CallFunction: ["CallRequest", "CallResponse", (r) => service.callFunction(r)],
    StopProvider: ["Empty", "Empty", stop],
  };
}

function register(server: Server, path: string, [request, response, answer]: Method): void {
  const handler: handleUnaryCall<Request, object> = (call, respond) => {
    trace([basename(path), call.request.typeName].filter(Boolean).join(" "));
    void Promise.resolve(call.request)
      .then(answer)
      .catch((error: unknown) => ({ diagnostics: [toDiagnostic(error)] }))
      .then((reply) => respond(null, reply));
  };
  const serialize = (reply: object): Buffer => Buffer.from(message(response).encode(reply).finish());
  const deserialize = (bytes: Buffer): Request => message(request).decode(bytes) as unknown as Request;
  server.register(path, handler, serialize, deserialize, "unary");
}

/** Sets up mutual TLS, unless the user has told Terraform to go without. */
async function secure(client: string | undefined): Promise<{ credentials: ServerCredentials; pin: string }> {
  if (!client) return { credentials: ServerCredentials.createInsecure(), pin: "" };
  const { key, certificate } = await createIdentity();
  const pair = { private_key: Buffer.from(key), cert_chain: Buffer.from(certificate.toString("pem")) };
  return {
    credentials: ServerCredentials.createSsl(Buffer.from(client), [pair], true),
    // Terraform's decoder refuses padding.
    pin: certificate.toString("base64").replace(/=+$/, ""),
  };
}

/** Starts the server and returns the handshake line. */
async function listen<A extends Attributes, C>(provider: Provider<A, C>): Promise<string> {
  const { TF_PLUGIN_MAGIC_COOKIE, PLUGIN_PROTOCOL_VERSIONS, PLUGIN_CLIENT_CERT } = process.env;
  if (TF_PLUGIN_MAGIC_COOKIE !== MAGIC_COOKIE) {
    throw new Error("This program is a Terraform provider. Terraform starts it; it does nothing by itself.");
  }
  if (!PLUGIN_PROTOCOL_VERSIONS?.split(",").includes(PROTOCOL)) {
    throw new Error(`This provider needs plugin protocol ${PROTOCOL}. Upgrade Terraform.`);
  }
  const lifetime = new Lifetime();
  // Every resource that waits listens to this one signal.
  setMaxListeners(0, lifetime.signal);
  const server = new Server({
    "grpc.max_receive_message_length": -1,
    "grpc.max_send_message_length": -1,
    "grpc.enable_channelz": 0,
  });
  for (const [name, method] of Object.entries(listMethods(new Service(provider, lifetime.signal), lifetime))) {
    register(server, `/tfplugin6.Provider/${name}`, method);
  }
  register(server, "/plugin.GRPCController/Shutdown", ["Empty", "Empty", () => lifetime.end()]);
  const { credentials, pin } = await secure(PLUGIN_CLIENT_CERT);
  // The server uses TCP, because a long TMPDIR overflows the path of a unix socket.
  const port = await promisify(server.bindAsync.bind(server))("127.0.0.1:0", credentials);
  return `1|${PROTOCOL}|tcp|127.0.0.1:${port}|grpc|${pin}\n`;
}

/** Turns this process into a Terraform provider, until Terraform ends it. */
export function serve<A extends Attributes, C>(provider: Provider<A, C>): void {
  // Standard output belongs to the handshake; anything else printed goes to Terraform's log.
  const announce = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  listen(provider).then(announce, (error: unknown) => {
    console.error(errorMessage(error));
    process.exitCode = 1;
  });
}
