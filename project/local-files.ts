/** This module reads and validates the files that a site names. */
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { SiteError, errorMessage } from "../model/errors";
import { type Finding, error, onlyErrors, warning } from "../model/findings";
import { locate } from "../model/locate";
import { MANIFESTS_KEY, parseManifests } from "../model/manifests/read";
import { withoutSkipped } from "../model/rules/catalog";
import { caFileRules, pullSecretRules, trimBundle, trustBundleRules } from "../model/rules/files";
import { manifestRules } from "../model/rules/manifests";
import type { Site } from "../model/site/schema";
import { decode } from "../model/text";
import { deriveTopology } from "../model/topology";

function attempt<T>(key: string, read: () => T): T {
  try {
    return read();
  } catch (failure) {
    throw new SiteError(`Cannot read ${key}: ${errorMessage(failure)}.`, "Put it there, or correct the path.");
  }
}

export function readNamedFile(key: string, path: string, from: string): string {
  const text = attempt(key, () => decode(readFileSync(locate(path, from))));
  // PEM readers do not take a lone CR for the end of a line.
  return text.includes("\n") ? text : text.replaceAll("\r", "\n");
}

function throwFirstError(findings: readonly Finding[]): void {
  const [fault] = onlyErrors(findings);
  if (fault) throw new SiteError(`${fault.path}: ${fault.message}`, fault.fix);
}

function requireValid(text: string, findings: readonly Finding[]): string {
  throwFirstError(findings);
  return text.trim();
}

export function readPullSecret(path: string, from: string): string {
  const text = readNamedFile("pullSecretFile", path, from);
  return requireValid(text, pullSecretRules(text));
}

export function readTrustBundle(path: string, from: string): string {
  const text = readNamedFile("trustBundleFile", path, from);
  return trimBundle(requireValid(text, trustBundleRules(text)));
}

/** Reads the manifests of a folder, by file name. Throws if the bootstrap node could not load one as it was written. */
export function readManifests(path: string, from: string): Record<string, string> {
  const { files } = readManifestFolder(path, from);
  throwFirstError(parseManifests(files).findings);
  return files;
}

function checkManifests(path: string, from: string, site: Site): Finding[] {
  const { files, misnamed } = readManifestFolder(path, from);
  const fix = "End its name with .yaml, .yml or .json, in lower case.";
  return [
    ...misnamed.map((name) => warning("manifest", MANIFESTS_KEY, `${name} is left out, because of its name.`, fix)),
    ...manifestRules(files, deriveTopology(site)),
  ];
}

function readManifestFolder(path: string, from: string): { files: Record<string, string>; misnamed: string[] } {
  const folder = locate(path, from);
  const entries = attempt("manifestsDir", () => readdirSync(folder, { withFileTypes: true })).filter(
    ({ name }) => !name.startsWith("."),
  );
  const ignored = entries.find((entry) => entry.isDirectory() || entry.name.endsWith(".bu"));
  if (ignored) {
    throw new SiteError(
      `manifestsDir holds ${ignored.name}, which the installer would ignore.`,
      "Keep only .yaml, .yml and .json files there, with Butane files already converted.",
    );
  }
  const names = entries.map(({ name }) => name).sort();
  const taken = names.filter((name) => /\.(ya?ml|json)$/.test(name));
  return {
    files: Object.fromEntries(taken.map((name) => [name, readNamedFile("manifestsDir", join(folder, name), from)])),
    // Windows hides the .txt that Notepad adds.
    misnamed: names.filter((name) => /\.(ya?ml|json)(\.txt)?$/i.test(name) && !taken.includes(name)),
  };
}

/** A file may be absent where a site is only validated, as in a pull request, so that is a warning. */
export function checkFile(key: string, path: string | undefined, rules: (path: string) => Finding[]): Finding[] {
  try {
    return path === undefined ? [] : rules(path);
  } catch (failure) {
    if (!(failure instanceof SiteError)) throw failure;
    const severity = isAbsentFile(failure) ? "warning" : "error";
    return [{ ...error("file", key, failure.summary, failure.remedy), severity }];
  }
}

export const isAbsentFile = (failure: SiteError): boolean => failure.summary.includes("ENOENT");

export function checkNamedFiles(site: Site, from: string): Finding[] {
  const mirrors = site.imageDigestSources.flatMap((source) => source.mirrors);
  const checkText = (key: string, path: string | undefined, rules: (text: string) => Finding[]): Finding[] =>
    checkFile(key, path, (given) => rules(readNamedFile(key, given, from)));
  const caFiles = {
    "proxmox.caFile": site.proxmox?.caFile,
    "opnsense.caFile": site.opnsense?.caFile,
    "opnsense.peer.caFile": site.opnsense?.peer?.caFile,
  };
  const findings = [
    ...checkText("pullSecretFile", site.pullSecretFile, (text) => pullSecretRules(text, mirrors)),
    ...checkText("trustBundleFile", site.trustBundleFile, trustBundleRules),
    ...checkFile("manifestsDir", site.manifestsDir, (path) => checkManifests(path, from, site)),
    ...Object.entries(caFiles).flatMap(([key, path]) => checkText(key, path, (text) => caFileRules(text, key))),
  ];
  return withoutSkipped(findings, site.skipChecks);
}
