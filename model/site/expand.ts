/**
 * Turns a YAML tree into plain data in one pass, with the line of each key. The library's own features do not serve
 * here: `uniqueKeys` and the aliases of `toJS` take quadratic time, its merge loses the lines, and `maxAliasCount`
 * counts uses, so it either refuses 2,000 nodes that share an anchor or lets a long text multiply.
 */
import { type Scalar, type YAMLMap, isAlias, isCollection, isMap, isNode, isScalar, isSeq } from "yaml";
import { type Finding, error } from "../findings";
import { isJsonObject } from "../json";
import { UNDECODABLE, UNDECODABLE_FIX, findUndecodableValue } from "../text";
import { cleanName } from "./fields";
import { isAmbiguousNumber } from "./numbers";
import { dotted } from "./secrets";
import { readScalar } from "./spacing";

export const MAX_DEPTH = 32;
export const MAX_VALUES = 50_000;
export const MAX_ENTRIES = 5000;

/** Places map the clean name of each key of a value to its line. */
export type Places = Map<string, { readonly line: number; readonly inner?: Places }>;

export interface Expanded {
  readonly value: unknown;
  readonly places?: Places;
  /** The size is the number of values once every alias is written out. */
  readonly size: number;
  readonly height: number;
}

/** A refusal is thrown to stop reading a file, and carries the finding to report. */
export class Refusal extends Error {
  readonly finding: Finding;

  constructor(rule: "syntax" | "file-limit", message: string, fix: string, line?: number) {
    super(message);
    this.finding = { ...error(rule, "", message, fix), line };
  }
}

export const tooDeep = (): Refusal =>
  new Refusal("file-limit", `The file nests more than ${MAX_DEPTH} levels deep.`, "No site needs that: flatten it.");

export class Expander {
  readonly duplicates: Finding[] = [];
  private readonly anchors = new Map<string, Expanded>();
  private size = 0;

  constructor(
    private readonly text: string,
    private readonly lineAt: (offset: number) => number,
  ) {}

  expand(node: unknown, path: readonly string[]): Expanded {
    if (path.length > MAX_DEPTH) throw tooDeep();
    if (isAlias(node)) {
      const anchored = this.anchors.get(node.source);
      // The message leaves out the alias's name, which may be a password that starts with a star.
      if (!anchored) throw this.invalid(node, "an alias has no anchor above it", "Quote a value that starts with *.");
      if (path.length + anchored.height > MAX_DEPTH) throw tooDeep();
      this.count(anchored.size);
      return anchored;
    }
    if (isCollection(node) && node.items.length > MAX_ENTRIES) {
      const message = `A map or a list has more than ${MAX_ENTRIES} entries.`;
      throw new Refusal("file-limit", message, "No site needs that: shorten it.", this.lineOf(node));
    }
    const before = this.size;
    const value = isScalar(node) ? expandValue(node, this.read(node), path) : null;
    // A long text counts for more, so that aliases cannot multiply it without bound.
    this.count(typeof value === "string" ? 1 + Math.floor(value.length / 100) : 1);
    const made = isMap(node) ? this.map(node, path) : isSeq(node) ? this.list(node.items, path) : { value, height: 0 };
    const expanded = { ...made, size: this.size - before };
    if (isNode(node) && node.anchor) this.anchors.set(node.anchor, expanded);
    return expanded;
  }

  private list(items: readonly unknown[], path: readonly string[]): Omit<Expanded, "size"> {
    const places: Places = new Map();
    let height = 0;
    const value = items.map((item, index) => {
      const inner = this.expand(item, [...path, String(index)]);
      places.set(String(index), { line: this.lineOf(item), inner: inner.places });
      height = Math.max(height, inner.height + 1);
      return inner.value;
    });
    return { value, places, height };
  }

  private map(node: YAMLMap, path: readonly string[]): Omit<Expanded, "size"> {
    const values = new Map<string, unknown>();
    const own = new Set<string>();
    const places: Places = new Map();
    let height = 0;
    for (const { key, value } of node.items) {
      if (!isScalar(key)) throw this.invalid(key, "a key is not plain text", "Fill in any {{ template }} first.");
      const name = this.read(key);
      const line = this.lineOf(key);
      this.count(Math.floor(name.length / 100));
      const inner = this.expand(value, [...path, name]);
      height = Math.max(height, inner.height + 1);
      if (name === "<<" && key.type === "PLAIN") {
        const isList = Array.isArray(inner.value);
        for (const [index, source] of [inner.value].flat().entries()) {
          if (!isJsonObject(source)) throw this.invalid(key, "<< is given something else than a map", "Merge a map.");
          const from = isList ? inner.places?.get(String(index))?.inner : inner.places;
          for (const [each, merged] of Object.entries(source)) if (!values.has(each)) values.set(each, merged);
          for (const [each, place] of from ?? []) if (!places.has(each)) places.set(each, place);
        }
        continue;
      }
      if (own.has(name)) {
        const message = `is given twice, first on line ${places.get(cleanName(name))?.line}.`;
        this.duplicates.push({
          ...error("duplicate-key", dotted([...path, name]), message, "Keep one of them."),
          line,
        });
        continue;
      }
      own.add(name);
      values.set(name, inner.value);
      places.set(cleanName(name), { line, inner: inner.places });
    }
    return { value: Object.fromEntries(values), places, height };
  }

  private read(scalar: Scalar): string {
    const line = findUndecodableValue(this.text, scalar);
    if (line) throw new Refusal("syntax", `A value ${UNDECODABLE}.`, UNDECODABLE_FIX, line);
    return readScalar(scalar, this.text);
  }

  private count(values: number): void {
    this.size += values;
    if (this.size <= MAX_VALUES) return;
    const message = `The file has more than ${MAX_VALUES} values once its aliases are written out.`;
    throw new Refusal("file-limit", message, "No site needs that: simplify it.");
  }

  private lineOf(node: unknown): number {
    return this.lineAt((isNode(node) && node.range?.[0]) || 0);
  }

  private invalid(node: unknown, fault: string, fix: string): Refusal {
    return new Refusal("syntax", `The file cannot be read: ${fault}.`, fix, this.lineOf(node));
  }
}

/** Keeps a number's spelling where parsing would change it: 007 may be a name, and 020000000001 a MAC. */
function expandValue({ value }: Scalar, source: string, path: readonly string[]): unknown {
  if (value === null || typeof value === "boolean") return value;
  // No schema turns text under installConfig back into a number, so a number there stays one.
  const isPassedOn = path[0] === "installConfig" && Number.isFinite(value) && !isAmbiguousNumber(source);
  return typeof value === "number" && (isPassedOn || String(value) === source) ? value : source;
}

/** Finds the line of a dotted key, or of its nearest parent. */
export function findLine(places: Places | undefined, path: string): number | undefined {
  const whole = places?.get(cleanName(path));
  if (whole) return whole.line;
  const [first = "", ...rest] = path.split(".");
  const place = places?.get(cleanName(first));
  return place && (findLine(place.inner, rest.join(".")) ?? place.line);
}
