/** Follows a command on a running cluster. */
import type { Survey } from "../../checks/survey";
import type { OperationContext } from "../../operations/context";
import { Progress } from ".";
import type { Stage } from "./board";
import { SiteWatch } from "./watch";

export interface FollowedStage extends Stage {
  /** What the view shows of the cluster. A stop's own doing is no finding, and a backup changes no node. */
  readonly shows: "nothing" | "nodes" | "nodes and findings";
}

/** Runs `work` with a context whose steps appear above the view. */
export async function followOperation<C extends OperationContext & { readonly createSurvey: () => Survey }, T>(
  context: C,
  stage: FollowedStage,
  work: (context: C) => Promise<T>,
): Promise<T> {
  let isDone = false;
  const progress = await Progress.start({
    stages: [stage],
    watches: stage.shows === "nothing" ? [] : [new SiteWatch(context.createSurvey)],
    readState: () => (isDone ? "done" : "running"),
    isWaiting: () => !isDone && stage.shows === "nodes and findings",
    interrupt: context.signal,
  });
  try {
    const result = await work({ ...context, report: (line) => progress.screen.say(line) });
    isDone = true;
    return result;
  } finally {
    await progress.finish(isDone);
  }
}
