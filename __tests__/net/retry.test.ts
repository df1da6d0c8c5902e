import type { RequestListener } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { type Identity, createAuthority, issueServer } from "../../lab/pki";
import { drain } from "../../operations/drain";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { OpnsenseClient } from "../../systems/opnsense/live/client/client";
import { ProxmoxClient } from "../../systems/proxmox/live/client";
import { answer, hangUp, serve, setEnvironment, silence } from "./servers";

jest.mock("node:timers/promises", () => ({ setTimeout: jest.fn(async () => undefined) }));
const pauses = () => jest.mocked(sleep).mock.calls.map(([ms]) => ms);

let authority: Identity;
let identity: Identity;

beforeAll(async () => {
  authority = await createAuthority("test");
  identity = await issueServer(["127.0.0.1"], authority);
});
beforeEach(() => {
  jest.mocked(sleep).mockClear();
  setEnvironment({ OPNSENSE_API_KEY: "key", OPNSENSE_API_SECRET: "secret", PROXMOX_VE_API_TOKEN: "okd@pve!t=1" });
});

const opnsense = (endpoint: string) => new OpnsenseClient({ endpoint, insecure: true }, ".");
const proxmox = (endpoint: string) => new ProxmoxClient({ endpoint, insecure: true });
function kubernetes(server: string) {
  const cluster = { server, "certificate-authority-data": btoa(authority.cert) };
  const user = { "client-certificate-data": btoa(identity.cert), "client-key-data": btoa(identity.key) };
  return new KubernetesClient(JSON.stringify({ clusters: [{ cluster }], users: [{ user }] }), "127.0.0.1");
}

type Calls = [string, (url: string) => Promise<unknown>][];
const SAFE: Calls = [
  ["a read from OPNsense", (url) => opnsense(url).read("unbound/service/status")],
  ["an upsert on OPNsense", (url) => opnsense(url).write("unbound/settings/set_host_override/1")],
  ["a read from Proxmox", (url) => proxmox(url).vms()],
  ["a read from Kubernetes", (url) => kubernetes(url).request("GET", "/api/v1/nodes")],
  ["a cordon", (url) => kubernetes(url).request("PATCH", "/api/v1/nodes/a", {})],
];
const UNSAFE: Calls = [
  ["an upload task on Proxmox", (url) => proxmox(url).uploadIso("pve", "local", "a.iso", Buffer.from("iso"))],
  ["a delete task on Proxmox", (url) => proxmox(url).get("/nodes/pve/storage/local/content/a", { method: "DELETE" })],
  ["an eviction", (url) => kubernetes(url).request("POST", "/api/v1/namespaces/a/pods/b/eviction", {})],
];
const SUCCESS = answer(200, { data: [] });

describe.each(SAFE)("%s", (_, call) => {
  test("is repeated after a 500, a lost reply and a 503, with growing pauses", async () => {
    const { url, requests } = await serve([answer(500), hangUp, answer(503), SUCCESS], identity);
    await call(url);
    expect(requests).toHaveLength(4);
    expect(pauses()).toEqual([200, 800, 2400]);
  });

  test("gives up after four tries", async () => {
    const { url, requests } = await serve([answer(500)], identity);
    await expect(call(url)).rejects.toThrow(/500/);
    expect(requests).toHaveLength(4);
  });

  test("is not repeated after a refusal", async () => {
    const { url, requests } = await serve([answer(403), SUCCESS], identity);
    await expect(call(url)).rejects.toThrow(/403|refused|may not/);
    expect(requests).toHaveLength(1);
  });
});

describe.each(UNSAFE)("%s", (_, call) => {
  test.each<[string, RequestListener, RegExp]>([
    ["a 500", answer(500), /500/],
    ["a lost reply", hangUp, /socket hang up|ECONNRESET/],
  ])("is not repeated after %s", async (_, failure, message) => {
    const { url, requests } = await serve([failure, SUCCESS], identity);
    await expect(call(url)).rejects.toThrow(message);
    expect(requests).toHaveLength(1);
  });
});

test.each([...SAFE, ...UNSAFE])("%s has a time limit", async (_, call) => {
  setEnvironment({ OKD_SITE_REQUEST_SECONDS: "0.05" });
  const { url } = await serve([silence], identity);
  await expect(call(url)).rejects.toThrow(/no answer from 127.0.0.1:\d+ within/);
});

test("OPNsense's deliberate 500 is not repeated", async () => {
  const refusal = answer(500, { errorTitle: "Item in use by", errorMessage: "a rule" });
  const { url, requests } = await serve([refusal, SUCCESS], identity);
  await expect(opnsense(url).write("haproxy/settings/del_server/1")).rejects.toThrow("Item in use by a rule");
  expect(requests).toHaveLength(1);
});

test("a certificate that is not trusted is not tried again", async () => {
  const { url, requests } = await serve([SUCCESS], identity);
  await expect(new ProxmoxClient({ endpoint: url }).vms()).rejects.toThrow("is not trusted");
  expect([requests, pauses()]).toEqual([[], []]);
});

test("a drain whose eviction goes unanswered looks again before it evicts again", async () => {
  let items = [{ metadata: { namespace: "shop", name: "database-0" } }];
  const api: RequestListener = (request, response) => {
    if (request.method !== "POST") return answer(200, { metadata: {}, items })(request, response);
    items = [];
    hangUp(request, response);
  };
  const { url, requests } = await serve([api], identity);

  await drain(kubernetes(url), "worker-0", 60_000);

  expect(requests.filter(({ method }) => method === "POST")).toHaveLength(1);
});
