/** What a live check is, and the words in which it answers. */
import type { SiteError } from "../model/errors";
import type { Finding } from "../model/findings";
import { LIVE_RULES, type LiveRule } from "../model/rules/live-catalog";
import type { Topology } from "../model/topology";
import type { Survey } from "./survey";

/** A deploy's gates: before anything is written, and before the first node starts. */
export type Stage = "surroundings" | "boot";

export type Problem = Omit<Finding, "rule">;

export interface Check {
  /** The gates that run it. "resource": the resource concerned refuses the same by itself. `doctor` runs every check. */
  readonly gates: readonly (Stage | "resource")[];
  /** @default - every site */
  readonly applies?: (topology: Topology) => boolean;
  /** What it finds may be the work of a deploy under way, such as a restart, so an error must be seen twice. */
  readonly twice?: boolean;
  /** Throws `NotYet` when there is nothing to check yet, and any other error when it cannot tell. */
  findProblems(survey: Survey): AsyncIterable<Problem> | Iterable<Problem>;
}

export type Checks<Rules> = { readonly [Rule in keyof Rules]: Check };

export const BOTH_GATES: readonly Stage[] = ["surroundings", "boot"];

/** What a check looks at does not exist yet, or no longer matters. */
export class NotYet extends Error {}

/** A check lacks the evidence to say either yes or no. */
export class CannotTell extends Error {}

export const fault = (path: string, message: string, fix: string): Problem => faultIf(true, path, message, fix);
export const risk = (path: string, message: string, fix: string): Problem => faultIf(false, path, message, fix);

export function faultIf(isError: boolean, path: string, message: string, fix: string): Problem {
  return { severity: isError ? "error" : "warning", path, message, fix };
}

/** A client's own refusal, as a finding. */
export const refusal = (path: string, { summary, remedy }: Pick<SiteError, "summary" | "remedy">): Problem =>
  fault(path, summary, remedy);

export function named(rule: LiveRule, { severity, ...problem }: Problem): Finding {
  return { severity, rule, ...problem };
}

const ORDER = Object.keys(LIVE_RULES);
const MOST_PER_RULE = 4;

/** Errors before warnings, causes before consequences, and no more of one rule than a person reads. */
export function inOrder(findings: readonly Finding[]): Finding[] {
  const rank = ({ severity, rule }: Finding): number => (severity === "error" ? 0 : ORDER.length) + ORDER.indexOf(rule);
  const ranks = [...new Set(findings.map(rank))].sort((a, b) => a - b);
  return ranks.flatMap((each) => {
    const alike = findings.filter((finding) => rank(finding) === each);
    const more = alike.length - MOST_PER_RULE;
    return alike
      .slice(0, MOST_PER_RULE)
      .map((finding, index) =>
        more > 0 && index === MOST_PER_RULE - 1
          ? { ...finding, message: `${finding.message} There ${more === 1 ? "is" : "are"} ${more} more like it.` }
          : finding,
      );
  });
}
