/** What a refresh found to differ between the site's settings and the cluster. The plan and the review both read it. */
import { type State, list, optional, required, string } from "../../../model/attributes";
import { groupBy } from "../../../model/review/values";
import type { Effect, NodeEffect } from "../node-effects";

export const waitingAttributes = {
  key: required(string),
  /** This is the key again, or for a manifest its object. */
  subject: required(string),
  difference: required(string),
  effect: required(string),
  roles: required(list(string)),
  /** The change cannot be made, for this reason. */
  refusal: optional(string),
};

export type Waiting = State<typeof waitingAttributes>;

/** These two stand in the place of a key: a rollout is still to be awaited, or only the record is to be written. */
export const UNFINISHED = "rollout";
export const UNRECORDED = "record";

export interface WaitingGroup extends NodeEffect {
  readonly key: string;
  readonly subject: string;
  readonly differences: readonly string[];
}

export function groupWaiting(waiting: readonly Waiting[]): WaitingGroup[] {
  return [...groupBy(waiting, ({ subject }) => subject)].map(([subject, entries]) => ({
    subject,
    key: entries[0]?.key ?? subject,
    effect: (entries.find(({ effect }) => effect !== "none")?.effect ?? "none") as Effect,
    roles: [...new Set(entries.flatMap(({ roles }) => roles))],
    differences: entries.map(({ difference }) => `${difference}.`),
  }));
}
