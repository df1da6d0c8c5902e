import { mkdir, mkdtemp, readFile, readdir, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseDocument } from "yaml";
import { SiteError, errorMessage } from "../../../../model/errors";
import { type Json, valueAt } from "../../../../model/json";
import { redact, listSecrets } from "../../../../model/redact";
import type { Role } from "../../../../model/topology";
import { toYaml } from "../../../../model/yaml";
import { type BootImages, findBootImages } from "../../boot-images";
import type { Installer } from "./binary";
import { listWarnings } from "./log";

export interface Inputs {
  /** The config is complete, with its secrets. */
  readonly installConfig: Json;
  readonly mastersSchedulable: boolean;
  readonly manifests: Readonly<Record<string, string>>;
}

export interface Assets {
  readonly ignition: Record<Role, string>;
  readonly kubeconfig: string;
  readonly kubeadminPassword: string;
  /** These are the installer's warnings, without secrets. */
  readonly warnings: readonly string[];
}

/** The installer ran, and did not accept its inputs. */
export class InstallerRefusal extends SiteError {}

const PREFIX = "okd-site-install-";
/** This age is well beyond the time limits of the installer's two runs. */
const ABANDONED_AFTER_MS = 3_600_000;

/** Works in a new private folder: in a used one the installer would hand out its old certificates again. */
async function inNewFolder<T>({ installConfig }: Inputs, work: (dir: string) => Promise<T>): Promise<T> {
  await removeAbandoned();
  const dir = await mkdtemp(join(tmpdir(), `${PREFIX}${process.pid}-`));
  try {
    await writeFile(join(dir, "install-config.yaml"), toYaml(installConfig));
    return await work(dir);
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** Throws if the installer refuses install-config.yaml. Nothing that it makes is kept. */
export async function tryInputs(installer: Installer, inputs: Inputs, signal?: AbortSignal): Promise<void> {
  await inNewFolder(inputs, (dir) => createAsset(installer, "manifests", dir, inputs, signal));
}

export function generate(installer: Installer, inputs: Inputs, signal?: AbortSignal): Promise<Assets> {
  return inNewFolder(inputs, async (dir) => {
    const read = (name: string): Promise<string> => readFile(join(dir, name), "utf8");
    const create = (what: string): Promise<string> => createAsset(installer, what, dir, inputs, signal);
    const manifestsLog = await create("manifests");
    const schedulerFile = "manifests/cluster-scheduler-02-config.yml";
    const scheduler = parseDocument(await read(schedulerFile));
    scheduler.setIn(["spec", "mastersSchedulable"], inputs.mastersSchedulable);
    await writeFile(join(dir, schedulerFile), String(scheduler));
    await addManifests(dir, inputs.manifests);
    const ignitionLog = await create("ignition-configs");
    return {
      ignition: {
        bootstrap: await read("bootstrap.ign"),
        master: await read("master.ign"),
        worker: await read("worker.ign"),
      },
      kubeconfig: await read("auth/kubeconfig"),
      kubeadminPassword: (await read("auth/kubeadmin-password")).trim(),
      warnings: listWarnings(`${manifestsLog}\n${ignitionLog}`),
    };
  });
}

/** Returns the installer's log, without secrets. */
async function createAsset(
  installer: Installer,
  what: string,
  dir: string,
  { installConfig }: Inputs,
  signal?: AbortSignal,
): Promise<string> {
  const secrets = listSecrets(installConfig);
  try {
    return redact((await installer.run(["create", what, "--dir", dir], signal)).stderr, secrets);
  } catch (error) {
    const stderr = valueAt(error, "stderr");
    const log = redact(typeof stderr === "string" && stderr ? stderr : errorMessage(error), secrets);
    throw new InstallerRefusal(
      `openshift-install could not create ${what}.`,
      `Correct what it reports, and deploy again:\n${log.trim().split("\n").slice(-6).join("\n")}`,
    );
  }
}

/** A file named like one of the installer's own takes its place; the bootstrap node merges both folders into one. */
async function addManifests(dir: string, manifests: Inputs["manifests"]): Promise<void> {
  const own = await readdir(join(dir, "manifests"));
  await mkdir(join(dir, "openshift"), { recursive: true });
  for (const [name, text] of Object.entries(manifests)) {
    await writeFile(
      join(dir, own.includes(name) || name.startsWith("cluster-") ? "manifests" : "openshift", name),
      text,
    );
  }
}

/** Removes the folders of runs that were killed, since they hold private keys. */
export async function removeAbandoned(): Promise<void> {
  for (const name of (await readdir(tmpdir())).filter((each) => each.startsWith(PREFIX))) {
    const dir = join(tmpdir(), name);
    // An old folder goes even if its process id is alive, since a restart reuses ids. Its age is measured by the
    // system's clock, which files follow whatever Date says.
    const isOld = await stat(dir).then(
      ({ mtimeMs }) => performance.timeOrigin + performance.now() - mtimeMs > ABANDONED_AFTER_MS,
      () => false,
    );
    if (isOld || hasEnded(parseInt(name.slice(PREFIX.length))))
      await rm(dir, { recursive: true, force: true }).catch(() => undefined);
  }
}

function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return valueAt(error, "code") === "ESRCH";
  }
}

/** Lists the boot images that belong to this installer. Any others fail to bootstrap its release. */
export async function bootImages(installer: Installer): Promise<BootImages> {
  const images = findBootImages(JSON.parse((await installer.run(["coreos", "print-stream-json"])).stdout));
  if (images) return images;
  throw new SiteError("This release's installer lists no images for network boot on x86-64.", "Pick another release.");
}
