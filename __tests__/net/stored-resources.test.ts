import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readResources } from "../../project/stacks";

test("the state is found where TF_DATA_DIR has moved Terraform's record of the backend", async () => {
  const [outside, stackDir] = [process.env, mkdtempSync(join(tmpdir(), "okd-site-stack-"))];
  const write = (path: string, value: object) => writeFileSync(join(stackDir, path), JSON.stringify(value));
  mkdirSync(join(stackDir, "data"));
  write("data/terraform.tfstate", { backend: { type: "local", config: { path: "site.tfstate" } } });
  write("site.tfstate", { resources: [{ type: "okdsite_node", instances: [{ attributes: { name: "a" } }] }] });
  process.env = { ...outside, TF_DATA_DIR: "data" };
  try {
    expect(await readResources(stackDir)).toEqual([{ type: "okdsite_node", attributes: { name: "a" } }]);
  } finally {
    process.env = outside;
    rmSync(stackDir, { recursive: true });
  }
});
