/** This module finds where Terraform keeps a stack's state, as `terraform init` recorded it. */
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { valueAt } from "../model/json";

/** These backend settings say where a state is. Credentials are left out, since they change and are secret. */
const LOCATING = [
  "address",
  "bucket",
  "container_name",
  "hostname",
  "key",
  "namespace",
  "organization",
  "path",
  "prefix",
  "schema_name",
  "secret_suffix",
  "storage_account_name",
  "workspace_key_prefix",
  "workspaces",
];

const readIfPresent = (file: string): string | undefined => (existsSync(file) ? readFileSync(file, "utf8") : undefined);

export const findDataDir = (stackDir: string): string => resolve(stackDir, process.env.TF_DATA_DIR || ".terraform");

export const findWorkspace = (stackDir: string): string =>
  process.env.TF_WORKSPACE || readIfPresent(join(findDataDir(stackDir), "environment"))?.trim() || "default";

/** Returns a text that is the same in every run on one state, and differs between two states. */
export function locateState(stackDir: string): string {
  const record: unknown = JSON.parse(readIfPresent(join(findDataDir(stackDir), "terraform.tfstate")) || "{}");
  const setting = (name: string): unknown => valueAt(record, `backend.config.${name}`) ?? null;
  const type = valueAt(record, "backend.type") ?? "local";
  const path = setting("path");
  const place =
    type === "local" ? resolve(stackDir, typeof path === "string" ? path : "terraform.tfstate") : LOCATING.map(setting);
  return JSON.stringify([type, place, findWorkspace(stackDir)]);
}
