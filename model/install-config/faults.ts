import { isAtLeast } from "../release";
import { didYouMean } from "../site/keys";
import { quoted } from "../site/secrets";

/** What is wrong with one field of install-config.yaml. */
export interface Fault {
  /** "refused": the installer stops. "ignored": it goes on without the value. "doubtful": it may accept the value. */
  readonly verdict: "refused" | "ignored" | "doubtful";
  /** A dotted key, with list positions as numbers. */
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

/** The first release whose installer these rules know nothing about. */
const FIRST_UNKNOWN: Version = [5, 1];

/** Names, each with the first release that has it. */
export type NamesByRelease = Readonly<Record<string, Version>>;

export function listNames(names: NamesByRelease, release: string): string[] {
  return Object.entries(names).flatMap(([name, since]) => (isAtLeast(release, ...since) ? [name] : []));
}

export function suggest(word: string, known: readonly string[]): string {
  const guess = didYouMean(word, known);
  return guess ? `Did you mean ${guess}?` : `Use one of: ${known.join(", ")}.`;
}

/** Checks a name from a list that grows with each release. `kind` is such as "a capability". */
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
