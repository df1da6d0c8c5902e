import { Rig, succeeded } from "../support/rig";
import { sample } from "../support/sites";

let rig: Rig;
afterEach(() => rig.stop());

test("the installer refuses before anything is written or destroyed, and its warnings reach the user", async () => {
  // The product's own rules are off, as if they had aged.
  const site = { ...sample("single-node"), skipChecks: ["install-config"], installConfig: { publish: "Internal" } };
  rig = await Rig.start(site);
  const untouched = rig.snapshot();

  const refused = await rig.tryApply();
  expect([refused.status, refused.text]).toEqual([1, expect.stringContaining('publish: Invalid value: "Internal"')]);
  expect(rig.snapshot()).toEqual(untouched);

  rig.site.installConfig = { colour: "red" };
  const { text } = succeeded(await rig.cli("up", "--yes"));
  expect(text).toMatch(/openshift-install: failed to parse .*? unknown field "colour"/);
  expect(text).not.toContain("Making control-plane schedulable");

  const installed = rig.snapshot();
  Object.assign(rig.site, { installAttempt: 2, allowDestroy: true, installConfig: { publish: "Internal" } });
  const again = await rig.tryApply();
  expect([again.status, again.text]).toEqual([1, expect.stringContaining('publish: Invalid value: "Internal"')]);
  expect(rig.snapshot()).toEqual(installed);
});
