/** The files that `okd-site init --from` reads. */
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { InvalidSite, onlyErrors } from "../model/findings";
import { readDocument } from "../model/site/file";
import {
  type Carried,
  fromAgentConfig,
  fromInstallConfig,
  isAgentConfig,
  isInstallConfig,
} from "../model/site/from-install-config";

const [INSTALL, AGENT] = ["install-config", "agent-config"];

/** The agent-based installer takes two files from one folder, so either of them brings the other along. */
export function carryOver(file: string): Carried {
  const value = read(file);
  if (!isAgentConfig(value)) {
    const carried = fromInstallConfig(value);
    const agentConfig = readSibling([basename(file).replace(INSTALL, AGENT)], file, isAgentConfig);
    return agentConfig ? fromAgentConfig(agentConfig, carried) : carried;
  }
  const installConfig = readSibling([basename(file).replace(AGENT, INSTALL), `${INSTALL}.yaml`], file, isInstallConfig);
  if (installConfig) return fromAgentConfig(value, fromInstallConfig(installConfig));
  const carried = fromAgentConfig(value);
  const note = `${file} is an agent-config.yaml, and has no ${INSTALL}.yaml beside it. That file holds the domain, the networks and the SSH key. To carry those over too, put it there and start again.`;
  return { ...carried, toDo: [note, ...carried.toDo] };
}

function read(file: string): unknown {
  const { value, findings } = readDocument(
    file,
    "Check the path. The installer deletes its copy, so look for a backup.",
  );
  if (onlyErrors(findings).length > 0) throw new InvalidSite(file, findings);
  return value;
}

function readSibling<T>(names: string[], file: string, isWanted: (value: unknown) => value is T): T | undefined {
  const sibling = names
    .filter((name) => name !== basename(file))
    .map((name) => join(dirname(file), name))
    .find((path) => existsSync(path));
  const value = sibling && read(sibling);
  if (!isWanted(value)) return undefined;
  console.log(`Read ${sibling} too.`);
  return value;
}
