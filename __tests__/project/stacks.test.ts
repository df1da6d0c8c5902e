import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readResources } from "../../project/stacks";

test("a state that Terraform is just rewriting is read once it is whole", async () => {
  const dir = mkdtempSync(join(tmpdir(), "okd-rewrite-"));
  const path = join(dir, "site.tfstate");
  const backend = { type: "local", config: { path } };
  mkdirSync(join(dir, ".terraform"));
  writeFileSync(join(dir, ".terraform", "terraform.tfstate"), JSON.stringify({ backend }));
  writeFileSync(join(dir, "cdk.tf.json"), JSON.stringify({ terraform: { backend: { local: { path } } } }));
  writeFileSync(path, "");

  const reading = readResources(dir);
  const resource = { mode: "managed", type: "okdsite_node", name: "a", instances: [{ attributes: { name: "a" } }] };
  writeFileSync(path, JSON.stringify({ version: 4, resources: [resource] }));

  expect(await reading).toMatchObject([{ type: "okdsite_node" }]);
  rmSync(dir, { recursive: true });
});
