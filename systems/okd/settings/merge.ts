/** Puts the site's entries into values that other owners share, and takes out only those that were the site's. */
import { isDeepStrictEqual } from "node:util";
import type { Settings } from "../../../model/cluster-settings";
import { type Json, isJsonObject, valueAt } from "../../../model/json";
import { withCredentials } from "../../../model/proxy";
import { parseWithinLimits } from "../../../model/review/limits";

/** The names say what a merge has done, and hold no secret. */
export interface Merged<T> {
  readonly result: T;
  readonly added: readonly string[];
  readonly changed: readonly string[];
  readonly removed: readonly string[];
}

export const isChange = ({ added, changed, removed }: Merged<unknown>): boolean =>
  added.length + changed.length + removed.length > 0;

function mergeEntries<T>(
  held: ReadonlyMap<string, T>,
  wanted: ReadonlyMap<string, T>,
  ours: readonly string[],
): Merged<Map<string, T>> {
  const removed = ours.filter((name) => held.has(name) && !wanted.has(name));
  const names = [...wanted.keys()];
  return {
    result: new Map([...held, ...wanted].filter(([name]) => !removed.includes(name))),
    added: names.filter((name) => !held.has(name)),
    changed: names.filter((name) => held.has(name) && !isDeepStrictEqual(held.get(name), wanted.get(name))),
    removed,
  };
}

/** The installer puts all keys into one entry of the list, a line each. */
export function splitKeys(keys: unknown): string[] {
  return [keys]
    .flat()
    .flatMap((entry) => (typeof entry === "string" ? entry.split(/\r?\n/) : []))
    .map((line) => line.trim())
    .filter(Boolean);
}

/** A key is the same under another comment. */
const identifyKey = (line: string): string => /\bAAAA\S+/.exec(line)?.[0] ?? line;
const nameKey = (line: string): string => line.replace(/\bAAAA\S+(\S{8})/, "...$1");

export function mergeKeys(
  held: readonly string[],
  wanted: readonly string[],
  ours: readonly string[],
): Merged<string[]> {
  const has = (lines: readonly string[], line: string): boolean => lines.map(identifyKey).includes(identifyKey(line));
  const added = wanted.filter((line) => !has(held, line));
  const removed = held.filter((line) => has(ours, line) && !has(wanted, line));
  const result = [...held.filter((line) => !removed.includes(line)), ...added];
  return { result, added: added.map(nameKey), changed: [], removed: removed.map(nameKey) };
}

function readAuths(pullSecret: string): { whole: Json; auths: Map<string, unknown> } {
  const { value } = parseWithinLimits(pullSecret);
  const whole = isJsonObject(value) ? value : {};
  return { whole, auths: new Map(Object.entries(isJsonObject(whole.auths) ? whole.auths : {})) };
}

export const listRegistries = (pullSecret: string): string[] => [...readAuths(pullSecret).auths.keys()];

export function mergePullSecret(held: string, wanted: string, ours: readonly string[]): Merged<string> {
  const { whole, auths } = readAuths(held);
  const merged = mergeEntries(auths, readAuths(wanted).auths, ours);
  return { ...merged, result: JSON.stringify({ ...whole, auths: Object.fromEntries(merged.result) }) };
}

export function mergeMirrors(
  held: readonly unknown[],
  wanted: Settings["mirrors"],
  ours: readonly string[],
): Merged<unknown[]> {
  const readSource = (entry: unknown): string => String(valueAt(entry, "source"));
  // A source may be listed twice, and its mirrors then add up.
  const bySource = (entries: readonly unknown[]): Map<string, unknown[]> =>
    new Map(
      entries
        .map(readSource)
        .map((source) => [
          source,
          entries.filter((entry) => readSource(entry) === source).flatMap((entry) => valueAt(entry, "mirrors") ?? []),
        ]),
    );
  const merged = mergeEntries(bySource(held), bySource(wanted), ours);
  const result = [...merged.result].flatMap(([source, mirrors]) => {
    const entries = held.filter((entry) => readSource(entry) === source);
    const isTouched = [...merged.added, ...merged.changed].includes(source);
    return isTouched ? [{ ...(entries[0] as Json | undefined), source, mirrors }] : entries;
  });
  return { ...merged, result };
}

const LOGIN = /(?<=:\/\/)[^/]*@/;

/**
 * Returns the patch for the Proxy's spec, by field. Without `credentials`, a proxy that stays keeps the login that the
 * cluster has, so that a machine which lacks the variable takes nobody's access away.
 */
export function mergeProxy(spec: unknown, wanted: Settings["proxy"], credentials: string | undefined): Json {
  const held = (field: string): string => {
    const value = valueAt(spec, field);
    return typeof value === "string" ? value : "";
  };
  const patch: Json = {};
  for (const [field, url] of [
    ["httpProxy", wanted?.http_proxy],
    ["httpsProxy", wanted?.https_proxy],
  ] as const) {
    const next = url ? withCredentials(url, credentials) : "";
    if (held(field) !== next && (credentials || held(field).replace(LOGIN, "") !== next)) patch[field] = next || null;
  }
  const split = (list: string): string[] => [...new Set(list.split(",").map((entry) => entry.trim()))].sort();
  if (!isDeepStrictEqual(split(held("noProxy")), split(wanted?.no_proxy ?? "")))
    patch.noProxy = wanted?.no_proxy ?? null;
  return patch;
}

/** Says how one field of the Proxy differs, without a login. */
export function describeProxyField(field: string, held: unknown, wanted: unknown): string {
  const [was, is] = [held, wanted].map((value) => (typeof value === "string" && value.replace(LOGIN, "")) || "none");
  return was === is
    ? `${field} has another login than OKD_SITE_PROXY_CREDENTIALS`
    : `${field} is ${was}, and the site has ${is}`;
}
