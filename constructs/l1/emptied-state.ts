import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { valueAt } from "../../model/json";
import { shellWord } from "../../model/shell";

const readSize = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.size;

/** Finds the state file that `terraform init` recorded. There is none before the first init, or for a remote backend. */
function findLocalStateFile(stackDir: string): string | undefined {
  try {
    const record: unknown = JSON.parse(readFileSync(join(stackDir, ".terraform", "terraform.tfstate"), "utf8"));
    const path = valueAt(record, "backend.config.path");
    return valueAt(record, "backend.type") === "local" && typeof path === "string"
      ? resolve(stackDir, path)
      : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Terraform empties a local state file before each write, and takes one that a kill has left empty for a new site.
 * A destroy would then report success without asking any provider, so only synthesis can object.
 */
export function findEmptiedState(stackDir: string): string | undefined {
  const file = findLocalStateFile(stackDir);
  if (!file || readSize(file) !== 0 || !readSize(`${file}.backup`)) return undefined;
  return [
    `${file} is empty: Terraform was killed while it wrote the state. [state-emptied]`,
    "Make sure that no deploy is running, restore the state from before that run, and repeat the command:",
    `  cp ${shellWord(`${file}.backup`)} ${shellWord(file)}`,
  ].join("\n");
}
