/** Applies `addOverride` to a resource's values, so that whatever an override does not name stays as it is. */
import { Tokenization } from "cdktf";
import { type Json, isJsonObject } from "../../model/json";

/** Terraform's JSON writes a block as a list, whether the block may appear once or may be repeated. */
export type BlockKind = "single" | "repeated";

/** A resource's blocks by dotted path, in which `*` stands for a position in a list. */
export type Blocks = Readonly<Record<string, BlockKind>>;

/** Says why an override does not fit the values. The resource adds its own path and the override's. */
export class OverrideMismatch extends Error {
  constructor(
    fault: string,
    readonly remedy: string,
  ) {
    super(fault);
  }
}

/** Splits a path at its dots. A backslash keeps a dot inside a name, as in `files.master\.ign.present`. */
export function splitPath(path: string): string[] {
  return path.split(/(?<!\\)\./).map((key) => key.replaceAll("\\.", "."));
}

export const isPosition = (key: string): boolean => /^\d+$/.test(key);
export const hasFields = (value: unknown): value is Json => isJsonObject(value) && !Tokenization.isResolvable(value);

/** Returns a copy of `values` with `value` at `keys`. An undefined value removes what is there. */
export function applyOverride(values: Json, keys: readonly string[], value: unknown, blocks: Blocks): Json {
  return new Merger(blocks).set(values, keys, value, []) as Json;
}

class Merger {
  constructor(private readonly blocks: Blocks) {}

  /** `at` is the path of `target`, in the form that `Blocks` uses. */
  set(target: unknown, keys: readonly string[], value: unknown, at: readonly string[]): unknown {
    const [key, ...rest] = keys;
    if (key === undefined) return this.combine(target, value, at);
    if (target === undefined || target === null) {
      if (value === undefined) return target;
      return this.set(isPosition(key) || at.join(".") in this.blocks ? [] : {}, keys, value, at);
    }
    if (Array.isArray(target)) return this.setInList(target, keys, value, at);
    if (!hasFields(target)) {
      const name = at.join(".");
      throw new OverrideMismatch(`${name} is a single value or a token, and has no ${key}`, `Override ${name} whole.`);
    }
    const changed = { ...target, [key]: this.set(target[key], rest, value, [...at, key]) };
    if (changed[key] === undefined) delete changed[key];
    return changed;
  }

  /** The position may be left out where the list has only one item. */
  private setInList(list: unknown[], keys: readonly string[], value: unknown, at: readonly string[]): unknown[] {
    const [key = "", ...rest] = keys;
    const name = at.join(".");
    if (!isPosition(key)) {
      if (list.length <= 1) return this.setInList(list, ["0", ...keys], value, at);
      throw new OverrideMismatch(`${name} has ${list.length} items`, `Say which one, as in ${name}.0.${key}.`);
    }
    const position = Number(key);
    const last = this.blocks[name] === "single" ? 0 : list.length;
    if (position > last)
      throw new OverrideMismatch(`${name} has no position ${position}`, `Use a position from 0 to ${last}.`);
    const item = this.set(list[position], rest, value, [...at, "*"]);
    return list.toSpliced(position, 1, ...(item === undefined ? [] : [item]));
  }

  /** As in cdktf, a map is merged and a list is appended. A block that may appear only once is merged too. */
  private combine(old: unknown, value: unknown, at: readonly string[]): unknown {
    const kind = this.blocks[at.join(".")];
    if (Array.isArray(value)) {
      if (kind === "single" && value.length === 1) return this.combine(old, value[0], at);
      return Array.isArray(old) ? old.concat(value) : value;
    }
    if (!hasFields(value)) return value;
    const start = hasFields(old) || Array.isArray(old) ? old : kind ? [{}] : {};
    return Object.entries(value).reduce<unknown>((merged, [key, inner]) => this.set(merged, [key], inner, at), start);
  }
}
