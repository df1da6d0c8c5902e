/** Every site file and every program in the manual. A block that is added later is found by its language. */
import { join } from "node:path";
import * as cdktf from "cdktf";
import { parse } from "yaml";
import * as library from "../index";
import { type Finding, onlyErrors } from "../model/findings";
import { type Json, merge } from "../model/json";
import { packageRoot } from "../model/package";
import { checkSite } from "../model/site/check";
import { findTypeErrors, runExample } from "./support/examples";
import { type Block, PAGES, listBlocks } from "./support/manual";
import { SAMPLES, sample, sampleFile } from "./support/sites";

const findBlocks = (...languages: string[]): Block[] => PAGES.flatMap((page) => listBlocks(page, ...languages));

/** A fragment either replaces whole keys of a site or adds to them. Its addresses decide which sample it fits. */
function validateExample(text: string): Finding[] {
  const example: Json = parse(text) ?? {};
  const isWhole = "name" in example && "controlPlane" in example;
  const sites = isWhole
    ? [example]
    : SAMPLES.map((name) => sample(name)).flatMap((site) => [{ ...site, ...example }, merge(site, example)]);
  return sites.map((site) => onlyErrors(checkSite(site).findings)).toSorted((a, b) => a.length - b.length)[0];
}

/** A fragment may use the classes of the two libraries, and an `app`, a `stack` and a `site` that it does not make. */
function completeProgram(text: string): string {
  const isGiven = (name: string) => new RegExp(`(const|import) [^=;]*\\b${name}\\b`).test(text);
  const listImports = (module: object) => Object.keys(module).filter((name) => !isGiven(name));
  return [
    `import { ${listImports(library)} } from "cdktf-okd-site";`,
    `import { ${listImports(cdktf).filter((name) => !(name in library))} } from "cdktf";`,
    isGiven("app") ? "" : "const app = new App();",
    isGiven("stack") ? "" : 'const stack = new TerraformStack(app, "stack");',
    text.includes("new OkdSite") ? "" : 'const site = new OkdSite(stack, "site", readSiteFile());',
    text,
  ].join("\n");
}

test.each(findBlocks("yaml", "yml"))("the site file at $place is valid", ({ text }) => {
  expect(validateExample(text)).toEqual([]);
});

const programs = findBlocks("ts", "typescript", "js", "javascript").map(({ place, text }) => ({
  file: join(packageRoot, `${place}.${text.includes("require(") ? "js" : "ts"}`),
  place,
  text: text.includes("require(") ? text : completeProgram(text),
}));

test("the programs compile", () => {
  expect(findTypeErrors(new Map(programs.map(({ file, text }) => [file, text])))).toEqual([]);
});

// A program that declares a value leaves it to the reader, so it cannot run.
test.each(programs.filter(({ text }) => !/^declare /m.test(text)))("the program at $place synthesizes", ({ text }) => {
  const app = cdktf.Testing.app();
  runExample(text, app, { OKD_SITE: sampleFile("opnsense-3x2") });
  const stacks = app.node.children.filter(cdktf.TerraformStack.isStack);
  expect(stacks.map((stack) => cdktf.Testing.synth(stack, true)).join()).toContain('"resource"');
});

test("a faulty example would be noticed", () => {
  expect(validateExample("workers: { memory: 8 }")).toMatchObject([{ rule: "unknown-key" }]);
  expect(validateExample("bootHost: { ip: 172.16.0.5 }")).toMatchObject([{ path: "bootHost.ip" }]);
});
