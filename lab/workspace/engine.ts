import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve, sep } from "node:path";
import { promisify } from "node:util";
import { lock } from "proper-lockfile";
import { errorMessage, SiteError } from "../../model/errors";
import { packageRoot } from "../../model/package";
import { extract } from "./zip";

export type EngineKind = "terraform" | "tofu";

export interface EngineOptions {
  /** @default process.env */
  readonly env?: NodeJS.ProcessEnv;
  /** Where an obtained engine is kept. @default - `.tools` in a checkout, else the user's cache folder */
  readonly toolsDir?: string;
  /** The folder that holds the release's archives and checksums. @default - the official one */
  readonly releaseUrl?: string;
}

const PINNED = {
  terraform: { version: "1.11.4", condaPackage: "terraform", releases: "https://releases.hashicorp.com/terraform/" },
  tofu: {
    version: "1.11.5",
    condaPackage: "opentofu",
    releases: "https://github.com/opentofu/opentofu/releases/download/v",
  },
};
const DOWNLOAD_TIMEOUT_MS = 600_000;

/** This machine in Go's words, such as `linux_amd64`. */
export const PLATFORM = `${process.platform}_${process.arch === "x64" ? "amd64" : process.arch}`;

export const kindOf = (engine: string): EngineKind => (basename(engine).includes("tofu") ? "tofu" : "terraform");

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const folders = name.includes(sep) ? ["."] : (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isProgram);
}

function defaultToolsDir(env: NodeJS.ProcessEnv): string {
  if (!packageRoot.split(sep).includes("node_modules")) return join(packageRoot, ".tools");
  return join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "okd-site", "tools");
}

async function download(url: string): Promise<Buffer> {
  const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

async function fromRelease(kind: EngineKind, releaseUrl: string | undefined): Promise<Buffer> {
  const { version, releases } = PINNED[kind];
  const folder = releaseUrl ?? `${releases}${version}`;
  const name = `${kind}_${version}_${PLATFORM}.zip`;
  const sums = (await download(`${folder}/${kind}_${version}_SHA256SUMS`)).toString();
  const archive = await download(`${folder}/${name}`);
  const line = `${createHash("sha256").update(archive).digest("hex")}  ${name}`;
  if (!sums.split("\n").includes(line)) throw new Error(`${name} does not match its published checksum`);
  return extract(archive, kind);
}

async function fromConda(
  kind: EngineKind,
  micromamba: string,
  prefix: string,
  env: NodeJS.ProcessEnv,
): Promise<Buffer> {
  const { condaPackage, version } = PINNED[kind];
  await promisify(execFile)(
    micromamba,
    ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", `${condaPackage}=${version}`],
    { env },
  );
  return readFile(join(prefix, "bin", kind));
}

/** Tries micromamba, then the release. The program appears under its name only when it is whole. */
async function install(kind: EngineKind, target: string, env: NodeJS.ProcessEnv, releaseUrl?: string): Promise<void> {
  const scratch = await mkdtemp(join(dirname(target), "partial-"));
  const micromamba = findProgram("micromamba", env);
  const sources = [() => fromRelease(kind, releaseUrl)];
  if (micromamba) sources.unshift(() => fromConda(kind, micromamba, join(scratch, "prefix"), env));
  const failures: string[] = [];
  try {
    for (const source of sources) {
      const program = await source().catch((error: unknown) => void failures.push(errorMessage(error).trim()));
      if (!program) continue;
      await writeFile(join(scratch, kind), program, { mode: 0o755 });
      return await rename(join(scratch, kind), target);
    }
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
  throw new SiteError(
    `${kind} is not on PATH, and version ${PINNED[kind].version} could not be obtained: ${failures.join("; ")}.`,
    "Install Terraform or OpenTofu, or name one in TERRAFORM_BINARY_NAME.",
  );
}

async function obtain(kind: EngineKind, env: NodeJS.ProcessEnv, options: EngineOptions): Promise<string> {
  const folder = join(options.toolsDir ?? defaultToolsDir(env), `${kind}-${PINNED[kind].version}`);
  const target = join(folder, kind);
  if (existsSync(target)) return target;
  await mkdir(folder, { recursive: true });
  // The lock only saves a second download, so losing it does no harm.
  const release = await lock(folder, {
    retries: { retries: 6000, factor: 1, minTimeout: 200 },
    onCompromised: () => undefined,
  });
  try {
    if (!existsSync(target)) await install(kind, target, env, options.releaseUrl);
    return target;
  } finally {
    await release().catch(() => undefined);
  }
}

/** The path of Terraform or OpenTofu: the one in TERRAFORM_BINARY_NAME, else one on PATH, else a pinned one. */
export async function findEngine(kind?: EngineKind, options: EngineOptions = {}): Promise<string> {
  const { env = process.env } = options;
  const named = env.TERRAFORM_BINARY_NAME;
  if (named && kindOf(named) === (kind ?? kindOf(named))) {
    const path = findProgram(named, env);
    if (!path)
      throw new SiteError(`TERRAFORM_BINARY_NAME is ${named}, which is not a program.`, "Correct it or unset it.");
    return path;
  }
  const onPath = (kind ? [kind] : ["terraform", "tofu"]).map((name) => findProgram(name, env)).find(Boolean);
  return onPath ?? obtain(kind ?? "terraform", env, options);
}
