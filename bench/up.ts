import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { programPath } from "../model/package";
import { stackName } from "../model/stack-name";
import { withLab } from "./lab";
import { type Result, run, sideBySide, slowdown } from "./measure";
import { REFERENCE } from "./sites";

export function up(dir: string): Promise<Result[]> {
  // A checkout's own cdktf.json also builds the library, which a user's project does not.
  writeFileSync(join(dir, "cdktf.json"), JSON.stringify({ app: `node "${programPath("app")}"` }));
  return withLab(REFERENCE, {}, async ({ env, workspace }) => {
    if (!workspace) throw new Error("The lab has no Terraform.");
    const deploy = (): ReturnType<typeof run> => run([process.execPath, programPath("cli"), "up", REFERENCE], env, dir);
    await deploy();
    const { idle, plan } = await sideBySide(7, {
      idle: deploy,
      plan: () => run([workspace.engine, "plan", "-input=false"], env, join(workspace.outDir, "stacks", stackName())),
    });
    return [slowdown("`up` with nothing to do / a bare `terraform plan`", idle, plan, 2)];
  });
}
