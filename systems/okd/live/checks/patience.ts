import type { Survey } from "../../../../checks/survey";
import { MINUTE_MS } from "../../../../checks/words";
import type { Condition } from "../../kubernetes";
import { isOverdue } from "./questions";

/** After how many minutes a state that every install passes through is worth a warning, and after how many an error. */
export type Limits = readonly [warning: number, error: number];

export interface Wait {
  readonly ms: number;
  readonly isError: boolean;
}

/** Judges a wait that began at some time. Undefined while it is normal. Past the site's time limit, none is. */
export async function patience(survey: Survey): Promise<(since: number, limits: Limits) => Wait | undefined> {
  const overdue = await survey.ask(isOverdue);
  return (since, [warning, error]) => {
    const ms = Math.max(0, survey.now() - since) || 0;
    return overdue || ms >= warning * MINUTE_MS ? { ms, isError: overdue || ms >= error * MINUTE_MS } : undefined;
  };
}

export const changedAt = (condition: Condition | undefined): number =>
  Date.parse(condition?.lastTransitionTime ?? condition?.lastUpdateTime ?? "");
