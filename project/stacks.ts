/** This module reads the cdktf project in a folder: its settings, its stacks and their state. */
import { chmodSync, existsSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import type { Attributes, Declaration, State } from "../model/attributes";
import { SiteError } from "../model/errors";
import { itemsAt, valueAt } from "../model/json";
import { mapStrings } from "../model/review/values";
import { PROVIDER_NAME } from "../model/provider";
import { decode } from "../model/text";
import { pollOften } from "../net/retry";
import { installation } from "../systems/okd/attributes";
import { findDataDir, findWorkspace } from "./backend";
import { runEngine } from "./engine";
import { loadKeyring } from "./keyring";

/** A project that `init` made runs this app, which builds the site file and nothing else. */
export const SITE_FILE_APP = `node -e "require('cdktf-okd-site/app')"`;

const settingsSchema = z.object({
  app: z.string().optional(),
  output: z.string().optional(),
  context: z.record(z.string(), z.unknown()).optional(),
  terraformModules: z.array(z.union([z.string(), z.looseObject({ source: z.string() })])).optional(),
});

export type Installation = State<typeof installation.attributes>;

/** This is one resource as Terraform's state stores it. */
export interface Stored {
  readonly type: string;
  readonly attributes: unknown;
}

export function listStates<A extends Attributes>(resources: readonly Stored[], { type }: Declaration<A>): State<A>[] {
  return resources.filter((resource) => resource.type === type).map(({ attributes }) => attributes as State<A>);
}

export function findInstallation(resources: readonly Stored[], domain: string): Installation | undefined {
  return listStates(resources, installation).find(({ identity }) => identity.domain === domain);
}

/** Returns a stack's resources with their secrets opened. */
export async function readResources(stackDir: string): Promise<Stored[]> {
  return openResources(await readSealedResources(stackDir));
}

/** Opens every sealed secret of the bundled provider's resources, or throws for a wrong or missing passphrase. */
export function openResources(resources: readonly Stored[]): Stored[] {
  const keyring = loadKeyring();
  return resources.map((resource) =>
    resource.type.startsWith(`${PROVIDER_NAME}_`)
      ? { ...resource, attributes: mapStrings(resource.attributes, (text) => keyring.open(text)) }
      : resource,
  );
}

/** Returns the resources as they are stored, and none for a stack that has not been initialised. */
export async function readSealedResources(stackDir: string): Promise<Stored[]> {
  if (!isInitialised(stackDir)) return [];
  const file = localStateFile(stackDir);
  return listResources(
    file ? await readLocalState(file) : JSON.parse((await runEngine(stackDir, "state", "pull")) || "{}"),
  );
}

function listResources(state: unknown): Stored[] {
  return itemsAt(state, "resources").flatMap((resource) =>
    itemsAt(resource, "instances").map((instance) => ({
      type: String(valueAt(resource, "type")),
      attributes: valueAt(instance, "attributes"),
    })),
  );
}

/** Returns undefined for a file that is absent, damaged, or being rewritten just now. */
export function readJson(file: string): unknown {
  try {
    return JSON.parse(decode(readFileSync(file)));
  } catch {
    return undefined;
  }
}

const listFolder = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];

const REWRITE_MS = 500;

/** Terraform empties its state file for a moment whenever it writes it, which must not read as "no state". */
function readLocalState(file: string): Promise<unknown> {
  return pollOften(() => Promise.resolve(readJson(file)), existsSync(file) ? REWRITE_MS : 0);
}

export function findLabStateDir(): string | undefined {
  return process.env.OKD_SITE_LAB_STATE || undefined;
}

export class Project {
  /** `siteFile` is handed to the app as $OKD_SITE. */
  constructor(
    readonly siteFile: string,
    readonly dir = process.cwd(),
  ) {}

  get exists(): boolean {
    return existsSync(join(this.dir, "cdktf.json"));
  }

  /** Tells whether the app is the user's own code, which may build anything. */
  get hasOwnApp(): boolean {
    return this.exists && this.settings().app !== SITE_FILE_APP;
  }

  /** A running lab keeps the states in this folder instead of the project's. It is undefined outside a rehearsal. */
  get labStateDir(): string | undefined {
    return findLabStateDir();
  }

  get outDir(): string {
    return resolve(this.dir, process.env.CDKTF_OUTPUT || this.settings().output || "cdktf.out");
  }

  /** Reads cdktf.json. */
  settings(): z.output<typeof settingsSchema> {
    const { data, error } = settingsSchema.safeParse(this.exists ? readJson(join(this.dir, "cdktf.json")) : {});
    if (data) return data;
    throw new SiteError(
      `cdktf.json cannot be used: ${error.issues[0]?.path.join(".") || "its JSON"} is malformed.`,
      "Correct it. JSON allows no comment, and no comma after the last entry.",
    );
  }

  stackDirs(): string[] {
    return listFolder(join(this.outDir, "stacks"));
  }

  /** Returns all the resources of the state that holds this cluster, or none if no state at hand does. */
  async resources(domain: string): Promise<Stored[]> {
    // cdktf deletes the folder of each stack that its last run did not build, but not that stack's state.
    const stateFiles = listFolder(this.labStateDir ?? this.dir).filter((file) => file.endsWith(".tfstate"));
    const readers = [
      ...this.stackDirs().map((stackDir) => () => readSealedResources(stackDir)),
      ...stateFiles.map((file) => () => listResources(readJson(file))),
    ];
    for (const read of readers) {
      const resources = await read();
      // Only this state is opened, since another site's may have another passphrase.
      if (findInstallation(resources, domain)) return openResources(resources);
    }
    return [];
  }
}

/** Returns the backend in force, as `terraform init` recorded it. */
function recordedBackend(stackDir: string): unknown {
  return valueAt(readJson(join(findDataDir(stackDir), "terraform.tfstate")), "backend");
}

export function isInitialised(stackDir: string): boolean {
  return Boolean(recordedBackend(stackDir));
}

/** Returns undefined for a remote backend, in a named workspace, and before the first `terraform init`. */
function localStateFile(stackDir: string): string | undefined {
  if (findWorkspace(stackDir) !== "default") return undefined;
  const backend = recordedBackend(stackDir);
  const path = valueAt(backend, "config.path");
  return valueAt(backend, "type") === "local" && typeof path === "string" ? resolve(stackDir, path) : undefined;
}

/**
 * Removes other users' access to a local state, to its backup, and to the stack's folder, where cdktf saves its plan.
 * Terraform rewrites these files in place, so they keep their modes.
 */
export function makeStatePrivate(stackDir: string): void {
  if (!isInitialised(stackDir)) return;
  const file = localStateFile(stackDir);
  restrict(stackDir, 0o700);
  if (!file) return;
  restrict(file, 0o600);
  // An empty private backup is created now, since Terraform makes its own only later, when it first changes the state.
  restrict(`${file}.backup`, 0o600, Boolean(statSync(file, { throwIfNoEntry: false })?.size));
}

function restrict(path: string, mode: number, isCreated = false): void {
  try {
    if (isCreated) writeFileSync(path, "", { mode, flag: "a" });
    chmodSync(path, mode);
  } catch {
    // The file is absent, another user's, or on a file system without modes. None of that may stop a deploy.
  }
}
