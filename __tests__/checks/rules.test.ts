import { readFileSync } from "node:fs";
import { join } from "node:path";
import { FAULTS } from "../../lab";
import { packageRoot } from "../../model/package";
import { LIVE_RULES } from "../../model/rules/live-catalog";
import { checkSite } from "../../model/site/check";
import { rulesPage } from "../../scripts/rules-page";
import { sample } from "../support/sites";
import { LASTING, SHARED } from "./before-cases";
import { BOOTSTRAPPING, INSTALLED, THROUGH_A_DEPLOY, UNATTENDED } from "./deployed-cases";
import { LOG_LINES } from "./log-cases";

const cases = [
  LASTING,
  ...Object.values(SHARED).map((each) => each.cases),
  INSTALLED,
  BOOTSTRAPPING,
  UNATTENDED,
].flat();

test("docs/rules.md is what `npm run docs` writes", () => {
  expect(readFileSync(join(packageRoot, "docs", "rules.md"), "utf8")).toBe(rulesPage());
});

test("skipChecks takes every live rule, and points out a misspelt one", () => {
  const { findings } = checkSite({ ...sample("single-node"), skipChecks: [...Object.keys(LIVE_RULES), "slow-disks"] });
  expect(findings.filter(({ rule }) => rule === "skip-checks").map(({ fix }) => fix)).toEqual([
    "Did you mean slow-disk?",
  ]);
});

test("every live rule has a case in which it is the first finding", () => {
  const covered = new Set([...cases.map(({ rule }) => rule), ...THROUGH_A_DEPLOY, ...Object.keys(LOG_LINES)]);
  expect([...covered].sort()).toEqual(Object.keys(LIVE_RULES).sort());
});

test("every fault of the lab is brought about in some test", () => {
  const used = cases.filter(({ spoil, edit, look }) => !spoil && !edit && !look).map(({ rule }) => rule);
  const rest = Object.keys(FAULTS).filter((name) => !used.includes(name as never));
  // stuck.long.test.ts starts its lab with these.
  expect(rest).toEqual(["expired-ignition", "csr-unissued", "etcd-degraded"]);
});
