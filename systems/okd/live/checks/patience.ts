import type { Survey } from "../../../../checks/survey";
import { MINUTE_MS } from "../../../../model/time";
import type { Condition } from "../../kubernetes";
import { isOverdue } from "./questions";

/** A state that every install passes through becomes a warning, and then an error, after these numbers of minutes. */
export type Limits = readonly [warning: number, error: number];

export interface Wait {
  readonly ms: number;
  readonly isError: boolean;
}

/**
 * Returns a function that rates a wait, and gives undefined while it is normal. Past the site's time limit, every wait
 * is an error.
 */
export async function createWaitRater(survey: Survey): Promise<(since: number, limits: Limits) => Wait | undefined> {
  const overdue = await survey.ask(isOverdue);
  return (since, [warning, error]) => {
    const ms = Math.max(0, survey.now() - since) || 0;
    return overdue || ms >= warning * MINUTE_MS ? { ms, isError: overdue || ms >= error * MINUTE_MS } : undefined;
  };
}

export const changedAt = (condition: Condition | undefined): number =>
  Date.parse(condition?.lastTransitionTime ?? condition?.lastUpdateTime ?? "");
