/** An installed site gets a second firewall, and lives on that pair, through the real Terraform. */
import { readFileSync } from "node:fs";
import { doctor, lines } from "../checks/look";
import { byHand, contentOf } from "../support/firewall";
import { Rig, succeeded } from "../support/rig";
import { asPair, sample } from "../support/sites";

let rig: Rig;
beforeAll(async () => {
  rig = await Rig.start({ ...sample("single-node"), allowDestroy: true });
  await rig.install();
});
afterAll(() => rig.stop());

const firewalls = () => [rig.lab.opnsense, rig.lab.opnsense.peer!];
const inject = async (fault: string) => succeeded(await rig.cli("lab", "--inject", fault));
const status = async () => JSON.parse((await rig.cli("status", "--json")).stdout);

test("the site becomes a pair in place, and nothing restarts on the primary", async () => {
  rig.site = asPair(rig.site);
  const { summary } = await rig.plan();
  expect(summary.filter((line) => !line.startsWith("update "))).toEqual([]);
  const review = await rig.cli("review", `${rig.stackDir}/plan`);
  expect(review.stdout).toMatch(/CARP group none → 50/);

  const restarts = await rig.restartsDuring(async () => succeeded(await rig.terraform("apply", "plan").done));
  expect(Object.keys(restarts)).toEqual(["vip"]);
  expect(lines(await doctor(rig))).toEqual([]);
});

test("the cluster stays reachable through a failover, and while the primary is down", async () => {
  for (const [fault, primary] of [
    ["failover", "backup"],
    ["primary-down", "down"],
  ]) {
    await inject(fault);
    const { firewalls: roles, phase, nodes, findings } = await status();
    expect(findings).toMatchObject([{ rule: primary === "down" ? "opnsense-unreachable" : "not-master" }]);
    expect({ roles, phase }).toEqual({ roles: { primary, peer: "master" }, phase: "installed" });
    expect(nodes).toMatchObject([{ ready: true, pools: expect.arrayContaining([6443, 443]) }]);
  }
  await inject("pair-restored");
});

test("drift on the peer is in the plan, and a peer that is down stops a destroy before anything goes", async () => {
  await byHand(firewalls()[1]).remove("unbound.host", "api-int");
  const { summary, text } = await rig.plan();
  expect(summary).toEqual([expect.stringMatching(/^update okdsite_dns_zone\./)]);
  expect(text).toContain('"on the peer: api-int" = "Unbound host override is missing"');

  await inject("peer-down");
  const before = rig.snapshot();
  const refused = await rig.tryApply("-destroy");
  expect(refused.text).toMatch(/Cannot reach OPNsense's peer .* \[peer-unreachable\]/);
  expect(rig.snapshot()).toEqual(before);
});

test("the next destroy empties both firewalls, and the sync's password was never shown", async () => {
  await inject("pair-restored");
  const state = readFileSync(rig.stateFile, "utf8");
  await rig.apply("-destroy");
  for (const firewall of firewalls())
    expect(JSON.stringify(contentOf(firewall))).not.toMatch(/okd-site|okd[0-9a-f]{8}/);
  expect(rig.log + state).not.toContain(rig.lab.opnsense.ha.sync.password);
});
