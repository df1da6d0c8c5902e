import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { SiteError } from "../model/errors";
import { packageRoot } from "../model/package";
import { checkSiteFile, siteFileName } from "../model/site/file";
import { TRUST_BUNDLE_FILE } from "../model/site/from-install-config";
import { FILL_IN } from "../model/site/prepare";
import { starterFile } from "../model/site/starter";
import { Project } from "../project/stacks";
import { carryOver } from "./carry-over";
import { interview } from "./interview";
import { colors, formatFindings, printable } from "./output";
import { ensureProject } from "./project-files";

export async function init(options: { from?: string; out?: string }): Promise<number> {
  const out = siteFileName(options.out);
  const carried = options.from === undefined ? { answers: {}, repaired: [], toDo: [] } : carryOver(options.from);
  const bundleFile = join(dirname(out), TRUST_BUNDLE_FILE);
  const taken = [out, ...(carried.trustBundle ? [bundleFile] : [])].find((file) => existsSync(file));
  if (taken)
    throw new SiteError(`${taken} exists already, and was left as it is.`, "Move it away, or pass another --out.");

  const answers = process.stdin.isTTY && process.stdout.isTTY ? await interview(carried.answers) : carried.answers;
  mkdirSync(dirname(out), { recursive: true });
  writeFileSync(out, starterFile(answers, schemaPathFrom(dirname(out))), { flag: "wx" });
  console.log(`Wrote ${out}.`);
  if (carried.trustBundle) {
    writeFileSync(bundleFile, carried.trustBundle, { flag: "wx" });
    console.log(`Wrote ${bundleFile}.`);
  }
  if (resolve(dirname(out)) === process.cwd()) ensureProject(new Project(out));

  const { findings } = checkSiteFile(out);
  const blanks = findings.filter(({ rule }) => rule === "fill-in").map(({ path }) => path);
  list("Repaired", carried.repaired);
  list("Still to do", [
    ...(blanks.length > 0 ? [`Replace each ${FILL_IN}: ${blanks.join(", ")}.`] : []),
    ...carried.toDo,
    `Check what was only proposed: ${answers.release ? "" : "the release, "}the addresses, and the names on Proxmox and OPNsense.`,
    "Then run `okd-site validate`, `okd-site doctor` and `okd-site up`.",
  ]);
  const others = findings.filter(({ rule }) => rule !== "fill-in");
  if (others.length > 0) console.log(`\n${formatFindings(others)}`);
  return 0;
}

function list(title: string, lines: readonly string[]): void {
  if (lines.length > 0)
    console.log(`\n${colors.bold(title)}\n${lines.map((line) => `  - ${printable(line)}`).join("\n")}`);
}

/** Through node_modules, which holds for every checkout of the user's project, unless this is the library's own. */
function schemaPathFrom(folder: string): string {
  const root = process.cwd() === packageRoot ? "." : join("node_modules", "cdktf-okd-site");
  return relative(folder, join(root, "site.schema.json")).replaceAll(sep, "/");
}
