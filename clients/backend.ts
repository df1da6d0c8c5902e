/** Where Terraform keeps the state of the folder that it runs in, as `terraform init` recorded it. */
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { valueAt } from "../model/render/install-config";

/** The backends' settings that say where a state is. Credentials are left out, since they change and are secret. */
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

/** A text that is the same in every run on one state, and differs between two states. */
export function locateState(stackDir: string): string {
  const dataDir = resolve(stackDir, process.env.TF_DATA_DIR || ".terraform");
  const record: unknown = JSON.parse(readIfPresent(join(dataDir, "terraform.tfstate")) || "{}");
  const workspace = process.env.TF_WORKSPACE || readIfPresent(join(dataDir, "environment"))?.trim() || "default";
  const setting = (name: string): unknown => valueAt(record, `backend.config.${name}`) ?? null;
  const type = valueAt(record, "backend.type") ?? "local";
  const path = setting("path");
  const place =
    type === "local" ? resolve(stackDir, typeof path === "string" ? path : "terraform.tfstate") : LOCATING.map(setting);
  return JSON.stringify([type, place, workspace]);
}
