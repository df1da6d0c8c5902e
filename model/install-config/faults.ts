import { isAtLeast } from "../release";
import { didYouMean } from "../site/keys";
import { quoted } from "../site/secrets";

/** A fault says what is wrong with one field of install-config.yaml. */
export interface Fault {
  /** The installer stops at a "refused" value, goes on without an "ignored" one, and may accept a "doubtful" one. */
  readonly verdict: "refused" | "ignored" | "doubtful";
  /** The path is a dotted key, with list positions as numbers. */
  readonly path: string;
  readonly message: string;
  readonly fix: string;
}

const withVerdict =
  (verdict: Fault["verdict"]) =>
  (path: string, message: string, fix: string): Fault => ({ verdict, path, message, fix });

export const refused = withVerdict("refused");
export const ignored = withVerdict("ignored");
export const doubtful = withVerdict("doubtful");

export type Version = readonly [major: number, minor: number];

/** These rules know nothing about the installer of this release or a later one. */
const FIRST_UNKNOWN: Version = [5, 1];

/** Each name maps to the first release that has it. */
export type NamesByRelease = Readonly<Record<string, Version>>;

export function listNames(names: NamesByRelease, release: string): string[] {
  return Object.entries(names).flatMap(([name, since]) => (isAtLeast(release, ...since) ? [name] : []));
}

export function suggest(word: string, known: readonly string[]): string {
  const guess = didYouMean(word, known);
  return guess ? `Did you mean ${guess}?` : `Use one of: ${known.join(", ")}.`;
}

/** Checks a name against a list that grows with each release. `kind` is a phrase such as "a capability". */
export function validateName(
  path: string,
  name: string,
  kind: string,
  names: NamesByRelease,
  release: string,
): Fault[] {
  const known = listNames(names, release);
  if (known.includes(name)) return [];
  const since = Object.hasOwn(names, name) ? names[name] : undefined;
  if (since)
    return [
      refused(path, `${name} is ${kind} only from release ${since.join(".")}.`, `Use one of: ${known.join(", ")}.`),
    ];
  return isAtLeast(release, ...FIRST_UNKNOWN)
    ? [
        doubtful(
          path,
          `${quoted(name)} is not ${kind} before release ${FIRST_UNKNOWN.join(".")}.`,
          suggest(name, known),
        ),
      ]
    : [refused(path, `${quoted(name)} is not ${kind} of ${release}.`, suggest(name, known))];
}
