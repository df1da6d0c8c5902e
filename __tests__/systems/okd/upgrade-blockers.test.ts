import { isOlder } from "../../../model/release";
import { findRefusal, renderUpgradePatch } from "../../../systems/okd/cluster-version";
import type { KubeObject } from "../../../systems/okd/kubernetes";
import {
  type UpgradeFacts,
  type UpgradeWish,
  listBlockers,
  listUnwaived,
  mayStillUseRunc,
  requireUnblocked,
} from "../../../systems/okd/upgrade-blockers";
import { describePools } from "../../../systems/okd/upgrade-progress";
import type { Draft } from "../../support/sites";

const tag = (short: string) => (short.includes("okd") ? short : short.replace(/^(\d+\.\d+)\./, "$1.0-okd-scos."));
const FCOS = "4.15.0-0.okd-2024-03-10-010116";
const GATES = { "ack-4.18-old": "Long past.", "ack-4.19-apis": "Some APIs are removed.", "ack-4.190-x": "Far off." };
const entry = (short: string, state = "Completed") => ({ version: tag(short), image: "", state });
const upgradeable = (reason: string, message: string) => [{ type: "Upgradeable", status: "False", reason, message }];

function facts(running: string, more: Partial<UpgradeFacts> = {}, status: Draft = {}, spec: Draft = {}): UpgradeFacts {
  const version = { metadata: { resourceVersion: "1" }, spec, status: { history: [entry(running)], ...status } };
  return { version, running: tag(running), operators: [], gates: {}, acks: {}, pausedPools: [], ...more };
}

function rules(given: UpgradeFacts, to: string, consent: Partial<UpgradeWish> = {}): string[] {
  const wish = { release: tag(to), acknowledge: [], ...consent };
  return listUnwaived(listBlockers(given, wish), wish).map(({ rule }) => rule);
}

test.each([
  ["4.19.9", "4.19.15", [], []],
  ["4.19.15", "4.20.1", [], []],
  ["4.22.10", "5.0.1", [], []],
  ["5.0.1", "5.1.0", [], []],
  ["4.19.15", "4.21.1", ["skipped-minor"], []],
  ["4.21.3", "5.0.1", ["skipped-minor"], []],
  ["4.22.10", "5.1.0", ["skipped-minor"], []],
  ["4.20.10", "4.20.9", ["downgrade"], []],
  ["4.20.ec.3", "4.20.1", ["downgrade"], []],
  ["4.20.1", "4.19.15", ["downgrade"], ["downgrade"]],
  ["5.0.1", "4.22.10", ["downgrade"], ["downgrade"]],
  ["4.21.3", "4.22.5", ["bad-release"], []],
  ["4.19.15", "4.19.19", ["bad-release"], []],
  [FCOS, "4.16.1", ["other-os"], ["other-os"]],
  [FCOS, "4.18.1", ["other-os"], ["other-os"]],
])("from %s to %s is blocked by %j, and with force by %j", (from, to, plain, forced) => {
  expect(rules(facts(from), to)).toEqual(plain);
  expect(rules(facts(from), to, { force: tag(to) })).toEqual(forced);
  expect(rules(facts(from), to, { force: tag(from) })).toEqual(plain);
});

test("tags are ordered by their numbers", () => {
  const tags = ["4.9.0-0.okd-2022-02-12-140851", FCOS, ...["4.19.2", "4.19.10", "4.19.ec.1", "5.0.0"].map(tag)];
  for (const [i, a] of tags.entries()) for (const [j, b] of tags.entries()) expect(isOlder(a, b)).toBe(i < j);
});

test("only the running minor version's gates count, and only for a step to the next", () => {
  const gated = facts("4.19.15", { gates: GATES }, { conditions: upgradeable("AdminAckRequired", "APIs") });
  expect(rules(gated, "4.19.16")).toEqual([]);
  expect(rules(gated, "4.20.1", { acknowledge: ["ack-4.19-apis"] })).toEqual([]);
  expect(rules({ ...gated, acks: { "ack-4.19-apis": "true" } }, "4.20.1")).toEqual([]);
  expect(rules({ ...gated, acks: { "ack-4.19-apis": "yes" } }, "4.20.1")).toEqual(["missing-acknowledgement"]);
  expect(() => requireUnblocked(gated, { release: tag("4.20.1"), acknowledge: ["ack-4.18-old"] })).toThrow(
    /Some APIs are removed\. \[missing-acknowledgement\]\n.*add ack-4.19-apis to upgrade.acknowledge/,
  );
});

test("an acknowledgement hides no other reason for Upgradeable=False", () => {
  const storage = {
    metadata: { name: "storage" },
    status: { conditions: upgradeable("", "old driver") },
  } as KubeObject;
  const several = { conditions: upgradeable("MultipleReasons", "several") };
  const consent = { acknowledge: ["ack-4.19-apis"] };
  const overrides = [{ kind: "Deployment", name: "console", unmanaged: true }];
  for (const given of [
    facts("4.19.15", { gates: GATES, operators: [storage] }, several),
    facts("4.19.15", { gates: GATES }, several, { overrides }),
    facts("4.19.15", {}, { conditions: upgradeable("ResourceDeletesInProgress", "deleting") }),
  ]) {
    expect(rules(given, "4.20.1", consent)).toEqual(["not-upgradeable"]);
    expect(rules(given, "4.19.16", consent)).toEqual([]);
  }
});

test("an upgrade under way is joined, and never turned elsewhere", () => {
  const busy = facts("4.19.15", { gates: GATES }, { history: [entry("4.20.1", "Partial"), entry("4.19.15")] });
  expect(rules(busy, "4.20.1")).toEqual([]);
  for (const to of ["4.20.2", "4.19.15"]) expect(rules(busy, to, { force: tag(to) })).toEqual(["upgrade-under-way"]);
});

test("a paused pool blocks, and a cluster that has been on 4.17 is warned of runc", () => {
  expect(rules(facts("4.19.15", { pausedPools: ["worker"] }), "4.19.16")).toEqual(["paused-pool"]);
  const old = facts("4.19.15", {}, { history: ["4.19.15", "4.18.1", "4.17.1"].map((each) => entry(each)) });
  expect([old, facts("4.19.15")].map((each) => mayStillUseRunc(each, tag("4.20.1")))).toEqual([true, false]);
});

test("the patch overwrites an earlier force, and a refusal of an earlier request does not count", () => {
  expect(renderUpgradePatch({ version: "v", image: "i", force: false })).toEqual({
    spec: { desiredUpdate: { version: "v", image: "i", force: false, architecture: null } },
  });
  const conditions = [{ type: "ReleaseAccepted", status: "False", message: "no" }];
  const refusal = (observedGeneration: number) =>
    findRefusal({ metadata: { resourceVersion: "1", generation: 3 }, status: { observedGeneration, conditions } });
  expect([refusal(2), refusal(3)]).toEqual([undefined, "no"]);
});

test("a pool that still reads Updated for its old config is not done", () => {
  const status = { configuration: { name: "old" }, conditions: [{ type: "Updated", status: "True" }], machineCount: 2 };
  const pool = (spec: Draft): Draft => ({ metadata: { name: "worker" }, spec, status });
  expect(describePools([pool({ configuration: { name: "new" } })])).toEqual(["the pool worker has updated 0/2 nodes"]);
  expect(describePools([pool({ configuration: { name: "old" } }), pool({ paused: true })])).toEqual([]);
});
