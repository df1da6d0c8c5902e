/** The part of `okdsite_cluster` by which a managed cluster follows `release`. */
import type { State } from "../../../../model/attributes";
import { SiteError, describeCause } from "../../../../model/errors";
import { checked } from "../../../../model/formats";
import { isOlder } from "../../../../model/release";
import { PROBE_MS } from "../../../../model/time";
import { takeBackup } from "../../../../operations/backup";
import { createOperationContext } from "../../../../operations/context";
import { isApiFailure } from "../../../../operations/health";
import { upgradeCluster } from "../../../../operations/upgrade";
import { checkHostCpus } from "../../../../operations/upgrade-cpu";
import { type Change, type Planned, UNKNOWN, isKnown } from "../../../../provider/protocol/types";
import { type SiteContext, known } from "../../../../provider/session";
import type { cluster } from "../../attributes";
import { type ClusterVersion, findCompletedRelease } from "../../cluster-version";
import { PATHS } from "../../kubernetes";
import { type UpgradeWish, mayStillUseRunc, requireUnblocked } from "../../upgrade-blockers";
import { readUpgradeFacts, readUpgradeState } from "../client/upgrade";
import { installerFor, requireInstaller } from "../installer/binary";
import { Unpublished } from "../installer/find";

type Cluster = State<typeof cluster.attributes>;

function deriveWish(state: Cluster, release: string, { provider }: SiteContext): UpgradeWish {
  const { upgrade_acknowledge, upgrade_force } = known(provider.cluster(state.cluster));
  return {
    release: checked("name", release, "The release"),
    acknowledge: upgrade_acknowledge ?? [],
    force: upgrade_force,
  };
}

/** A release counts once its pools are done, so that a deploy which was interrupted before that waits again. */
export async function readRunningRelease(state: Cluster, { provider }: SiteContext): Promise<string | null> {
  if (!provider.cluster(state.cluster)?.manage_cluster) return state.running_release;
  try {
    const client = provider.kubernetes(state, PROBE_MS);
    const version = await client.request<ClusterVersion>("GET", PATHS.version);
    const completed = findCompletedRelease(version) ?? null;
    if (completed === state.running_release) return completed;
    const isRolling = (await readUpgradeState(client, version))?.phase === "rolling";
    const wasUpgraded = (version.status?.history?.length ?? 0) > 1;
    return isRolling && wasUpgraded ? (state.running_release ?? completed) : completed;
  } catch (error) {
    if (!isApiFailure(error)) throw error;
    // What a silent cluster last said must not start an upgrade, or block a plan that changes no release.
    return state.running_release === state.release ? state.running_release : null;
  }
}

/** Only an edit can ask for an older release. A cluster that someone has upgraded with `oc` is left where it is. */
function isUpgradeDue({ release: applied, running_release: running }: Cluster, release: string): boolean {
  if (running === null) return applied !== null && applied !== release;
  return running !== release && (applied !== release || isOlder(running, release));
}

/** It decides from the refreshed state alone, since Terraform plans again during the apply and wants the same answer. */
export async function planRelease({ prior, planned, replace }: Change<Cluster>, context: SiteContext): Promise<void> {
  const { release } = planned;
  if (!prior || release === null) {
    planned.running_release = release;
    return;
  }
  if (replace.size > 0) return;
  if (release === UNKNOWN)
    throw new SiteError(
      "With manageCluster, release must be known when planning.",
      "Give a plain value or a variable.",
    );
  if (isUpgradeDue(prior, release)) {
    await checkUpgrade(prior, planned, deriveWish(prior, release, context), context);
    planned.running_release = release;
  } else if (prior.running_release !== null && prior.running_release !== release) {
    context.warn(
      `The cluster runs ${prior.running_release}, which is newer than the site's ${release}`,
      `Set release to ${prior.running_release}. Until then, a reinstall would go back to ${release}.`,
    );
  }
}

async function checkUpgrade(
  prior: Cluster,
  { egress }: Planned<Cluster>,
  wish: UpgradeWish,
  context: SiteContext,
): Promise<void> {
  const { provider, signal } = context;
  const { release } = wish;
  const facts = await readUpgradeFacts(provider.kubernetes(prior)).catch((error: unknown) => {
    if (!isApiFailure(error)) throw error;
    throw new SiteError(
      `The upgrade to ${release} cannot be checked, because the cluster's API fails: ${describeCause(error)}`,
      "Start the cluster and deploy again, or put release back to deploy the other changes.",
    );
  });
  const waived = requireUnblocked(facts, wish);
  if (facts.version.status?.desired?.version === release) return;
  await checkHostCpus(facts.running, release, prior.cluster, context);
  if (wish.force === release)
    context.warn(
      `upgrade.force waives the signature of ${release}, and everything that blocks it`,
      waived.map(({ message, rule }) => `${message} [${rule}]`).join("\n") || "Nothing blocks it at present.",
    );
  if (mayStillUseRunc(facts, release))
    context.warn(
      `A cluster of this age may still use runc, which the nodes of ${release} lack`,
      "The first builds of 4.20 do not switch it to crun, and their nodes then fail. Read okd-project/okd#2255 first.",
    );
  const isOffered = facts.version.status?.availableUpdates?.some(({ version }) => version === release);
  if (isOffered || !isKnown<Cluster["egress"]>(egress)) return;
  try {
    await requireInstaller(release, provider.egress(egress), signal);
  } catch (error) {
    if (error instanceof Unpublished) throw error;
    // A machine that only plans may lack a way out.
    context.warn(
      `Whether ${release} is published could not be checked: ${describeCause(error)}`,
      "The machine that applies this plan downloads its installer, which names the release's image.",
    );
  }
}

/** Upgrades only if the plan said so. */
export async function applyRelease(planned: Cluster, prior: Cluster, context: SiteContext): Promise<void> {
  const { provider, signal } = context;
  const { release, running_release } = planned;
  if (release === null || running_release === prior.running_release) return;
  const operation = createOperationContext(planned, context);
  await upgradeCluster(
    {
      ...deriveWish(planned, release, context),
      findImage: async () => (await installerFor(release, provider.egress(planned.egress), signal)).releaseImage,
      backUp: () =>
        takeBackup(operation, { projectDir: provider.projectDir, reason: `before the upgrade to ${release}` }),
      timeoutMinutes: known(provider.cluster(planned.cluster)).minutes.upgrade,
    },
    operation,
  );
}
