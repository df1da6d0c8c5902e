import { resolveSite } from "../../model/site/check";
import { readPlan } from "../../review/plan";
import { predictPlan } from "../../review/predict";
import { type Report, buildReport } from "../../review/report";
import { type Draft, sample } from "../support/sites";

export type Edit = (site: Draft) => unknown;

export function edited(site: Draft, ...edits: Edit[]): Draft {
  const copy = structuredClone(site);
  for (const edit of edits) edit(copy);
  return copy;
}

export function between(base: Draft, head: Draft): Report {
  const [old, fresh] = [base && resolveSite(base), head && resolveSite(head)];
  // cdktf records a stack trace for every token, and Jest would map each to its source.
  const capture = jest.spyOn(Error, "captureStackTrace").mockReturnValue();
  try {
    return buildReport(predictPlan(old, fresh));
  } finally {
    capture.mockRestore();
  }
}

export const reviewEdit = (edit: Edit, base: Draft = sample()) => between(base, edited(base, edit));

export const lines = ({ changes }: Pick<Report, "changes">) =>
  changes.map(({ risk, summary, drift }) => `${risk}${drift ? " drift" : ""}: ${summary}`);

/** One entry of a plan's resource_changes. */
export const resource = (address: string, actions: string, change: Draft = {}, more: Draft = {}) => ({
  address,
  type: address.replace(/^data\./, "").split(".")[0],
  change: { actions: actions.split(" "), ...change },
  ...more,
});

export const planOf = (resources: Draft[], more: Draft = {}) => ({
  format_version: "1.2",
  planned_values: {},
  resource_changes: resources,
  ...more,
});

export const reviewPlan = (resources: Draft[], more?: Draft) =>
  buildReport(readPlan(planOf(resources, more), "plan.json"));

export const addWorker: Edit = (site) => (site.workers.nodes["worker-2"] = "192.168.50.23");
