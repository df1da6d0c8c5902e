/** Runs checks side by side, and sorts what they say. */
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
  /** The rules that were judged, and found nothing. */
  readonly passed: LiveRule[];
  /** The rules that lacked the evidence. */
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

/** Replaces `problems` with those of a second look. A deploy moves from node to node, so an error must be at the same key. */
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
    // One by one, so that what a check found before it could go no further still counts.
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

function together(parts: readonly Examination[]): Examination {
  return {
    findings: inOrder(parts.flatMap(({ findings }) => findings)),
    passed: parts.flatMap(({ passed }) => passed),
    unchecked: parts.flatMap(({ unchecked }) => unchecked),
  };
}

export async function examine(survey: Survey, selection: Selection): Promise<Examination> {
  // A state that cannot be read is the command's failure, and not each check's.
  await survey.deployment();
  const chosen = selection.filter(
    ([rule, { applies }]) => !isSkipped(survey, rule) && applies?.(survey.topology) !== false,
  );
  return together(await Promise.all(chosen.map(([rule, check]) => runCheck(survey, rule, check))));
}
