/** Reads single fields of one of the installer's files, and keeps notes of what became of them. */
import type * as z from "zod";
import { isCidr, toNetwork } from "../ipv4";
import { type Json, isJsonObject } from "../json";
import * as field from "./fields";
import { explainIssue } from "./issues";
import { didYouMean } from "./keys";
import { dotted, findSecret } from "./secrets";

/** The installer ignores the case of keys. Of several spellings, the one that sorts last wins. */
export function findSpelling(key: string, spellings: readonly string[]): string | undefined {
  return spellings.toSorted().findLast((each) => each.toLowerCase() === key.toLowerCase());
}

/** The installer treats an empty text, list or map as absent, and so does this check. */
export function isGiven(value: unknown): boolean {
  if (value === undefined || value === null || value === "") return false;
  return typeof value !== "object" || Object.keys(value).length > 0;
}

function findChild(parent: unknown, key: string): unknown {
  // A list's only item may have been written without its dash.
  if (/^\d+$/.test(key)) return [parent].flat()[Number(key)];
  return isJsonObject(parent) ? parent[findSpelling(key, Object.keys(parent)) ?? key] : undefined;
}

export class Carrier {
  readonly repaired: string[] = [];
  readonly toDo: string[] = [];

  constructor(private readonly config: Json) {}

  /** Returns the value at a dotted key. The empty key is the whole file. */
  at(path: string): unknown {
    return path.split(".").filter(Boolean).reduce<unknown>(findChild, this.config) ?? undefined;
  }

  /** Lists the dotted keys of a list's items. */
  items(path: string): string[] {
    return [this.at(path) ?? []].flat().map((_, index) => `${path}.${index}`);
  }

  /** Returns the key that the installer reads: the current one, or else the old one that it converts. */
  choose(path: string, oldPath: string): string {
    if (!isGiven(this.at(oldPath))) return path;
    if (isGiven(this.at(path))) {
      this.repaired.push(`${oldPath} was left out, since ${path} takes its place.`);
      return path;
    }
    this.repaired.push(`${oldPath} is the old form of ${path}, and was read as that.`);
    return oldPath;
  }

  /** Returns the clean value. For an unusable one it returns undefined, and adds a note that never quotes the value. */
  read<T>(path: string, schema: z.ZodType<T>, value = this.at(path)): T | undefined {
    if (value === undefined || value === "" || this.holdsSecret(path, value)) return undefined;
    const { data, error } = schema.safeParse(value);
    const [issue] = error?.issues ?? [];
    if (issue) this.toDo.push(`${path} was left out: it ${explainIssue(issue).fault}. ${explainIssue(issue).fix}`);
    return data;
  }

  cidr(path: string, value: unknown): string | undefined {
    const written = typeof value === "string" ? value.trim() : value;
    const clean = typeof written === "string" && isCidr(written) ? toNetwork(written) : written;
    if (clean !== written) this.repaired.push(`${path} had host bits set, and is now ${String(clean)}.`);
    return this.read(path, field.cidr, clean);
  }

  /** Lists the entries of a map that are not empty, other than those with the given keys. */
  others(path: string, understood: readonly string[]): [key: string, value: unknown][] {
    const map = this.at(path);
    return Object.entries(isJsonObject(map) ? map : {}).filter(
      ([key, value]) => isGiven(value) && !findSpelling(key, understood),
    );
  }

  /** Names the keys of a map that are not carried over. */
  noteOthers(path: string, understood: readonly string[]): void {
    for (const [key] of this.others(path, understood)) {
      const guess = didYouMean(key, understood);
      const advice = guess ? `Did you mean ${guess}?` : "The site file has no key for it.";
      this.toDo.push(`${dotted(path ? [path, key] : [key])} was left out. ${advice}`);
    }
  }

  holdsSecret(path: string, value: unknown): boolean {
    const secret = findSecret(typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
    if (secret) this.toDo.push(`${path} was left out: it holds ${secret.kind}. ${secret.fix}`);
    return secret !== undefined;
  }
}

export function withoutUndefined(object: Json): Json {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));
}
