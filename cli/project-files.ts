import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Project, SITE_FILE_APP } from "../project/stacks";

/** Gives a folder that holds only a site file the cdktf.json that deploys it. */
export function ensureProject(project: Project): Project {
  if (project.exists) return project;
  const config = {
    language: "typescript",
    app: SITE_FILE_APP,
    projectId: randomUUID(),
    sendCrashReports: "false",
  };
  writeFileSync(join(project.dir, "cdktf.json"), `${JSON.stringify(config, null, 2)}\n`);
  console.log("Wrote cdktf.json.");
  ignoreSecrets(join(project.dir, ".gitignore"));
  return project;
}

const IGNORED = ["node_modules/", "cdktf.out/", "*.tfstate", "*.tfstate.*", "kubeconfig"];

/** The state and a saved plan hold the cluster's admin credentials. */
function ignoreSecrets(file: string): void {
  const old = existsSync(file) ? readFileSync(file, "utf8") : "";
  const lines = old.split("\n").map((line) => line.trim());
  const missing = IGNORED.filter((entry) => !lines.includes(entry) && !lines.includes(entry.replace(/\/$/, "")));
  if (missing.length === 0) return;
  appendFileSync(file, `${lines.at(-1) === "" ? "" : "\n"}${missing.join("\n")}\n`);
  if (old !== "") console.log(`Added to .gitignore: ${missing.join(" ")}`);
}
