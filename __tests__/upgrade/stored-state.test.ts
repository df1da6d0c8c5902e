import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../model/package";
import { siteProvider } from "../../provider";
import { readUnpacked } from "../support/leaks";
import { Rig, succeeded } from "../support/rig";
import type { Draft } from "../support/sites";
import { addEverything } from "./everything";

const folder = join(packageRoot, "__tests__", "fixtures", "states");
const STORED = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".json"));
const load = (name: string): Draft => JSON.parse(readFileSync(join(folder, name), "utf8"));

let rig: Rig | undefined;
afterEach(() => rig?.stop());

async function open({ site, state, hasEverything }: Draft): Promise<Rig> {
  rig = await Rig.start(site);
  if (hasEverything) await addEverything(rig);
  await rig.synth();
  writeFileSync(rig.stateFile, JSON.stringify(state));
  return rig;
}

test("the stored states hold every resource type", () => {
  const types = STORED.flatMap((name) => load(name).state.resources.map(({ type }: Draft) => type));
  expect(types).toEqual(expect.arrayContaining(siteProvider.resources.map(({ declaration }) => declaration.type)));
});

test.each(STORED)("%s opens whole, and the plan replaces nothing", async (name) => {
  const stored = load(name);
  const rig = await open(stored);

  // The site that it was made on is gone, so there is nothing to refresh from.
  succeeded(await rig.tryPlan("-refresh=false"));

  const plan = JSON.parse(succeeded(await rig.terraform("show", "-json", "plan").done).stdout);
  const harmed = plan.resource_changes.filter(({ change }: Draft) => !/^(no-op|update)$/.test(change.actions.join()));
  expect(harmed.map(({ address }: Draft) => address)).toEqual([]);
  for (const { type, name, instances } of stored.state.resources) {
    const { change } = plan.resource_changes.find((each: Draft) => each.type === type && each.name === name) ?? {};
    for (const { attributes } of instances) expect(change.before).toMatchObject(attributes);
  }
});

test.each(["external-services", "opnsense-3x2"])("a passphrase seals 0.1.0's %s as it is read", async (name) => {
  const { site, state } = load(`0.1.0/${name}.json`);
  // Terraform copies the earlier outputs into this one plan without asking any provider.
  const rig = await open({ site, state: { ...state, outputs: {} } });
  rig.env.OKD_SITE_PASSPHRASE = "a passphrase";

  const { changes, text } = await rig.plan("-refresh=false");

  expect(text).toContain("older copies stay readable");
  expect(changes.filter(({ change }) => change.actions.join() !== "update")).toEqual([]);
  // Each secret of a stored state has been replaced by this word.
  const count = (file: string) => readUnpacked(file).split("scrubbed").length - 1;
  expect(count(rig.stateFile)).toBeGreaterThan(10);
  expect(count(join(rig.stackDir, "plan"))).toBe(0);
});
