import { Clock } from "../../../lab/clock";
import { type CsrOptions, Csrs } from "../../../lab/cluster/csrs";
import { Store } from "../../../lab/cluster/store";
import type { Csr, KubeNode } from "../../../systems/okd/kubernetes";
import { Requests, type ReturningNode } from "../../../systems/okd/returning";

const NAME = "worker-0.prod.example.com";
const START = Date.parse("2030-03-01T12:00:00Z");
const at = (minutes: number) => new Date(START + minutes * 60_000);

const kubeNode = (status: string, heartbeatMinutes: number): KubeNode => ({
  metadata: { name: NAME, creationTimestamp: "2030-01-01T00:00:00Z" },
  status: { conditions: [{ type: "Ready", status, lastHeartbeatTime: at(heartbeatMinutes).toISOString() }] },
});
const RETURNING: ReturningNode = {
  name: NAME,
  ip: "10.0.0.21",
  power: { state: "on", since: START },
  node: kubeNode("Unknown", -60_000),
};

type Sent = Partial<CsrOptions> & { isApproved?: boolean };

/** Gives "approved" or the objection for each pending request. */
async function decide(sent: Sent[], node: Partial<ReturningNode> = {}): Promise<string[]> {
  const store = new Store(new Clock());
  const csrs = new Csrs(store, new Clock(), () => undefined);
  for (const { isApproved, ...options } of sent) {
    const entry = await csrs.submit({ node: NAME, createdAt: at(2), ...options });
    if (isApproved) csrs.approveAsBootstrap(entry);
  }
  const requests = new Requests(store.list("certificatesigningrequests") as Csr[]);
  return requests.decide([{ ...RETURNING, ...node }], 120).map(({ objection }) => objection ?? "approved");
}

test("a declared node that is not Ready, and whose VM has just started, gets both certificates", async () => {
  expect(await decide([{}, { kind: "serving", altNames: [NAME, "10.0.0.21"] }])).toEqual(["approved", "approved"]);
});

test.each<[string, Sent, Partial<ReturningNode>]>([
  ["is not a declared node", { node: "stranger.prod.example.com" }, {}],
  ["is Ready", {}, { node: kubeNode("True", 1) }],
  ["is Ready", {}, { node: kubeNode("True", -60_000) }],
  ["is off", {}, { power: { state: "off" } }],
  ["is a physical machine", {}, { power: { state: "physical" } }],
  ["has not started since it last reported", {}, { node: kubeNode("Unknown", 1) }],
  ["was made before the VM", { createdAt: at(-1) }, {}],
  ["more than 120 minutes after", { createdAt: at(121) }, {}],
  ["organization", { organizations: ["system:nodes", "system:masters"] }, {}],
  ["was requested by", { username: "mallory" }, {}],
  ["extra name", { altNames: ["api.prod.example.com"] }, {}],
  ["extra name", { kind: "serving", altNames: [NAME, "10.0.0.99"] }, {}],
  ["cannot be parsed", { request: "nonsense" }, {}],
])("a request stays pending: %s", async (objection, sent, node) => {
  expect(await decide([sent], node)).toEqual([expect.stringContaining(objection)]);
});

test("one start gives one identity", async () => {
  const possibleConflicts = expect.stringContaining("only one can be the node's");
  expect(await decide([{}, { createdAt: at(3) }])).toEqual([possibleConflicts, possibleConflicts]);
  expect(await decide([{ isApproved: true }, { createdAt: at(30) }])).toEqual([
    expect.stringContaining("has been approved for this start"),
  ]);
  expect(await decide([{}, { createdAt: at(17) }])).toEqual([expect.stringContaining("asked again"), "approved"]);
});

test("neither an older request nor a malformed one keeps the node's own from being approved", async () => {
  const verdicts = await decide([{ createdAt: at(-1) }, { isApproved: true, createdAt: at(-2) }, { usages: [] }, {}]);
  expect(verdicts.at(-1)).toBe("approved");
});
