/** Upgrades a cluster. The cluster does the work, so a run that is interrupted only has to find its place again. */
import { SiteError, describeCause } from "../model/errors";
import { isSameMinor } from "../model/release";
import { MINUTE_MS } from "../model/time";
import { poll } from "../net/retry";
import {
  type ClusterVersion,
  findRefusal,
  renderUpgradePatch,
  renderWithdrawalPatch,
} from "../systems/okd/cluster-version";
import { PATHS, findCondition } from "../systems/okd/kubernetes";
import { ADMIN_ACKS, readUpgradeFacts, readUpgradeState } from "../systems/okd/live/client/upgrade";
import {
  type UpgradeFacts,
  type UpgradeWish,
  isForced,
  listClosedGates,
  requireUnblocked,
} from "../systems/okd/upgrade-blockers";
import type { OperationContext } from "./context";
import { isApiFailure, requireHealth } from "./health";
import { requireRunningCpus } from "./upgrade-cpu";

export interface Upgrade extends UpgradeWish {
  /** The release's image by digest. It is asked only if the cluster's update service does not offer the release. */
  readonly findImage: () => Promise<string>;
  readonly backUp: () => Promise<unknown>;
  readonly timeoutMinutes: number;
}

const ACKNOWLEDGEMENT_MS = 5 * MINUTE_MS;

/** Returns when the cluster has completed the release and its pools are done. */
export async function upgradeCluster(upgrade: Upgrade, context: OperationContext): Promise<void> {
  const facts = await readUpgradeFacts(context.client);
  const { spec, status } = facts.version;
  const { version, force = false } = spec?.desiredUpdate ?? {};
  const isRequested = version === upgrade.release && force === isForced(upgrade);
  if (!isRequested && status?.desired?.version !== upgrade.release) await requestUpgrade(upgrade, facts, context);
  await waitForUpgrade(upgrade, context);
}

async function requestUpgrade(upgrade: Upgrade, facts: UpgradeFacts, context: OperationContext): Promise<void> {
  const { client, signal, report } = context;
  const { release } = upgrade;
  const gate = { refusal: `The upgrade to ${release} is not started` };
  requireUnblocked(facts, upgrade);
  await requireRunningCpus(facts.running, release, context);
  await requireHealth(client, gate);
  const offered = facts.version.status?.availableUpdates?.find(({ version }) => version === release);
  const image = offered?.image ?? (await upgrade.findImage());
  await upgrade.backUp();
  await acknowledge(upgrade, facts, context);
  // The download and the backup take minutes.
  await requireHealth(client, gate);
  if (signal.aborted) throw new SiteError(`${gate.refusal}, because the deploy was interrupted.`, "Deploy again.");
  report(`Asking the cluster to upgrade from ${facts.running} to ${release}.`);
  await client.request(
    "PATCH",
    PATHS.version,
    renderUpgradePatch({ version: release, image, force: isForced(upgrade) }),
  );
}

/** Only a gate that is closed now is opened, so a key that is listed ahead of its time acknowledges nothing unread. */
async function acknowledge(upgrade: Upgrade, facts: UpgradeFacts, { client, signal }: OperationContext): Promise<void> {
  const keys = listClosedGates(facts, upgrade.release)
    .map(([key]) => key)
    .filter((key) => upgrade.acknowledge.includes(key));
  if (keys.length > 0)
    await client.request("PATCH", ADMIN_ACKS, { data: Object.fromEntries(keys.map((key) => [key, "true"])) });
  if (isForced(upgrade) || isSameMinor(facts.running, upgrade.release)) return;
  // The cluster refuses the request until it has noticed. If it never does, its refusal says why.
  const hasNoticed = async (): Promise<true | undefined> => {
    const version = await client.request<ClusterVersion>("GET", PATHS.version);
    return findCondition(version, "Upgradeable")?.reason === "AdminAckRequired" ? undefined : true;
  };
  await poll(hasNoticed, ACKNOWLEDGEMENT_MS, signal);
}

/** What is still missing, or undefined. */
async function findMissing(upgrade: Upgrade, { client }: OperationContext): Promise<string | undefined> {
  const { release } = upgrade;
  const version = await client.request<ClusterVersion>("GET", PATHS.version);
  if (version.status?.desired?.version === release) {
    const state = await readUpgradeState(client, version);
    if (state?.release !== release) return "the cluster has not begun";
    return state.phase === "settled" ? undefined : state.progress;
  }
  if (version.spec?.desiredUpdate?.version !== release)
    throw new SiteError(
      `Someone has withdrawn or changed the request for ${release}.`,
      "See `oc adm upgrade`. Then deploy again, or set release to what the cluster is to run.",
    );
  const refusal = findRefusal(version);
  if (refusal === undefined) return "the cluster is fetching and verifying the release";
  // Left in place, the request would start the upgrade at some later hour, unwatched and with an old backup.
  await client.request("PATCH", PATHS.version, renderWithdrawalPatch(version.metadata.resourceVersion));
  throw new SiteError(
    `The cluster refuses ${release}: ${refusal} [release-refused]`,
    "The request is withdrawn, and the cluster runs as before. Resolve that, and deploy again." +
      (isForced(upgrade) ? "" : ` As a last resort, upgrade.force: ${release} waives the signature and every blocker.`),
  );
}

async function waitForUpgrade(upgrade: Upgrade, context: OperationContext): Promise<void> {
  const { release, timeoutMinutes } = upgrade;
  const { signal, report } = context;
  let missing: string | undefined;
  const look = async (): Promise<true | undefined> => {
    const before = missing;
    missing = await findMissing(upgrade, context).catch((error: unknown) => {
      // Each API server restarts, and a single node's is gone for minutes.
      if (isApiFailure(error)) return `the API fails (${describeCause(error)})`;
      throw error;
    });
    if (missing !== undefined && missing !== before) report(`Upgrading to ${release}: ${missing}.`);
    return missing === undefined || undefined;
  };
  if (await poll(look, timeoutMinutes * MINUTE_MS, signal)) return;
  const carryOn = "The cluster carries on by itself. Deploy again to wait for it";
  throw signal.aborted
    ? new SiteError(`The wait for ${release} was interrupted: ${missing}.`, `${carryOn}.`)
    : new SiteError(
        `After ${timeoutMinutes} minutes, the upgrade to ${release} is not done: ${missing}.`,
        `${carryOn}, or raise timeouts.upgradeMinutes. \`okd-site status\` names an operator that is failing.`,
      );
}
