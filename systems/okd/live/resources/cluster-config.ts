/** The part of `okdsite_cluster` by which a managed cluster follows the SSH key, the proxy, the manifests and the rest. */
import type { State } from "../../../../model/attributes";
import { SETTING_KEYS, type SettingKey, type Settings, listChangedKeys } from "../../../../model/cluster-settings";
import { SiteError, describeCause } from "../../../../model/errors";
import { redact } from "../../../../model/redact";
import { PROBE_MS } from "../../../../model/time";
import { createOperationContext } from "../../../../operations/context";
import { checkWayOut } from "../../../../operations/guards/way-out";
import { isApiFailure } from "../../../../operations/health";
import { followSettings, refuseSettings } from "../../../../operations/settings";
import { isAbsentFile } from "../../../../project/local-files";
import { type Change, isKnown } from "../../../../provider/protocol/types";
import type { SiteContext } from "../../../../provider/session";
import type { cluster } from "../../attributes";
import { describeEffect } from "../../node-effects";
import { UNFINISHED, UNRECORDED, type Waiting, groupWaiting } from "../../settings/waiting";
import { type SettingsComparison, compareSettings, isRecordStale } from "../settings";

type Cluster = State<typeof cluster.attributes>;

function listWaiting(comparison: SettingsComparison, context: SiteContext): Waiting[] {
  const { steps, unreadable, record } = comparison;
  const entry = (key: string, difference: string, refusal: string | null = null): Waiting => ({
    key,
    subject: key,
    difference,
    effect: "none",
    roles: [],
    refusal,
  });
  const waiting: Waiting[] = steps.map((step) => ({
    ...entry(step.key, step.difference, step.refusal),
    subject: step.subject,
    effect: step.effect,
    roles: [...step.roles],
  }));
  for (const [key, failure] of unreadable) {
    const { summary, remedy } = failure;
    // A machine that only plans may lack a file.
    if (isAbsentFile(failure)) context.warn(`${key} was not compared with the cluster`, summary);
    else waiting.push(entry(key, summary, `${summary} ${remedy.replace(/\.$/, "")}`));
  }
  if (record.rollout) return [entry(UNFINISHED, "An earlier deploy did not see its rollout end"), ...waiting];
  // A cluster that has never followed a change has only the installer's record, which is enough.
  const isDue =
    waiting.length === 0 &&
    isRecordStale({ ...comparison, record: { ...record, isBundleClaimed: comparison.next.isBundleClaimed } });
  return isDue ? [entry(UNRECORDED, "The cluster has these settings already")] : waiting;
}

/**
 * Anything here makes the plan update the resource. The settings come from the provider, which sees today's
 * configuration, so the answer also holds for an edit and for the plan that turns manageCluster on.
 */
export async function readWaitingSettings(state: Cluster, context: SiteContext): Promise<Waiting[] | null> {
  const { provider } = context;
  const settings = provider.clusterSettings(state.cluster);
  if (!settings) return null;
  try {
    const comparison = await compareSettings(provider.kubernetes(state, PROBE_MS), settings, provider.projectDir);
    const waiting = listWaiting(comparison, context);
    return waiting.length > 0 ? waiting : null;
  } catch (error) {
    if (!isApiFailure(error)) throw error;
    context.warn("The cluster's settings were not compared with the site", `Its API fails: ${describeCause(error)}`);
    return null;
  }
}

/** Lists the keys and objects that the plan shows a change to. */
function listPlanned(prior: Cluster, settings: unknown): string[] {
  const edited = prior.settings ? listChangedKeys(prior.settings, settings) : [];
  return [...edited, ...(prior.settings_waiting ?? []).map(({ subject }) => subject)];
}

const pickKeys = (names: readonly string[]): SettingKey[] => SETTING_KEYS.filter((key) => names.includes(key));

export async function planConfig({ prior, planned, replace }: Change<Cluster>, context: SiteContext): Promise<void> {
  planned.settings_waiting = null;
  const { settings } = planned;
  if (!prior || replace.size > 0 || settings === null) return;
  const waiting = prior.settings_waiting ?? [];
  // `cdktf deploy` shows no review, so its plan says in a warning what the nodes will go through.
  for (const group of groupWaiting(waiting).filter(({ effect }) => effect === "reboot"))
    context.warn(`The change to ${group.subject} ${describeEffect(group)}`, group.differences.join(" "));
  // Terraform also plans before a destroy, which no setting may stand in the way of. The apply refuses all the same.
  if (context.provider.cluster(prior.cluster)?.allow_destroy) return;
  const refusals = waiting.flatMap(({ refusal }) => refusal ?? []);
  if (refusals.length > 0) throw refuseSettings(refusals);
  if (!isKnown<Settings>(settings)) return;
  await checkWayOut(
    { cluster: prior.cluster, settings, keys: pickKeys(listPlanned(prior, settings)), isPlan: true },
    context,
  );
}

export async function applyConfig(state: Cluster, prior: Cluster, context: SiteContext): Promise<void> {
  const { provider } = context;
  const { cluster, settings } = state;
  if (!settings) return;
  const planned = listPlanned(prior, settings);
  if (planned.length === 0) return;
  try {
    await followSettings(
      {
        settings,
        planned,
        projectDir: provider.projectDir,
        checkWayOut: (keys) => checkWayOut({ cluster, settings, keys }, context),
      },
      { ...createOperationContext(state, context), warn: (summary, detail) => context.warn(summary, detail) },
    );
  } catch (error) {
    if (!isApiFailure(error)) throw error;
    throw new SiteError(
      `The cluster cannot follow ${planned.join(", ")}, because its API fails: ${redact(describeCause(error), [])}`,
      "`okd-site status` shows what is wrong. Deploy again once the API answers.",
    );
  }
}
