/** Asks each part of a site for its version. One that does not answer has the reason in its place. */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Survey } from "../../checks/survey";
import { describeCause } from "../../model/errors";
import { valueAt } from "../../model/json";
import { packageRoot } from "../../model/package";
import { engineEnvironment } from "../../model/passphrase";
import { engineBinary } from "../../project/engine";
import { readJson } from "../../project/stacks";
import { progress } from "../../systems/okd/live/checks/questions";
import { firewall } from "../../systems/opnsense/live/checks/questions";
import { readRelease } from "../../systems/opnsense/live/client/system";
import { login } from "../../systems/proxmox/live/checks/questions";

const ENGINE_LIMIT_MS = 15_000;

async function readEngineVersion(): Promise<string> {
  // Terraform would otherwise ask its maker for a newer version.
  const env = { ...engineEnvironment(["version"], process.env), CHECKPOINT_DISABLE: "1" };
  const { stdout } = await promisify(execFile)(engineBinary(), ["version"], { env, timeout: ENGINE_LIMIT_MS });
  return stdout.split("\n")[0] ?? "";
}

async function describeRelease(survey: Survey): Promise<string> {
  const cluster = await survey.ask(progress).catch(() => undefined);
  const running = valueAt(cluster, "version.status.history.0.version");
  const { release } = survey.topology.site;
  return typeof running === "string" && running !== release ? `${release}, and the cluster has ${running}` : release;
}

export async function readVersions(survey: Survey): Promise<Record<string, string>> {
  const { proxmox, opnsense } = survey.topology.site;
  const versions: Record<string, string | Promise<string>> = {
    "cdktf-okd-site": String(valueAt(readJson(join(packageRoot, "package.json")), "version")),
    "Node.js": `${process.version} on ${process.platform} ${process.arch}`,
    Engine: readEngineVersion(),
    "Proxmox VE": proxmox ? survey.ask(login).then(({ version }) => version) : "not used",
    OPNsense: opnsense ? survey.ask(firewall).then(readRelease) : "not used",
    "OKD release": describeRelease(survey),
  };
  const settle = async ([name, version]: [string, string | Promise<string>]): Promise<[string, string]> => [
    name,
    await Promise.resolve(version).catch((error: unknown) => `unknown: ${describeCause(error)}`),
  ];
  return Object.fromEntries(await Promise.all(Object.entries(versions).map(settle)));
}
