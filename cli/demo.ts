/** `npm run demo`: installs the reference site in the embedded lab, with the real cdktf and the real Terraform. */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describeLab } from "../lab/summary";
import { SiteError } from "../model/errors";
import { packageRoot, programPath } from "../model/package";
import { exitWith } from "./exit";
import { inLab } from "./lab";
import { colors } from "./output";

const file = join(packageRoot, "examples", "sites", "opnsense-3x2.yaml");

exitWith(() =>
  inLab(file, { paceMs: 400 }, async (lab, run) => {
    const status = await run([process.execPath, programPath("cli"), "up", "--yes"]);
    if (status !== 0) return status;
    console.log(`\n${colors.bold("What now exists")}\n${describeLab(lab)}\n\n${colors.bold("cdktf diff")}`);
    const cdktf = join(packageRoot, "node_modules", ".bin", "cdktf");
    const { stdout } = await promisify(execFile)(cdktf, ["diff"], { env: { ...lab.env, OKD_SITE: file } });
    if (!stdout.includes("No changes.")) throw new SiteError("The plan after the install is not empty.", stdout);
    console.log("No changes.");
    return 0;
  }),
);
