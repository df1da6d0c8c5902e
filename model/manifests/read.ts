/** Reads the files of `manifestsDir` as the bootstrap node will. The installer copies them without checking them. */
import { type Document, isScalar, parseAllDocuments, visit } from "yaml";
import { type Finding, error, warning } from "../findings";
import { type Json, isJsonObject, valueAt } from "../json";
import { INVISIBLE, NO_BREAK_SPACE } from "../site/spacing";
import { UNDECODABLE, UNDECODABLE_FIX, findUndecodableValue } from "../text";

export interface Manifest {
  readonly file: string;
  readonly apiVersion: string;
  readonly kind: string;
  readonly object: Json;
}

export interface ParsedManifests {
  /** The list holds only the objects of files that have no error. */
  readonly manifests: Manifest[];
  readonly findings: Finding[];
}

type Fault = readonly [message: string, fix: string];

export const MANIFESTS_KEY = "manifestsDir";

const CORRECT_IT = "Correct it, or move it out of the folder.";
const COMMON_KINDS = (
  "APIServer ConfigMap ContainerRuntimeConfig DNS ImageDigestMirrorSet Ingress IngressController KubeletConfig " +
  "MachineConfig MachineConfigPool Namespace Network OAuth Proxy Scheduler Secret Service ServiceAccount"
).split(" ");
const ODD_SPACE = new RegExp(`${NO_BREAK_SPACE.source}|${INVISIBLE.source}`);

/** `files` holds the text of each file by its name. No finding quotes a value, since a manifest may be a Secret. */
export function parseManifests(files: Readonly<Record<string, string>>): ParsedManifests {
  const parsed = Object.entries(files).map(([file, text]) => parseFile(file, text));
  return {
    manifests: parsed.flatMap(({ manifests }) => manifests),
    findings: parsed.flatMap(({ findings }) => findings),
  };
}

function parseFile(file: string, written: string): ParsedManifests {
  const refuse = ([message, fix]: Fault): ParsedManifests => ({
    manifests: [],
    findings: [error("manifest", MANIFESTS_KEY, `${file} ${message}.`, fix)],
  });
  if (written.includes("\0")) return refuse(["is not UTF-8 text", "Save it as UTF-8."]);
  if (/^\s*```/.test(written)) return refuse(["starts with a Markdown fence", "Remove the lines of backticks."]);
  const text = written.replace(/\r\n?/g, "\n");
  // Kubernetes reads YAML 1.1, in which 0644 is octal and `no` is false.
  const documents = parseAllDocuments(text, { version: "1.1", keepSourceTokens: true, logLevel: "silent" });
  const manifests: Manifest[] = [];
  for (const document of documents) {
    const fault = findTextFault(document, text);
    if (fault) return refuse(fault);
    if (!document.contents || (isScalar(document.contents) && document.contents.value === null)) continue;
    let object: unknown;
    try {
      object = document.toJS();
    } catch {
      return refuse(["has an alias or a merge that cannot be written out", CORRECT_IT]);
    }
    const { apiVersion, kind } = isJsonObject(object) ? object : ({} as Json);
    if (!isJsonObject(object) || typeof apiVersion !== "string" || typeof kind !== "string")
      return refuse(["lacks apiVersion or kind", `${CORRECT_IT} Butane files must be converted first.`]);
    if (kind === "Kustomization")
      return refuse(["is a Kustomization, which no cluster takes", "Put the output of `kustomize build` there."]);
    const meant = findMeantKind(apiVersion, kind);
    if (meant !== kind) return refuse(["has a kind that no cluster serves", meant ? `Spell it ${meant}.` : CORRECT_IT]);
    if (!kind.endsWith("List") && !["name", "generateName"].some((key) => valueAt(object, ["metadata", key])))
      return refuse(["lacks metadata.name", CORRECT_IT]);
    manifests.push({ file, apiVersion, kind, object });
  }
  if (manifests.length === 1) return { manifests, findings: [] };
  const [message, fix]: Fault =
    manifests.length === 0
      ? ["holds no object, which the bootstrap node may not be able to load", "Move it out of the folder."]
      : [`holds ${manifests.length} objects, and the bootstrap node creates only the first`, "Give each its own file."];
  return { manifests, findings: [warning("manifest", MANIFESTS_KEY, `${file} ${message}.`, fix)] };
}

/**
 * Returns the proper spelling of a kind, or undefined for a text that cannot be one. An operator's own API group may
 * spell its kinds in any way.
 */
function findMeantKind(apiVersion: string, kind: string): string | undefined {
  const isBuiltIn = /^v1$|\.openshift\.io\//.test(apiVersion);
  const common = isBuiltIn ? COMMON_KINDS.find((each) => each.toLowerCase() === kind.toLowerCase()) : undefined;
  return common ?? (/^[a-z][a-z0-9-]*$/i.test(kind) ? kind : undefined);
}

function findTextFault(document: Document.Parsed, text: string): Fault | undefined {
  let fault: Fault | undefined;
  visit(document, {
    Scalar(place, scalar) {
      const line = findUndecodableValue(text, scalar);
      if (line) fault = [`${UNDECODABLE} on line ${line}`, UNDECODABLE_FIX];
      else if (place === "key" && scalar.type === "PLAIN" && ODD_SPACE.test(scalar.source ?? "")) {
        const keyLine = text.slice(0, scalar.range?.[0]).split("\n").length;
        fault = [`has a no-break or invisible space in the key on line ${keyLine}`, "Type that line again."];
      }
      return fault && visit.BREAK;
    },
  });
  const [broken] = document.errors;
  if (fault || !broken) return fault;
  const line = broken.linePos?.[0].line;
  return broken.code === "DUPLICATE_KEY"
    ? [`gives a key a second time on line ${line}`, "Keep one of them."]
    : [`is not valid YAML on line ${line}`, CORRECT_IT];
}

/** Tells whether a manifest is of this kind and API group, in any version. */
export function isKind({ apiVersion, kind }: Manifest, wanted: string, group: string): boolean {
  return kind === wanted && apiVersion.startsWith(`${group}/`);
}
