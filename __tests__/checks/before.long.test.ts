import { Rig } from "../support/rig";
import { sample } from "../support/sites";
import { LASTING, SHARED } from "./before-cases";
import { expectFirst } from "./cases";
import { doctor, lines } from "./look";

async function inLab(site: string, faults: string[], work: (rig: Rig) => Promise<unknown>) {
  const rig = await Rig.start(site, { engine: false, faults });
  await work(rig).finally(() => rig.stop());
}

test.each(LASTING)("the fault $rule is the first finding", ({ site = "opnsense-3x2", ...each }) =>
  inLab(site, [each.rule], (rig) => expectFirst(rig, { ...each, spoil: () => undefined })),
);

describe.each(Object.entries(SHARED))("before the deploy of a site %s", (_, { site, cases }) => {
  let rig: Rig;
  beforeAll(async () => void (rig = await Rig.start(site, { engine: false })));
  afterAll(() => rig.stop());

  test.each(cases)("$rule: $says", (each) => expectFirst(rig, each));
  test("the repaired lab has no finding", async () => expect(lines(await doctor(rig))).toEqual([]));
});

test("a check is switched off by name, in the site or on the command, and the others stay on", () =>
  inLab("opnsense-3x2", ["old-cpu", "slow-disk", "gui-on-443"], async (rig) => {
    rig.site.skipChecks = ["old-cpu"];
    const { findings, passed } = await doctor(rig, { skip: ["slow-disk"] });
    expect(findings.map(({ rule }) => rule)).toEqual(["gui-on-443"]);
    expect(passed).not.toContain("old-cpu");
  }));

test("an API that fails is one finding, and the checks behind it are listed as not run", () =>
  inLab("opnsense-3x2", ["gui-on-443"], async (rig) => {
    rig.lab.requestHook = ({ service }) => (service === "proxmox" ? "500" : undefined);
    const { findings, passed, unchecked } = await doctor(rig);
    expect(findings.map(({ rule }) => rule)).toEqual(["proxmox-unreachable", "gui-on-443"]);
    expect(unchecked.map(({ rule }) => rule)).toEqual(expect.arrayContaining(["old-cpu", "address-in-use"]));
    expect(passed).toContain("parent-wildcard");
  }));

test("when every address answers, none is called taken", () =>
  inLab("opnsense-3x2", [], async (rig) => {
    rig.lab.world.network.attach((ip) => (ip.startsWith("192.168.50.") ? () => undefined : undefined));
    const { findings, unchecked } = await doctor(rig);
    expect(findings).toEqual([]);
    expect(unchecked).toEqual([{ rule: "address-in-use", reason: expect.stringContaining("Every address answers") }]);
  }));

test("an object that the site may adopt is no clash", () =>
  inLab("opnsense-3x2", ["clashing-vip"], async (rig) => {
    rig.site = { ...sample(), opnsense: { ...sample().opnsense, adopt: true } };
    expect(lines(await doctor(rig))).toEqual([]);
  }));
