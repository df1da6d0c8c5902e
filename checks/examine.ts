/** This module runs checks concurrently, and sorts their findings. */
import { setTimeout as sleep } from "node:timers/promises";
import { describeCause } from "../model/errors";
import { type Finding, isError } from "../model/findings";
import type { LiveRule } from "../model/rules/live-catalog";
import { CannotTell, type Check, NotYet, type Problem, inOrder, named } from "./check";
import type { Survey } from "./survey";
import { excerpt } from "./words";

export interface Unchecked {
  readonly rule: LiveRule;
  readonly reason: string;
}

export interface Examination {
  readonly findings: Finding[];
  /** These rules were checked, and found nothing. */
  readonly passed: LiveRule[];
  /** These rules could not be checked, for lack of evidence. */
  readonly unchecked: Unchecked[];
}

export type Selection = readonly (readonly [LiveRule, Check])[];

const SECOND_LOOK_AFTER_MS = 1000;

async function secondLook(survey: Survey): Promise<Survey> {
  await sleep(SECOND_LOOK_AFTER_MS);
  return survey.again();
}

export function isSkipped({ topology, props }: Survey, rule: LiveRule): boolean {
  return topology.site.skipChecks.includes(rule) || props.skip?.includes(rule) === true;
}

/**
 * Replaces `problems` with those of a second look. An error counts only at the same key, since a deploy moves from node
 * to node.
 */
async function confirm(check: Check, survey: Survey, problems: Problem[]): Promise<void> {
  const seen = new Set(problems.splice(0).map(({ path }) => path));
  let once: Problem | undefined;
  for await (const problem of check.findProblems(await survey.ask(secondLook))) {
    if (isError(problem) && !seen.has(problem.path)) once = problem;
    else problems.push(problem);
  }
  if (once) throw new CannotTell(`Seen in only one of two looks: ${once.message}`);
}

async function runCheck(survey: Survey, rule: LiveRule, check: Check): Promise<Examination> {
  const problems: Problem[] = [];
  let unchecked: Unchecked[] | undefined;
  try {
    // Problems are collected one by one, so that those found before the check throws still count.
    for await (const problem of check.findProblems(survey)) problems.push(problem);
    if (check.twice && problems.some(isError)) await confirm(check, survey, problems);
  } catch (error) {
    // An answer of a shape that nobody foresaw must not hide the other checks' findings, nor stop a deploy.
    unchecked = error instanceof NotYet ? [] : [{ rule, reason: excerpt(describeCause(error)) }];
  }
  return {
    findings: problems.map((problem) => named(rule, problem)),
    passed: unchecked || problems.length > 0 ? [] : [rule],
    unchecked: unchecked ?? [],
  };
}

export function combine(parts: readonly Examination[]): Examination {
  return {
    findings: inOrder(parts.flatMap(({ findings }) => findings)),
    passed: parts.flatMap(({ passed }) => passed),
    unchecked: parts.flatMap(({ unchecked }) => unchecked),
  };
}

export async function examine(survey: Survey, selection: Selection): Promise<Examination> {
  // The state is read first, so that an unreadable one fails the command once instead of every check.
  await survey.deployment();
  const chosen = selection.filter(
    ([rule, { applies }]) => !isSkipped(survey, rule) && applies?.(survey.topology) !== false,
  );
  return combine(await Promise.all(chosen.map(([rule, check]) => runCheck(survey, rule, check))));
}
