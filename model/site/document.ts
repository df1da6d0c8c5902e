/** Turns the bytes of a YAML or JSON file, as people save them, into plain data. */
import { LineCounter, type YAMLError, isScalar, parseAllDocuments } from "yaml";
import type { Finding } from "../findings";
import { UNDECODABLE, UNDECODABLE_FIX, decode } from "../text";
import { Expander, MAX_DEPTH, Refusal, findLine, tooDeep } from "./expand";
import { toSource } from "./spacing";

export const MAX_BYTES = 1024 * 1024;

export interface Parsed {
  /** The value is absent when the file was refused. */
  readonly value?: unknown;
  readonly findings: Finding[];
  /** Finds the line of a dotted key, or of its nearest parent. */
  readonly lineOf: (path: string) => number | undefined;
}

export function parseDocument(bytes: Uint8Array): Parsed {
  try {
    return parse(bytes);
  } catch (failure) {
    if (!(failure instanceof Refusal)) throw failure;
    return { findings: [failure.finding], lineOf: () => undefined };
  }
}

function parse(bytes: Uint8Array): Parsed {
  if (bytes.length > MAX_BYTES)
    throw new Refusal("file-limit", "The file is larger than 1 MiB.", "Check that this is the right file.");
  const decoded = decode(bytes);
  if (decoded.includes("\0\0")) throw new Refusal("syntax", "The file is not text.", "Save it as UTF-8.");
  const { text, outline: source } = toSource(decoded);
  if (opensTooDeep(source)) throw tooDeep();
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const all = parseAllDocuments(source, {
    lineCounter: lines,
    keepSourceTokens: true,
    uniqueKeys: false,
    resolveKnownTags: false,
    prettyErrors: false,
    logLevel: "silent",
  });
  // A tag such as !vault or !env is refused, since nothing here would act on it.
  const [fault] = all.flatMap(({ errors, warnings }) => errors.concat(warnings.filter(isUnknownTag)));
  if (all.some(({ errors }) => errors.some(({ code }) => code === "RESOURCE_EXHAUSTION"))) throw tooDeep();
  if (fault) {
    const [what, fix] = explain(fault, source);
    throw new Refusal("syntax", `The file is not valid YAML: ${what}.`, fix, lineAt(fault.pos[0]));
  }
  const [document, second] = all.filter(({ contents }) => contents && !(isScalar(contents) && contents.value === null));
  if (!document) throw new Refusal("syntax", "The file is empty.", "Check that this is the right file.");
  if (second)
    throw new Refusal("syntax", "The file holds a second YAML document.", "Keep one.", lineAt(second.range[0]));

  const expander = new Expander(text, lineAt);
  const { value, places } = expander.expand(document.contents, []);
  return { value, findings: expander.duplicates, lineOf: (path) => findLine(places, path) };
}

/** The parser recurses, so this quick scan refuses deep nesting before it runs. */
function opensTooDeep(source: string): boolean {
  let depth = 0;
  for (const [bracket] of source.replace(/(^|\s)#.*/g, "").matchAll(/[[\]{}]/g)) {
    depth = Math.max(0, depth + ("[{".includes(bracket) ? 1 : -1));
    if (depth > MAX_DEPTH) return true;
  }
  return new RegExp(`^ *(?:[-?] +){${MAX_DEPTH}}`, "m").test(source);
}

const isUnknownTag = ({ code }: YAMLError): boolean => code === "TAG_RESOLVE_FAILED";

/** Rewords the library's messages, since they can quote the text, which may be a secret. */
function explain(fault: YAMLError, source: string): [what: string, fix: string] {
  if (isUnknownTag(fault)) return ["a value has a !tag", "Write the value itself, in quotes if it starts with !."];
  const line = source.slice(source.lastIndexOf("\n", fault.pos[0]) + 1).split("\n", 1)[0] ?? "";
  if (/^[^#]*\ufffd/.test(line)) return [`a line ${UNDECODABLE}`, UNDECODABLE_FIX];
  if (fault.code === "TAB_AS_INDENT") return ["a line is indented with a tab", "Indent with spaces."];
  if (/(^|\s)\/[/*]/.test(source.replace(/#.*/g, ""))) return ["a comment starts with a slash", "Start it with #."];
  if (fault.code === "BAD_DQ_ESCAPE") return ["a backslash stands in double quotes", "Use single quotes there."];
  return [
    fault.message.replace(/: .*/s, "").slice(0, 100),
    "Check the indentation, quotes and brackets on that line and the one above.",
  ];
}
