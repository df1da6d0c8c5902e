/** The programs of 0.1.0 against today's library. Their addresses were recorded with 0.1.0, and are never regenerated. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TerraformStack, Testing } from "cdktf";
import { packageRoot } from "../../model/package";
import { buildExample, findTypeErrors } from "../support/examples";
import { addressesIn } from "../support/synth";

const folder = join(packageRoot, "__tests__", "fixtures", "examples", "0.1.0");
const RECORDED: Record<string, object> = JSON.parse(readFileSync(join(folder, "addresses.json"), "utf8"));

test("they compile", () => {
  const files = Object.keys(RECORDED).map((name) => join(folder, name));
  expect(findTypeErrors(new Map(files.map((file) => [file, readFileSync(file, "utf8")])))).toEqual([]);
});

test.each(Object.entries(RECORDED))("%s synthesizes the same addresses", (name, recorded) => {
  const app = Testing.app();
  buildExample(join(folder, name), app, { OKD_SITE: join(folder, "site.yaml") });
  const stacks = app.node.children.filter(TerraformStack.isStack);
  expect(Object.fromEntries(stacks.map((stack) => [stack.node.id, addressesIn(stack.toTerraform())]))).toEqual(
    recorded,
  );
});
