/** Sorts a node's journal into known noise, known causes and the unknown rest. */
import { faultIf, inOrder, named } from "../../../../../checks/check";
import { duration, excerpt } from "../../../../../checks/words";
import type { Finding } from "../../../../../model/findings";
import { hideSecrets } from "../../../../../model/hide-secrets";
import { NO_BREAK_SPACE } from "../../../../../model/site/spacing";
import { counted } from "../../../../../model/text";
import { MINUTE_MS } from "../../../../../model/time";
import { Journal } from "./journal";
import { ALARMING, CLOCK_STEP, COMPLETE, type Cause, PATTERNS, TEARDOWN } from "./patterns";

export interface Tally {
  readonly text: string;
  readonly count: number;
}

export interface Triage {
  readonly lines: number;
  /** The duration is absent when the lines carry no times. */
  readonly minutes?: number;
  /** If this is true, bootkube has finished. */
  readonly complete: boolean;
  readonly noise: Tally[];
  /** These lines look like errors and match no pattern. The most frequent comes first. */
  readonly unknown: Tally[];
  /** The journal ends with these lines. */
  readonly last: string[];
  readonly findings: Finding[];
}

export interface Origin {
  /** A finding names this node. */
  readonly node?: string;
  /** @default true */
  readonly isBootstrap?: boolean;
  /** If this is true, no remedy suggests starting over. @default false */
  readonly hasControlPlane?: boolean;
  /** These are hidden in every quoted line, besides whatever has the form of a secret. */
  readonly secrets?: readonly string[];
}

interface Sighting extends Tally {
  /** This is the time of the last such line, counted from the journal's start. */
  readonly at: number;
}

/** These limits bound the work for one line, and the memory for a journal. */
const [LONGEST_LINE, MOST_SHAPES] = [2000, 5000];
const [MOST_UNKNOWN, MOST_LAST] = [10, 10];

/** The dots let a secret that was cut in two be recognised. */
const shorten = (line: string): string => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}...` : line);
/** Lines that differ only in numbers and ids are the same line. */
const toShape = (text: string): string => text.replace(/\b[0-9a-f]{8,}\b|\d+/g, "0").slice(0, 300);

function see<K>(sightings: Map<K, Sighting>, key: K, at: number, text: string): void {
  const count = sightings.get(key)?.count ?? 0;
  if (count > 0 || sightings.size < MOST_SHAPES) sightings.set(key, { count: count + 1, at, text });
}

function tallies(sightings: ReadonlyMap<string, Sighting>, quoted: (text: string) => string, most?: number): Tally[] {
  const ranked = [...sightings.values()].sort((a, b) => b.count - a.count || b.at - a.at);
  return ranked.slice(0, most).map(({ text, count }) => ({ text: quoted(text), count }));
}

export async function triage(
  lines: AsyncIterable<string> | Iterable<string>,
  skip: readonly string[] = [],
  { node, isBootstrap = true, hasControlPlane = false, secrets }: Origin = {},
): Promise<Triage> {
  const quoted = (text: string): string => excerpt(hideSecrets(text, secrets), 200);
  const patterns = PATTERNS.filter(({ cause }) => isBootstrap || !cause?.isOnlyOnBootstrap);
  const last: string[] = [];
  const journal = new Journal();
  const causes = new Map<Cause, Sighting>();
  const [noise, unknown] = [new Map<string, Sighting>(), new Map<string, Sighting>()];
  let [total, now, complete, isTornDown] = [0, 0, false, false];
  let start: number | undefined;
  for await (const line of lines) {
    if (line.trim() === "") continue;
    const { at, isSinceBoot, text } = journal.read(shorten(line).replace(NO_BREAK_SPACE, " "));
    total += 1;
    if (last.push(text) > MOST_LAST) last.shift();
    if (isSinceBoot) start = 0;
    else if (start !== undefined) start += Number(CLOCK_STEP.exec(text)?.[1] ?? 0) * 1000;
    if (at !== undefined) now = at - (start ??= at);
    complete ||= COMPLETE.test(text);
    isTornDown ||= TEARDOWN.test(text);
    const { cause, noise: kind } = patterns.find(({ match }) => match.test(text)) ?? {};
    const isDue = cause && now >= (cause.afterMinutes ?? -Infinity) * MINUTE_MS && !(cause.untilTeardown && isTornDown);
    if (isDue) see(causes, cause, now, text);
    else if (kind) see(noise, kind, now, kind);
    else if (ALARMING.test(text)) see(unknown, toShape(text), now, text);
  }

  const findings = [...causes].map(([cause, { count, at, text }]) => {
    const { rule, lastsMinutes = 10, meaning } = cause;
    const fix = (hasControlPlane && cause.laterFix) || cause.fix;
    const isCurrent = !complete && now - at <= lastsMinutes * MINUTE_MS;
    const when = start === undefined ? "" : `, last ${duration(at)} into the journal`;
    const message = `${meaning} (${counted(count, "line")}${node ? ` on ${node}` : ""}${when}): ${quoted(text)}`;
    const over = complete ? "Bootstrap completed all the same." : "It has passed since.";
    return named(rule, faultIf(isCurrent, "", message, isCurrent ? fix : `${over} ${fix}`));
  });
  return {
    lines: total,
    minutes: start === undefined ? undefined : Math.round(now / MINUTE_MS),
    complete,
    noise: tallies(noise, String),
    unknown: tallies(unknown, quoted, MOST_UNKNOWN),
    last: last.map(quoted),
    findings: inOrder(findings.filter(({ rule }) => !skip.includes(rule))),
  };
}
