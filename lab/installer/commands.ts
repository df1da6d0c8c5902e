/** The commands of openshift-install that a user-provisioned install needs. */
import { appendFileSync, existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { parseAllDocuments } from "yaml";
import { errorMessage } from "../../model/errors";
import { sha256 } from "../../model/hash";
import { validityOf } from "../pki";
import { type Files, type Secrets, createSecrets, hasNoWorkers, ignitionConfigsOf, manifestsOf } from "./assets";
import { type InstallConfig, InvalidInstallConfig, readInstallConfig } from "./install-config";
import { releaseImageOf, streamOf } from "./release";

export interface Invocation {
  readonly release: string;
  readonly program: string;
  readonly args: string[];
  readonly cwd: string;
  /** OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE */
  readonly imageOverride?: string;
}

export interface Outcome {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

interface State {
  readonly config: InstallConfig;
  readonly secrets: Secrets;
  readonly manifests: Files;
}

type Log = (level: string, message: string) => void;

const STATE_FILE = ".openshift_install_state.json";
const CONFIG_FILE = "install-config.yaml";
const MANIFEST_FOLDERS = ["manifests", "openshift"];
const OPTIONS = { dir: { type: "string", default: "." }, "log-level": { type: "string" } } as const;

export async function runInstaller(call: Invocation, now: Date): Promise<Outcome> {
  let stderr = "";
  const log: Log = (level, message) => (stderr += `level=${level} msg=${message}\n`);
  try {
    const stdout = await dispatch(call, now, log);
    return { code: 0, stdout, stderr };
  } catch (error) {
    const badConfig = error instanceof InvalidInstallConfig;
    const context =
      'failed to fetch Master Machines: failed to load asset "Install Config": failed to create install config';
    log(badConfig ? "error" : "fatal", badConfig ? `${context}: ${error.message}` : errorMessage(error));
    return { code: badConfig ? 3 : 1, stdout: "", stderr };
  }
}

async function dispatch(call: Invocation, now: Date, log: Log): Promise<string> {
  const { release, program, args, cwd, imageOverride } = call;
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  const command = positionals.join(" ");
  const image = imageOverride || releaseImageOf(release);
  if (command === "version") {
    const commit = sha256(`commit ${release}`).slice(0, 40);
    return `${program} ${release}\nbuilt from commit ${commit}\nrelease image ${image}\nrelease architecture amd64\n`;
  }
  if (command === "coreos print-stream-json") return `${JSON.stringify(streamOf(release), null, 2)}\n`;
  if (command !== "create manifests" && command !== "create ignition-configs") {
    throw new Error(`Error executing openshift-install: unknown command "${command}" for "openshift-install"`);
  }

  const dir = resolve(cwd, values.dir);
  mkdirSync(dir, { recursive: true });
  appendFileSync(join(dir, ".openshift_install.log"), `time="${now.toISOString()}" level=debug msg="${release}"\n`);
  const state = await loadState(dir, release, now, log);
  writeFiles(dir, { [STATE_FILE]: JSON.stringify(state) });
  rmSync(join(dir, CONFIG_FILE), { force: true });
  if (command === "create manifests") {
    writeFiles(dir, state.manifests);
    log("info", `Manifests created in: ${join(values.dir, "manifests")} and ${join(values.dir, "openshift")}`);
    return "";
  }
  for (const folder of MANIFEST_FOLDERS) rmSync(join(dir, folder), { recursive: true, force: true });
  warnOfExpired(state.secrets, now, log);
  writeFiles(dir, ignitionConfigsOf(state.config, state.secrets, state.manifests, { version: release, image }));
  log("info", `Ignition-Configs created in: ${values.dir} and ${join(values.dir, "auth")}`);
  return "";
}

/** Files on disk win over the hidden state, which supplies whatever is missing: old certificates too. */
async function loadState(dir: string, release: string, now: Date, log: Log): Promise<State> {
  const read = (name: string): string => readFileSync(join(dir, name), "utf8");
  const old = existsSync(join(dir, STATE_FILE)) ? (JSON.parse(read(STATE_FILE)) as State) : undefined;
  if (existsSync(join(dir, CONFIG_FILE))) {
    const config = readInstallConfig(read(CONFIG_FILE), release, (message) => log("warning", message));
    const secrets = old?.secrets ?? (await createSecrets(config, now));
    log("info", "Consuming Install Config from target directory");
    if (hasNoWorkers(config)) {
      log(
        "warning",
        "Making control-plane schedulable by setting MastersSchedulable to true for Scheduler cluster settings",
      );
    }
    return { config, secrets, manifests: manifestsOf(config, secrets) };
  }
  if (!old) throw new Error('failed to fetch dependency of "Install Config": failed UserInput: EOF');

  const names = MANIFEST_FOLDERS.filter((folder) => existsSync(join(dir, folder))).flatMap((folder) =>
    readdirSync(join(dir, folder))
      .filter((name) => /\.(ya?ml|json)$/.test(name))
      .map((name) => `${folder}/${name}`),
  );
  if (names.length === 0) return old;
  const broken = names.find((name) => parseAllDocuments(read(name)).some(({ errors }) => errors.length > 0));
  if (broken) throw new Error(`failed to fetch Bootstrap Ignition Config: unable to parse manifest ${broken}`);
  log("info", "Consuming Common Manifests from target directory");
  log("info", "Consuming Openshift Manifests from target directory");
  return { ...old, manifests: Object.fromEntries(names.map((name) => [name, read(name)])) };
}

function warnOfExpired({ certificates }: Secrets, now: Date, log: Log): void {
  for (const [name, { cert }] of Object.entries(certificates)) {
    const { notAfter } = validityOf(cert);
    if (notAfter >= now) continue;
    log("warning", `Bootstrap Ignition-Config Certificate ${name}.crt expired at ${notAfter.toISOString()}.`);
  }
}

function writeFiles(dir: string, files: Files): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true, mode: 0o750 });
    writeFileSync(join(dir, name), text, { mode: 0o640 });
  }
}
