/** Brings an etcd snapshot and the static pods' resources to this machine, through the API alone. */
import { SiteError, describeCause } from "../model/errors";
import { valueAt } from "../model/json";
import { MINUTE_MS } from "../model/time";
import { exclusively } from "../net/lock";
import { poll } from "../net/retry";
import { BackupDraft, type StoredBackup, findAutomaticFolder, isPrivate } from "../project/backups";
import { type BackupManifest, type BackupPart, parseChecksums } from "../systems/okd/backup/manifest";
import { SCRIPTS, readNodeIdentity } from "../systems/okd/backup/node";
import { SCRATCH } from "../systems/okd/backup/pod";
import { type KubeNode, type KubeObject, PATHS, holds, isControlPlane } from "../systems/okd/kubernetes";
import { BackupPod, NodeFailure, removeBackupPods } from "../systems/okd/live/client/backup-pod";
import type { KubernetesClient } from "../systems/okd/live/client/client";
import type { OperationContext } from "./context";
import { isApiFailure } from "./health";

type Context = Pick<OperationContext, "client" | "minutes" | "signal" | "report">;

/** A folder that the user named, or the project whose folder of automatic backups is meant. */
export type BackupRequest = ({ readonly out: string } | { readonly projectDir: string }) & {
  /** Kept with the backup, such as "before the upgrade to 4.20.0-okd-scos.1". */
  readonly reason?: string;
  /** Does not wait for a rollout of the control plane to end. @default false */
  readonly force?: boolean;
};

interface Source {
  readonly node: string;
  readonly image: string;
}

/** cluster-backup.sh refuses to run while one of these is Progressing. */
const OPERATORS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
const ATTEMPTS = 3;

/** Works with a control-plane node down, as long as etcd has its quorum. It overwrites no file, and leaves no pod. */
export function takeBackup(context: Context, request: BackupRequest): Promise<StoredBackup> {
  const { client, report } = context;
  const isAutomatic = "projectDir" in request;
  const folder = isAutomatic ? findAutomaticFolder(request.projectDir, client.domain) : request.out;
  return exclusively(`backup ${client.domain}`, async () => {
    const draft = await BackupDraft.begin(folder, client.domain, isAutomatic);
    try {
      const backup = await tryNodes(context, request, draft);
      report(`Backed up ${client.domain} as ${backup.path}.`);
      if (!(await isPrivate(backup)))
        report(`Warning: ${backup.dir} ignores mode 0600, so others may read the backup.`);
      return backup;
    } finally {
      await draft.discard();
    }
  });
}

async function tryNodes(context: Context, request: BackupRequest, draft: BackupDraft): Promise<StoredBackup> {
  const { client, signal, report } = context;
  for (let attempt = 1; ; attempt++) {
    // An API that is down would fail each attempt alike, so its error ends them all.
    const { isPossiblyDirty, sources } = await prepare(context, request).catch((error: unknown) => {
      throw isApiFailure(error) ? apiFailed(error) : error;
    });
    const source = sources[(attempt - 1) % sources.length];
    if (!source) {
      const remedy = "Start the control-plane nodes that are off. `okd-site status` shows what is failing.";
      throw new SiteError("No backup was taken, because no control-plane node has a Ready etcd.", remedy);
    }
    try {
      report(`Backing up etcd from ${source.node}.`);
      const pod = await BackupPod.start(client, source.node, source.image, signal);
      return await copyBackup(client, pod, draft, { reason: request.reason, isPossiblyDirty });
    } catch (error) {
      if (!isApiFailure(error) && !(error instanceof NodeFailure)) throw error;
      if (attempt === ATTEMPTS) throw isApiFailure(error) ? apiFailed(error) : error;
      report(`The backup starts again, after: ${describeCause(error)}`);
    } finally {
      await removeBackupPods(client).catch((error: unknown) =>
        report(
          `The backup's pod stays until the next backup, and erases its files within an hour: ${describeCause(error)}`,
        ),
      );
    }
  }
}

function apiFailed(error: unknown): SiteError {
  return new SiteError(
    `No backup was taken, because the cluster's API fails: ${describeCause(error).replace(/\.$/, "")}.`,
    "`okd-site status` shows what is failing. A backup needs the API, and so etcd's quorum.",
  );
}

async function prepare(
  context: Context,
  { force = false }: BackupRequest,
): Promise<{ isPossiblyDirty: boolean; sources: Source[] }> {
  const isPossiblyDirty = (await waitForRollouts(context, force)) === "rolling";
  context.signal.throwIfAborted();
  return { isPossiblyDirty, sources: await listSources(context.client) };
}

/** A rollout waits for ever at a node that is down, and that is just when a backup is wanted. */
async function waitForRollouts(
  { client, minutes, signal, report }: Context,
  force: boolean,
): Promise<"done" | "rolling"> {
  let rolling = "";
  const ask = async (): Promise<"done" | "rolling" | undefined> => {
    const operators = (await client.list<KubeObject>(PATHS.operators)).filter(
      (operator) => OPERATORS.includes(operator.metadata.name) && holds(operator, "Progressing"),
    );
    if (operators.length === 0) return "done";
    const before = rolling;
    rolling = operators.map(({ metadata }) => metadata.name).join(" and ");
    const masters = (await client.list<KubeNode>(PATHS.nodes)).filter(isControlPlane);
    const isStuck = masters.some((node) => !holds(node, "Ready")) || operators.some((each) => holds(each, "Degraded"));
    if (force || isStuck) {
      report(`The rollout of ${rolling} has not ended, so the backup is marked as possibly dirty.`);
      return "rolling";
    }
    if (rolling !== before) report(`Waiting with the backup until the rollout of ${rolling} has ended.`);
    return undefined;
  };
  const outcome = await poll(ask, minutes.ready * MINUTE_MS, signal);
  signal.throwIfAborted();
  if (outcome) return outcome;
  throw new SiteError(
    `No backup was taken, because ${rolling} did not finish rolling out in ${minutes.ready} minutes.`,
    "Try again later. `okd-site backup --force` does not wait, but its static resources may not match its snapshot.",
  );
}

/** The nodes with a working etcd. A cordoned one comes last, since it may be about to go. */
async function listSources(client: KubernetesClient): Promise<Source[]> {
  const pods = await client.list<KubeObject>(`${PATHS.etcdPods}?labelSelector=app%3Detcd`);
  return (await client.list<KubeNode>(PATHS.nodes))
    .filter((node) => holds(node, "Ready"))
    .sort((a, b) => Number(a.spec?.unschedulable ?? false) - Number(b.spec?.unschedulable ?? false))
    .flatMap(({ metadata: { name: node } }) => {
      const pod = pods.find((each) => valueAt(each, "spec.nodeName") === node && holds(each, "Ready"));
      const image = valueAt(pod, "spec.containers.0.image");
      return typeof image === "string" ? [{ node, image }] : [];
    });
}

async function copyBackup(
  client: KubernetesClient,
  pod: BackupPod,
  draft: BackupDraft,
  given: Pick<BackupManifest, "reason" | "isPossiblyDirty">,
): Promise<StoredBackup> {
  const { node } = pod;
  const read = async (path: string): Promise<string> => (await pod.attempt(["cat", path])).stdout;
  const identity = await readNodeIdentity(node, read, (summary) => new NodeFailure(summary));
  const latest = valueAt(await client.request("GET", PATHS.version), "status.history.0");
  const upgradingTo = valueAt(latest, "state") === "Partial" ? String(valueAt(latest, "version")) : undefined;
  const takenAt = new Date().toISOString();
  await pod.run([SCRIPTS.backup, ...(given.isPossiblyDirty ? ["--force"] : []), SCRATCH]);

  const written = (await pod.run(["ls", SCRATCH])).split("\n");
  const copy = async (part: BackupPart, pattern: RegExp): ReturnType<BackupDraft["receive"]> => {
    const name = written.find((each) => pattern.test(each));
    if (!name) throw new NodeFailure(`${SCRIPTS.backup} wrote no ${part} on ${node}.`);
    const path = `${SCRATCH}/${name}`;
    const expected = parseChecksums(await pod.run(["sha256sum", path])).get(path);
    const received = await draft.receive(part, (onOutput) => pod.run(["cat", path], { onOutput }));
    if (received.sha256 === expected) return received;
    throw new NodeFailure(`${name} arrived from ${node} with another checksum than it has there.`);
  };
  const checksums = {
    snapshot: await copy("snapshot", /^snapshot_.+\.db$/),
    resources: await copy("resources", /^static_kuberesources_.+\.tar\.gz$/),
  };
  return draft.publish(
    { format: 1, cluster: client.domain, ...identity, upgradingTo, takenAt, node, ...given },
    checksums,
  );
}
