/** Terraform empties a local state file before each write, so a kill can leave it empty. This module keeps a way back. */
import { readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { valueAt } from "../../model/json";

export interface EmptiedState {
  readonly file: string;
  /** This is the newest whole copy of the state. */
  readonly copy: string;
}

const checkpointFor = (file: string): string => `${file}.checkpoint`;
const readSize = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.size;

/** Finds the state file that `terraform init` recorded. There is none before the first init, or for a remote backend. */
export function findLocalStateFile(stackDir: string): string | undefined {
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

export function findEmptiedState(stackDir: string): EmptiedState | undefined {
  const file = findLocalStateFile(stackDir);
  if (!file || readSize(file) !== 0) return undefined;
  const [copy] = [checkpointFor(file), `${file}.backup`]
    .filter(readSize)
    .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  return copy ? { file, copy } : undefined;
}

/** Copies the state, whole or not at all. The result is "busy" while Terraform is rewriting it. */
export function saveCheckpoint(stackDir: string): "done" | "busy" {
  const file = findLocalStateFile(stackDir);
  if (!file || readSize(file) === undefined) return "done";
  const text = readFileSync(file, "utf8");
  // Terraform indents everything but the last brace.
  if (!/\n\}\n?$/.test(text)) return "busy";
  const partial = `${checkpointFor(file)}.partial`;
  writeFileSync(partial, text, { mode: 0o600 });
  renameSync(partial, checkpointFor(file));
  return "done";
}

/** A checkpoint holds the cluster's secrets, so it stays only while the state beside it is empty. */
export function removeCheckpoint(stackDir: string): void {
  const file = findLocalStateFile(stackDir);
  if (!file || !readSize(file)) return;
  for (const suffix of ["", ".partial"]) rmSync(`${checkpointFor(file)}${suffix}`, { force: true });
}
