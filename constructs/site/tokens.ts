/** Lets a site's props hold tokens: the rules see a stand-in for each, and the constructs get the token back. */
import { Token } from "cdktf";
import { type Json, isJsonObject } from "../../model/json";
import { cleanName } from "../../model/site/fields";
import type { Site } from "../../model/site/schema";
import { findTokenKey } from "../../model/site/token-keys";

export interface WithoutTokens {
  readonly plain: object;
  /** Puts the tokens back. */
  readonly restore: (site: Site) => Site;
  /** Keys whose token was replaced. */
  readonly replaced: readonly string[];
  /** Keys that hold a token and may not. */
  readonly misplaced: readonly string[];
}

interface Found {
  readonly keys: readonly string[];
  readonly path: string;
  readonly token: unknown;
}

function* findTokens(value: unknown, keys: string[]): Generator<Found> {
  if (value === undefined || value === null) return;
  if (Token.isUnresolved(value)) yield { keys, path: keys.join("."), token: value };
  else if (isJsonObject(value) || Array.isArray(value)) {
    for (const [key, inner] of Object.entries(value)) yield* findTokens(inner, [...keys, key]);
  }
}

/** Returns a copy of `target` with `value` at `keys`. */
function setAt(target: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  if (key === undefined) return value;
  if (Array.isArray(target)) return target.with(Number(key), setAt(target[Number(key)], rest, value));
  return { ...(target as Json), [key]: setAt((target as Json)[key], rest, value) };
}

/** The schema cleans a node's name, so its token goes back under the clean one. */
const withCleanName = (keys: readonly string[]): string[] =>
  keys.map((key, index) =>
    keys[index - 1] === "nodes" && index === (keys[0] === "pools" ? 3 : 2) ? cleanName(key) : key,
  );

export function withoutTokens(props: object): WithoutTokens {
  const found = [...findTokens(props, [])];
  const allowed = found.filter(({ path }) => findTokenKey(path));
  return {
    plain: allowed.reduce((site, { keys, path }) => setAt(site, keys, findTokenKey(path)?.standIn) as object, props),
    restore: (site) => allowed.reduce((all, { keys, token }) => setAt(all, withCleanName(keys), token) as Site, site),
    replaced: allowed.map(({ path }) => path),
    misplaced: found.filter(({ path }) => !findTokenKey(path)).map(({ path }) => path),
  };
}
