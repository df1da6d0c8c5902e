/** Reads install-config.yaml as the installer's YAML library does, which is more lenient than a schema. */
import * as z from "zod";
import { type Json, isJsonObject, merge } from "../json";
import { isAtLeast } from "../release";
import { explainIssue } from "../site/issues";
import { didYouMean } from "../site/keys";
import { dotted, quoted } from "../site/secrets";
import { type Fault, doubtful, ignored, refused } from "./faults";
import { FIRST_RELEASE, type InstallConfig, installConfigFields } from "./fields";

type Path = readonly (string | number)[];
type Shape = Readonly<Record<string, z.ZodType>>;

export interface Reading {
  /** The config holds only what the installer would use, under the proper spelling of each key. */
  readonly config: InstallConfig;
  readonly faults: readonly Fault[];
}

export function readInstallConfig(written: Json, release: string): Reading {
  const faults: Fault[] = [];

  /** Returns undefined for a value that is absent or refused. */
  function read(value: unknown, field: z.ZodType, path: Path): unknown {
    if (value === null || value === undefined) return undefined;
    if (field instanceof z.ZodObject && isJsonObject(value)) return readMap(value, field.shape, path);
    if (field instanceof z.ZodRecord && isJsonObject(value)) {
      for (const [key, inner] of Object.entries(value)) read(inner, field.valueType as z.ZodType, [...path, key]);
      return value;
    }
    if (field instanceof z.ZodArray && Array.isArray(value)) {
      const item = field.element as z.ZodType;
      const empty = item instanceof z.ZodString ? "" : {};
      return value.map((inner, index) => read(inner, item, [...path, index]) ?? empty);
    }
    // Where the installer expects text, it converts a number or a boolean to text.
    const becomesText = field instanceof z.ZodString && (typeof value === "number" || typeof value === "boolean");
    const { data, error } = field.safeParse(becomesText ? String(value) : value, { jitless: true });
    for (const { fault, fix } of error?.issues.slice(0, 1).map(explainIssue) ?? [])
      faults.push(refused(dotted(path), `${quoted(value)} ${fault}.`, fix));
    return data;
  }

  function readMap(map: Json, shape: Shape, path: Path): Json {
    let known: Json = {};
    // The installer ignores the case of keys. Of two spellings, the one that sorts last wins.
    for (const key of Object.keys(map).sort()) {
      const at = dotted([...path, key]);
      const [name, field] = Object.entries(shape).find(([each]) => each.toLowerCase() === key.toLowerCase()) ?? [];
      const since = field && FIRST_RELEASE.get(field);
      if (!name || !field) {
        faults.push(
          ignored(at, "is not a field of install-config.yaml, so the installer ignores it.", advise(key, shape)),
        );
      } else if (since && !isAtLeast(release, ...since)) {
        const message = `is a field only from release ${since.join(".")}, so the installer of ${release} ignores it.`;
        faults.push(ignored(at, message, "Remove it, or install a later release."));
      } else {
        if (name !== key) faults.push(doubtful(at, `is read as ${name}.`, `Spell it ${name}.`));
        const value = read(map[key], field, [...path, key]);
        if (value !== undefined) known = merge(known, { [name]: value });
      }
    }
    return known;
  }

  return { config: readMap(written, installConfigFields.shape, []), faults };
}

/** Returns the remedy for a key that a map does not have. */
function advise(key: string, shape: Shape): string {
  const names = Object.keys(shape);
  const guess = didYouMean(key, names);
  const homes = findHomes(key, installConfigFields, []).map((home) =>
    home.length > 0 ? `under ${home.join(".")}` : "at the top level",
  );
  const advice = [
    ...(guess ? [`Did you mean ${guess}?`] : []),
    ...(homes.length > 0 ? [`${key} belongs ${homes.slice(0, 3).join(" or ")}: check its indentation.`] : []),
  ];
  if (advice.length > 0) return advice.join(" ");
  return names.length > 0
    ? `Remove it. The fields here are ${names.join(", ")}.`
    : "Remove it: this map takes no fields.";
}

/** Finds the paths of the maps that have a field of this name. */
function findHomes(key: string, field: unknown, path: Path): Path[] {
  if (field instanceof z.ZodArray) return findHomes(key, field.element, path);
  if (!(field instanceof z.ZodObject)) return [];
  const deeper = Object.entries(field.shape).flatMap(([name, inner]) => findHomes(key, inner, [...path, name]));
  return Object.hasOwn(field.shape, key) ? [path, ...deeper] : deeper;
}
