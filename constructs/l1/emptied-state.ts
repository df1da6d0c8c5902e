import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { valueAt } from "../../model/render/install-config";
import { shellWord } from "../../model/shell";

const sizeOf = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.size;

/** As `terraform init` recorded it. Undefined before the first init, and for a remote backend. */
function localStateFile(stackDir: string): string | undefined {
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
export function emptiedState(stackDir: string): string | undefined {
  const file = localStateFile(stackDir);
  if (!file || sizeOf(file) !== 0 || !sizeOf(`${file}.backup`)) return undefined;
  return [
    `${file} is empty: Terraform was killed while it wrote the state. [state-emptied]`,
    "Make sure that no deploy is running, restore the state from before that run, and repeat the command:",
    `  cp ${shellWord(`${file}.backup`)} ${shellWord(file)}`,
  ].join("\n");
}
