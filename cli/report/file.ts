/** Writes a report, and replaces nothing but an earlier one. */
import { lstatSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { SiteError } from "../../model/errors";
import { decode } from "../../model/text";
import { TITLE } from "./markdown";

/** A later command would read a file of such a name as a state, a site file or its settings. */
const RESERVED_NAME = /\.(tfstate|backup|json|ya?ml|tf|tfvars|hcl)$/i;
const MOST_BYTES = 16 * 2 ** 20;

function findObstacle(path: string): string | undefined {
  if (path === "" || path === "-" || path.endsWith("/")) return "is not the name of a file";
  if (RESERVED_NAME.test(path)) return "is named like a site file, a state or a project's settings";
  if (!statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory()) return "is in a folder that does not exist";
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const isReport = stats.isFile() && stats.size <= MOST_BYTES && decode(readFileSync(path)).startsWith(TITLE);
  return isReport ? undefined : "exists, and is not an earlier report";
}

export function requireReportPath(path: string): void {
  const obstacle = findObstacle(path);
  if (obstacle)
    throw new SiteError(`"${path}" ${obstacle}. Nothing was written.`, "Give --report a new file, such as report.md.");
}

/** The file appears whole or not at all. */
export function writeReport(path: string, text: string): void {
  requireReportPath(path);
  const fresh = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(fresh, text, { flag: "wx" });
    renameSync(fresh, path);
  } finally {
    rmSync(fresh, { force: true });
  }
}
