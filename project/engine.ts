import { execFile } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { SiteError } from "../model/errors";
import { valueAt } from "../model/json";
import { engineEnvironment } from "../model/passphrase";
import { shellWord } from "../model/shell";

function isOnPath(program: string): boolean {
  return (process.env.PATH ?? "").split(delimiter).some((folder) => {
    try {
      accessSync(join(folder, program), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** Picks Terraform or OpenTofu: the one that cdktf is told to use, or else the one that is installed. */
export function engineBinary(): string {
  return process.env.TERRAFORM_BINARY_NAME || (!isOnPath("terraform") && isOnPath("tofu") ? "tofu" : "terraform");
}

export function engineMissing(): SiteError {
  return new SiteError(`${engineBinary()} is not installed.`, "Install Terraform or OpenTofu, and put it on PATH.");
}

export function runEngine(stackDir: string, ...args: string[]): Promise<string> {
  return runEngineWith({}, stackDir, ...args);
}

/** `more` is added to this process's environment. */
export async function runEngineWith(more: NodeJS.ProcessEnv, stackDir: string, ...args: string[]): Promise<string> {
  const options = {
    cwd: stackDir,
    env: { ...engineEnvironment(args, process.env), ...more },
    maxBuffer: 1024 ** 3,
    timeout: 600_000,
  };
  try {
    return (await promisify(execFile)(engineBinary(), args, options)).stdout;
  } catch (error) {
    if (valueAt(error, "code") === "ENOENT") throw engineMissing();
    throw new SiteError(
      `${engineBinary()} ${args.join(" ")} failed in ${stackDir}.`,
      String(valueAt(error, "stderr")).trim(),
    );
  }
}

export async function stateAddresses(stackDir: string): Promise<string[]> {
  const listed = await runEngine(stackDir, "state", "list").catch((error: unknown) => {
    if (error instanceof SiteError && /No state file/i.test(error.remedy)) return "";
    throw error;
  });
  return listed.split("\n");
}

/** Lists the addresses that the next plan replaces because their creation failed. */
export async function taintedAddresses(stackDir: string): Promise<string[]> {
  type Stored = { type: string; name: string; instances: { status?: string; index_key?: unknown }[] };
  const { resources = [] } = JSON.parse((await runEngine(stackDir, "state", "pull")) || "{}") as {
    resources?: Stored[];
  };
  return resources.flatMap(({ type, name, instances }) =>
    instances
      .filter(({ status }) => status === "tainted")
      .map(({ index_key: key }) => `${type}.${name}${key === undefined ? "" : `[${JSON.stringify(key)}]`}`),
  );
}

/** Renders a command on one resource of this provider's stack, for the user to paste into a shell. */
export function engineCommand(command: string, address: string, ...more: string[]): string {
  return [engineBinary(), `-chdir=${shellWord(process.cwd())}`, command, shellWord(address), ...more].join(" ");
}
