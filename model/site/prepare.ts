/** This module cleans a site as written, and refuses secrets and blanks in it, before the schema sees it. */
import { type Finding, error } from "../findings";
import { LABEL_PATTERN } from "../formats";
import { type Json, isJsonObject } from "../json";
import { cleanName } from "./fields";
import { meaningAt, shapeAt } from "./keys";
import { PULL_SECRET_FIX, dotted, quoted, findSecret } from "./secrets";

/** `okd-site init` writes this blank where it could not know a value. */
export const FILL_IN = "<fill in>";

export type Path = readonly PropertyKey[];

export interface Prepared {
  /** The input is a deep copy, with clean node names and without keys that have no value. */
  readonly input: Json;
  readonly findings: Finding[];
  /** The values at these paths must be taken out before the schema sees them. */
  readonly refused: Path[];
}

/** cdktf would turn a value of this form into an expression. It marks a number, also inside a text, by its exponent. */
const CDKTF_TOKEN = /\{TfToken\[|-\d\.\d{1,20}e\+?2(89|98)/;
const PASSWORD_KEY = /^(password|pullSecret|auths?)$/i;

/** These keys are ignored, since they hold an editor's hint or anchors for the rest of the file. */
const isIgnoredKey = (key: string): boolean => key === "$schema" || key.startsWith("x-");
const isPool = (path: Path): boolean =>
  path.at(-1) === "nodes" &&
  (path[0] === "pools"
    ? path.length === 3
    : path.length === 2 && (path[0] === "controlPlane" || path[0] === "workers"));

export function prepare(props: Json): Prepared {
  const findings: Finding[] = [];
  const refused: Path[] = [];
  const refuse = (path: Path, rule: string, message: string, fix: string): void => {
    findings.push(error(rule, dotted(path), message, fix));
    refused.push(path);
  };

  function checkText(text: string, path: Path): void {
    const secret = findSecret(text);
    if (secret) refuse(path, "secret-in-site", `holds ${secret.kind}.`, secret.fix);
    else if (text === FILL_IN) refuse(path, "fill-in", "is still to be filled in.", meaningAt(path) || "Give a value.");
    else if (CDKTF_TOKEN.test(text))
      refuse(path, "value-type", "has a form that cdktf reserves for tokens.", "Remove it.");
  }

  function nodes(written: Json, path: Path): Json {
    const clean = new Map<string, unknown>();
    for (const [key, node] of Object.entries(written)) {
      const name = cleanName(key);
      const at = dotted([...path, key]);
      if (!LABEL_PATTERN.test(name)) {
        const fix =
          "Use up to 63 letters, digits and inner hyphens, without the domain. A colon needs a space after it.";
        findings.push(
          error("name", at, `${at.endsWith("(hidden)") ? "The key" : quoted(key)} is not a host name.`, fix),
        );
      } else if (clean.has(name)) {
        findings.push(error("duplicate-key", at, `names ${name} a second time.`, "Names ignore case. Rename one."));
      } else clean.set(name, copy(node ?? {}, [...path, name]));
    }
    return Object.fromEntries(clean);
  }

  function copy(value: unknown, path: Path): unknown {
    if (typeof value === "string" || typeof value === "number") checkText(String(value), path);
    if (Array.isArray(value)) return value.map((item, index) => copy(item, [...path, index]));
    if (!isJsonObject(value)) return value;
    if (isPool(path)) return nodes(value, path);
    const isInstallConfig = path[0] === "installConfig";
    const entries = Object.entries(value).flatMap(([key, inner]): [string, unknown][] => {
      // A key without a value is dropped, with two exceptions. In installConfig, null removes a field. An unknown key
      // must be reported, and YAML reads `{ vlan:40 }` as one without a value.
      const isBlank = inner === null && !isInstallConfig && Object.hasOwn(shapeAt(path), key);
      if (inner === undefined || isBlank || (path.length === 0 && isIgnoredKey(key))) return [];
      if (isInstallConfig && inner && PASSWORD_KEY.test(key)) {
        const fix = /password/i.test(key) ? "Remove it: this platform needs none." : PULL_SECRET_FIX;
        refuse([...path, key], "secret-in-site", "would put a secret into the synthesized output.", fix);
        return [];
      }
      if (isInstallConfig) checkText(key, [...path, key]);
      return [[key, copy(inner, [...path, key])]];
    });
    // The order of keys must not change the install-config, and with it the plan.
    return Object.fromEntries(isInstallConfig ? entries.sort(([a], [b]) => (a < b ? -1 : 1)) : entries);
  }

  return { input: copy(props, []) as Json, findings, refused };
}
