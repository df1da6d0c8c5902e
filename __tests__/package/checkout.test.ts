import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../model/package";
import { scratch, snapshotOfSource } from "./project";

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test("a checkout synthesizes its source as it is now, with what the user added to main.ts", async () => {
  const checkout = await snapshotOfSource("checkout");
  symlinkSync(join(packageRoot, "node_modules"), join(checkout.dir, "node_modules"));
  const edit = (file: string, old: string, text: string) =>
    checkout.write(file, checkout.read(file).replace(old, text));
  const synthesize = async () => {
    await checkout.sh(JSON.parse(checkout.read("cdktf.json")).app);
    return JSON.parse(checkout.read("cdktf.out/stacks/okd-site/cdk.tf.json"));
  };
  edit("main.ts", "{ App }", "{ App, DataResource }");
  edit("main.ts", "app.synth();", 'new DataResource(app.node.children[0]!, "mine"); app.synth();');
  expect((await synthesize()).resource.terraform_data).toHaveProperty("mine");

  edit("stacks/okd-site-stack.ts", '"api_url"', '"edited"');

  expect((await synthesize()).output).toHaveProperty("edited");
});
