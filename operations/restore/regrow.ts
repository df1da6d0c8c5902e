/** After the snapshot is back, etcd has one member. Its operator adds the others while its quorum guard is off. */
import { SiteError, describeCause } from "../../model/errors";
import { valueAt } from "../../model/json";
import { MINUTE_MS } from "../../model/time";
import { poll } from "../../net/retry";
import type { BackupManifest } from "../../systems/okd/backup/manifest";
import { hasOurOverride } from "../../systems/okd/etcd";
import { type KubeNode, type KubeObject, PATHS, isControlPlane } from "../../systems/okd/kubernetes";
import { removeBackupPods } from "../../systems/okd/live/client/backup-pod";
import { removeOverride, setOverride } from "../../systems/okd/live/client/etcd";
import type { OperationContext } from "../context";
import { deleteNode } from "../drain";
import { checkHealth, isApiFailure } from "../health";

const REASON = /^okd-site restored (\w+) at revision (\d+)/;

const shortId = ({ files }: BackupManifest): string => files.snapshot.sha256.slice(0, 12);
const readReason = (etcd: KubeObject): RegExpExecArray | null =>
  REASON.exec(String(valueAt(etcd, "spec.forceRedeploymentReason")));
const readRevision = (etcd: KubeObject): number => Number(valueAt(etcd, "status.latestAvailableRevision") ?? 0);

/** Whether `beginRegrowth` has run for this backup, and `finishRegrowth` has not. */
export function isRegrowing(etcd: KubeObject, manifest: BackupManifest): boolean {
  return hasOurOverride(etcd) && readReason(etcd)?.[1] === shortId(manifest);
}

/** `members` are the full names of the control-plane nodes that took part in the restore. */
export function beginRegrowth(
  context: OperationContext,
  manifest: BackupManifest,
  members: readonly string[],
): Promise<void> {
  const { client } = context;
  return waitUntilDone(context, async () => {
    const masters = (await client.list<KubeNode>(PATHS.nodes)).filter(isControlPlane);
    // The operator would wait for ever to roll etcd out on a node that is gone.
    for (const { metadata } of masters) if (!members.includes(metadata.name)) await deleteNode(client, metadata.name);
    await removeBackupPods(client);
    const etcd = await client.request<KubeObject>("GET", PATHS.etcd);
    const reason = `okd-site restored ${shortId(manifest)} at revision ${readRevision(etcd)}, ${new Date().toISOString()}`;
    await client.request("PATCH", PATHS.etcd, { spec: { forceRedeploymentReason: reason } });
    // A single node has no quorum guard.
    if (masters.length > 1) await setOverride(client);
    return undefined;
  });
}

export function finishRegrowth(context: OperationContext): Promise<void> {
  const { client } = context;
  let healthyAt: number | undefined;
  return waitUntilDone(context, async () => {
    // The restored objects still tell how healthy the cluster was at the backup. Only a new revision shows that the
    // operator has looked since.
    const etcd = await client.request<KubeObject>("GET", PATHS.etcd);
    if (readRevision(etcd) <= Number(readReason(etcd)?.[2])) return "etcd's operator has yet to start a new revision";
    const { problems } = await checkHealth(client);
    const problem = problems.find(({ kind }) => kind === "api" || kind === "member" || kind === "revision");
    if (problem) return problem.message;
    // The last member's promotion brings one more revision, a moment after all looks well.
    const isSteady = healthyAt === readRevision(etcd);
    healthyAt = readRevision(etcd);
    if (!isSteady) return `etcd has its members, and revision ${healthyAt} may be the last`;
    await removeOverride(client);
    return undefined;
  });
}

/** Repeats a step, which returns what it still waits for. The API comes and goes while etcd regrows. */
async function waitUntilDone(
  { minutes, signal, report }: OperationContext,
  step: () => Promise<string | undefined>,
): Promise<void> {
  let obstacle: string | undefined;
  const ask = async (): Promise<true | undefined> => {
    const before = obstacle;
    obstacle = await step().catch((error: unknown) => {
      if (!isApiFailure(error)) throw error;
      return `The cluster's API fails: ${describeCause(error).replace(/\.$/, "")}`;
    });
    if (obstacle && obstacle !== before) report(`Waiting for the cluster: ${obstacle}.`);
    return obstacle ? undefined : true;
  };
  if (await poll(ask, minutes.ready * MINUTE_MS, signal)) return;
  throw new SiteError(
    `The snapshot is back, but the restore has not finished: ${obstacle}.`,
    "Run the same command again. Until it has finished, etcd's quorum guard may be off. timeouts.readyMinutes sets the wait.",
  );
}
