/** This is the only module of the model that reads from disk. */
import { closeSync, openSync, readSync } from "node:fs";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import { errorMessage } from "../errors";
import { type Finding, InvalidSite, error, onlyErrors } from "../findings";
import { isJsonObject, valueAt } from "../json";
import { withoutSkipped } from "../rules/catalog";
import type { Topology } from "../topology";
import { type Checked, checkSite } from "./check";
import { MAX_BYTES, type Parsed, parseDocument } from "./document";
import { localPath } from "./fields";
import type { SiteProps } from "./props";
import type { Site } from "./schema";
import { findSecret } from "./secrets";

const PATH_KEYS = [
  "pullSecretFile",
  "trustBundleFile",
  "manifestsDir",
  "proxmox.caFile",
  "opnsense.caFile",
  "opnsense.peer.caFile",
  "bootHost.sshKeyFile",
];

/** The same props without `readonly` on their keys, so that a program can adjust what it has read. */
export type Editable<T> = T extends readonly unknown[] ? T : { -readonly [K in keyof T]: EditableValue<T[K]> };
type EditableValue<T> = T extends object ? Editable<T> : T;

export function siteFileName(given?: string): string {
  return given ?? (process.env.OKD_SITE || "site.yaml");
}

/** Reads no more than the limit, so that a huge file or an endless pipe is refused at once. */
export function readDocument(file: string, fix: string): Parsed {
  const buffer = Buffer.allocUnsafe(MAX_BYTES + 1);
  let length = 0;
  try {
    const handle = openSync(file, "r");
    try {
      for (let read = 1; read > 0 && length < buffer.length; length += read)
        read = readSync(handle, buffer, length, buffer.length - length, null);
    } finally {
      closeSync(handle);
    }
  } catch (failure) {
    return {
      findings: [error("file", "", `Cannot read ${file}: ${errorMessage(failure)}.`, fix)],
      lineOf: () => undefined,
    };
  }
  return parseDocument(buffer.subarray(0, length));
}

/**
 * Reads and validates a site file. Its paths become relative to the working folder, so that state is the same in every
 * checkout. `more` checks what the model cannot see, such as the files that the site names.
 */
export function checkSiteFile(
  file: string,
  more: (draft: Site) => Finding[] = () => [],
  folder = dirname(file),
): Checked {
  const read = readDocument(file, "Name the file or set OKD_SITE. `okd-site init` starts a new one.");
  if (read.value === undefined) return { findings: read.findings };
  // An alias shares its map with the anchor, so every path is taken from the file as it was written.
  const written = structuredClone(read.value);
  for (const keys of [...PATH_KEYS.map((key) => key.split(".")), ...listAccessPaths(written)])
    rebase(read.value, keys, valueAt(written, keys), folder);
  const { topology, draft, findings: siteFindings } = checkSite(read.value);
  const findings = read.findings
    .concat(siteFindings, draft ? withoutSkipped(more(draft), draft.skipChecks) : [])
    .map((finding) => ({ ...finding, line: finding.line ?? read.lineOf(finding.path) }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  return { topology: onlyErrors(findings).length > 0 ? undefined : topology, draft, findings };
}

/** Returns a site file's topology, or throws every error in the file. */
export function loadSiteFile(file: string): Topology {
  const { topology, findings } = checkSiteFile(file);
  if (!topology) throw new InvalidSite(file, findings);
  return topology;
}

/** Reads a site file as props for `OkdSite`, or throws every error in it. The default is $OKD_SITE, then site.yaml. */
export function readSiteFile(file?: string): Editable<SiteProps> {
  return loadSiteFile(siteFileName(file)).site;
}

/** Lists the keys of the files that logins and certificates name. Each such key ends in File. */
function listAccessPaths(site: unknown): string[][] {
  const listKeys = (path: string[]): string[][] => {
    const value = valueAt(site, path);
    return isJsonObject(value) ? Object.keys(value).map((key) => [...path, key]) : [];
  };
  const entries = [...listKeys(["identityProviders"]), ...listKeys(["certificates"])];
  return entries.flatMap(listKeys).filter((path) => path.at(-1)?.endsWith("File"));
}

function rebase(site: unknown, keys: string[], written: unknown, folder: string): void {
  const parent = valueAt(site, keys.slice(0, -1));
  const path = typeof written === "string" ? written.trim() : "";
  if (!isJsonObject(parent) || path === "" || isAbsolute(path) || path.startsWith("~/")) return;
  // A value that is no path stays as it was written, so that the rules can report it.
  if (findSecret(path) || !localPath.safeParse(path).success) return;
  parent[String(keys.at(-1))] = relative(".", resolve(folder, path)) || ".";
}
