/** This module defines a live check, and the problems and errors with which it answers. */
import type { SiteError } from "../model/errors";
import type { Finding } from "../model/findings";
import { LIVE_RULES, LOG_RULES, type LiveRule } from "../model/rules/live-catalog";
import type { Topology } from "../model/topology";
import type { Survey } from "./survey";

/** A deploy has two gates: "surroundings" before anything is written, and "boot" before the first node starts. */
export type Stage = "surroundings" | "boot";

export type Problem = Omit<Finding, "rule">;

export interface Check {
  /**
   * These gates run the check. "resource" means that the resource concerned refuses the same fault by itself. `doctor`
   * runs every check.
   */
  readonly gates: readonly (Stage | "resource")[];
  /** Tells whether the check applies to a site. @default - every site */
  readonly applies?: (topology: Topology) => boolean;
  /**
   * If this is true, an error must be seen twice, since a deploy under way can cause it for a moment, as in a restart.
   */
  readonly twice?: boolean;
  /** Throws `NotYet` when there is nothing to check yet, and any other error when it cannot tell. */
  findProblems(survey: Survey): AsyncIterable<Problem> | Iterable<Problem>;
}

export type Checks<Rules> = { readonly [Rule in keyof Rules]: Check };

export const BOTH_GATES: readonly Stage[] = ["surroundings", "boot"];

/** A check throws this when what it looks at does not exist yet, or no longer matters. */
export class NotYet extends Error {}

/** A check throws this when it lacks the evidence to say either yes or no. */
export class CannotTell extends Error {}

export const fault = (path: string, message: string, fix: string): Problem => faultIf(true, path, message, fix);
export const risk = (path: string, message: string, fix: string): Problem => faultIf(false, path, message, fix);

export function faultIf(isError: boolean, path: string, message: string, fix: string): Problem {
  return { severity: isError ? "error" : "warning", path, message, fix };
}

/** Turns a client's error into a check's problem. */
export const refusal = (path: string, { summary, remedy }: Pick<SiteError, "summary" | "remedy">): Problem =>
  fault(path, summary, remedy);

export function named(rule: LiveRule, { severity, ...problem }: Problem): Finding {
  return { severity, rule, ...problem };
}

/** These two only say that bootkube is failing. Every other line of a journal explains a silent API or node. */
const LOG_SYMPTOMS: readonly string[] = ["log-control-plane-stall", "log-restart-loop"] satisfies LiveRule[];
const LOG_CAUSES = Object.keys(LOG_RULES).filter((rule) => !LOG_SYMPTOMS.includes(rule));
const ORDER = [
  ...new Set(Object.keys(LIVE_RULES).flatMap((rule) => (rule === "api-down" ? [...LOG_CAUSES, rule] : rule))),
];
const MOST_PER_RULE = 4;

/** Sorts errors before warnings and causes before consequences, and keeps only the first few findings of each rule. */
export function inOrder(findings: readonly Finding[]): Finding[] {
  // A journal's warning has passed, or may be a workload's, so it comes after the others.
  const group = ({ severity, rule }: Finding): number => (severity === "error" ? 0 : rule in LOG_RULES ? 2 : 1);
  const rank = (finding: Finding): number => group(finding) * ORDER.length + ORDER.indexOf(finding.rule);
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
