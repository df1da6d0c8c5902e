/** Makes a cluster follow the site's settings. The cluster keeps the record, so any run can be interrupted and repeated. */
import type { SettingKey, Settings } from "../model/cluster-settings";
import { SiteError } from "../model/errors";
import { compareSettings, isRecordStale, saveRecord } from "../systems/okd/live/settings";
import { STAGES, type Step } from "../systems/okd/live/settings/step";
import { widenRecord } from "../systems/okd/settings/record";
import { type RolloutContext, hasDegradedPool, prepareRollout, waitForRollout } from "./config-rollout";

export interface SettingsChange {
  readonly settings: Settings;
  readonly projectDir: string;
  /** The plan showed a change to these keys and objects. Nothing else is touched. */
  readonly planned: readonly string[];
  /** Throws if the nodes could not pull their images once these keys have changed. */
  readonly checkWayOut: (keys: readonly SettingKey[]) => Promise<void>;
}

export function refuseSettings(refusals: readonly string[]): SiteError {
  const [first, ...others] = [...new Set(refusals)].map((refusal) => `${refusal}.`);
  return new SiteError(
    `${first} [settings-refused]`,
    [...others, "No setting was changed. Correct that, and deploy again."].join("\n"),
  );
}

export async function followSettings(change: SettingsChange, context: RolloutContext): Promise<void> {
  const { client, report, warn } = context;
  const { settings, projectDir, planned } = change;
  const comparison = await compareSettings(client, settings, projectDir);
  const { steps, unreadable, record, next } = comparison;
  for (const [key, error] of unreadable) if (planned.includes(key)) throw error;
  const isPlanned = ({ key, subject }: Step): boolean => planned.includes(key) || planned.includes(subject);
  const [due, left] = [steps.filter(isPlanned), steps.filter((step) => !isPlanned(step))];
  const refusals = due.flatMap(({ refusal }) => refusal ?? []);
  if (refusals.length > 0) throw refuseSettings(refusals);
  await change.checkWayOut(due.map(({ key }) => key));

  const isRepair = record.rollout !== undefined;
  if (record.rollout && !(due.length > 0 && (await hasDegradedPool(context))))
    // With a step still due, the earlier run may have stopped before its write, so no new config is awaited.
    await waitForRollout("an earlier deploy's settings", due.length > 0 ? {} : record.rollout, context);
  const widened = { ...widenRecord(record, next), rollout: undefined };
  for (const stage of STAGES) {
    const staged = due.filter((step) => step.stage === stage);
    if (staged.length === 0) continue;
    const what = [...new Set(staged.map(({ key }) => key))].join(", ");
    const roles = staged.flatMap((step) => step.roles);
    const rollout = roles.length > 0 ? await prepareRollout(what, roles, isRepair, context) : undefined;
    await saveRecord(client, { ...widened, rollout });
    report(`Changing ${what} in the cluster.`);
    for (const step of staged) await step.write();
    if (rollout) await waitForRollout(what, rollout, context);
  }
  if (left.length > 0) {
    await saveRecord(client, widened);
    const lines = left.map(({ difference }) => `${difference}.`);
    return warn(
      "Some settings differ that the plan did not show, so they were left",
      [...lines, "Deploy again."].join("\n"),
    );
  }
  await comparison.claimBundle();
  if (due.length > 0 || isRecordStale(comparison)) await saveRecord(client, next);
}
