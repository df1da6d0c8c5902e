/** Puts the bundled provider where `terraform init` finds it with no set-up. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { sha256 } from "../../model/hash";
import { programPath } from "../../model/package";
import { PROVIDER_NAME, PROVIDER_SOURCE, PROVIDER_VERSION } from "../../model/provider";
import { shellWord } from "../../model/shell";

export interface Requirement {
  readonly source?: string;
  readonly version?: string;
}

const MIRROR = "terraform.d/plugins";
const LAUNCHER_NAME = `terraform-provider-${PROVIDER_NAME}_v${PROVIDER_VERSION}`;
/** These bytes are hashed into lock files and saved plans, so whatever varies lives in the file that they source. */
const LAUNCHER = "#!/bin/sh\n. ./okd-site-provider.sh\n";
/** Under TF_LOG, stack traces name the source files. */
const SOURCE_MAPS = "${TF_LOG:+--enable-source-maps}";

const readIfThere = (file: string): string => (existsSync(file) ? readFileSync(file, "utf8") : "");

export function installProvider(stackDir: string, others: Readonly<Record<string, Requirement>>): void {
  const platform = `${process.platform}_${process.arch === "x64" ? "amd64" : process.arch}`;
  // With the second copy in place, init never links the shared plugin cache to this one stack.
  for (const root of [MIRROR, ".terraform/providers"]) {
    const folder = join(stackDir, root, PROVIDER_SOURCE, PROVIDER_VERSION, platform);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, LAUNCHER_NAME), LAUNCHER, { mode: 0o755 });
  }
  writeFileSync(
    join(stackDir, "okd-site-provider.sh"),
    `exec ${shellWord(process.execPath)} ${SOURCE_MAPS} ${shellWord(programPath("provider"))}\n`,
  );
  writeFileSync(
    join(stackDir, "providers_override.tf.json"),
    `${JSON.stringify({ terraform: { required_providers: others } }, null, 2)}\n`,
  );
  const lock = join(stackDir, ".terraform.lock.hcl");
  writeFileSync(lock, updateLock(readIfThere(lock), Object.values(others)));
}

/** Adds our block, and drops blocks locked under another constraint, for which cdktf would have passed -upgrade. */
export function updateLock(lock: string, others: readonly Requirement[]): string {
  const hash = createHash("sha256")
    .update(`${sha256(LAUNCHER)}  ${LAUNCHER_NAME}\n`)
    .digest("base64");
  const ours = `provider "${PROVIDER_SOURCE}" {\n  version     = "${PROVIDER_VERSION}"\n  constraints = "${PROVIDER_VERSION}"\n  hashes = [\n    "h1:${hash}",\n  ]\n}\n`;
  const terms = (constraints = ""): string[] =>
    constraints
      .split(",")
      .map((term) => term.replace(/\s|^\s*=/g, ""))
      .filter(Boolean);
  const kept = [...lock.matchAll(/^provider "([^"]+)" \{\n[^]*?^\}\n/gm)].filter(([block, address = ""]) => {
    const wanted = others.find(({ source }) => `/${address}`.endsWith(`/${source?.toLowerCase()}`));
    const locked = terms(/constraints += "(.*)"/.exec(block)?.[1]);
    return address !== PROVIDER_SOURCE && terms(wanted?.version).every((term) => locked.includes(term));
  });
  return [ours, ...kept.map(([block]) => block)].join("\n");
}

/** A `provider_installation` block switches off the folder in which Terraform otherwise looks by itself. */
export function findInstallationConflict(): string | undefined {
  const isTofu = /tofu$/.test(process.env.TERRAFORM_BINARY_NAME ?? "") && existsSync(join(homedir(), ".tofurc"));
  const file = process.env.TF_CLI_CONFIG_FILE || join(homedir(), isTofu ? ".tofurc" : ".terraformrc");
  const settings = readIfThere(file).replace(/^\s*(#|\/\/).*/gm, "");
  if (!/^\s*provider_installation\b/m.test(settings) || settings.includes(`"${MIRROR}"`)) return undefined;
  const pattern = `["${PROVIDER_SOURCE}"]`;
  return [
    `${file} has a provider_installation block, so Terraform will not find the provider that ships with cdktf-okd-site.`,
    "Add this inside that block:",
    `  filesystem_mirror {\n    path    = "${MIRROR}"\n    include = ${pattern}\n  }`,
    `and add  exclude = ${pattern}  to each direct or network_mirror block there.`,
  ].join("\n");
}
