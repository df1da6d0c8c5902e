/** Everything that a restore checks before it changes anything, and what it then tells the user. */
import { SiteError, describeCause } from "../../model/errors";
import type { Node, Topology } from "../../model/topology";
import { Unreachable } from "../../net/ssh";
import { type StoredBackup, openBackup } from "../../project/backups";
import { type BackupManifest, describeTime } from "../../systems/okd/backup/manifest";
import { type KubeObject, PATHS } from "../../systems/okd/kubernetes";
import type { OperationContext } from "../context";
import { isApiFailure } from "../health";
import { type Host, inspectHost } from "./hosts";
import { type HungVm, listHungVms, listNames, requireOutOfService } from "./lost-nodes";
import { isRegrowing } from "./regrow";

export type RestoreContext = OperationContext & { readonly topology: Topology };

export interface RestoreRequest {
  /** A folder of backups, or one backup's manifest. */
  readonly from: string;
  /** @default - the SSH agent, then ~/.ssh/id_* */
  readonly sshKeyFile?: string;
}

export interface FullRestore {
  readonly kind: "restore";
  readonly backup: StoredBackup;
  /** Where the snapshot is put back. It is one of `hosts`. */
  readonly recoveryHost: Host;
  readonly hosts: readonly Host[];
  /** The control-plane nodes that do not answer. */
  readonly lost: readonly Node[];
  /** Those of `lost` whose VM still runs. */
  readonly hung: readonly HungVm[];
  readonly isApiUp: boolean;
}

/** `resume`: an earlier run has put this snapshot back, and was interrupted while etcd regrew. */
export type RestorePlan = FullRestore | { readonly kind: "resume"; readonly backup: StoredBackup };

export async function planRestore(context: RestoreContext, request: RestoreRequest): Promise<RestorePlan> {
  const { client, topology, signal } = context;
  const backup = await openBackup(request.from, topology.domain);
  const etcd = await client.find<KubeObject>(PATHS.etcd).catch((error: unknown) => {
    if (!isApiFailure(error)) throw error;
    return undefined;
  });
  if (etcd && isRegrowing(etcd, backup.manifest)) return { kind: "resume", backup };

  const answers = await Promise.all(
    topology.masters.map((node) =>
      inspectHost(node, request.sshKeyFile, signal).catch((error: unknown) => {
        if (error instanceof Unreachable) return error;
        throw error;
      }),
    ),
  );
  const hosts = answers.filter((answer): answer is Host => !(answer instanceof Unreachable));
  const recoveryHost = hosts.find(({ node }) => node.fqdn === backup.manifest.node) ?? hosts[0];
  if (!recoveryHost) {
    throw new SiteError(
      `A restore needs SSH to a control-plane node, and none answers. ${describeCause(answers[0])}`,
      "Start those nodes. This machine must reach their port 22.",
    );
  }
  for (const host of hosts) requireMatch(host, backup);
  const lost = topology.masters.filter((master) => !hosts.some(({ node }) => node === master));
  const isApiUp = etcd !== undefined;
  if (isApiUp) await requireOutOfService(context, lost, hosts.length);
  return { kind: "restore", backup, recoveryHost, hosts, lost, hung: await listHungVms(context, lost), isApiUp };
}

function requireMatch({ node, infraId, release }: Host, { path, manifest }: StoredBackup): void {
  if (infraId !== manifest.infraId) {
    throw new SiteError(
      `${path} is of another installation of ${manifest.cluster}: it has the id ${manifest.infraId}, and ${node.name} has ${infraId}. Nothing was changed.`,
      "A backup fits only the installation that it was taken from. Name one of this installation.",
    );
  }
  if (release !== manifest.release) {
    throw new SiteError(
      `${path} is of the release ${manifest.release}, but ${node.name} runs ${release}. Nothing was changed.`,
      "OKD restores only a backup of the very release that the nodes run. Pass such a backup's backup_TIME.json as --from.",
    );
  }
}

function describeBackup({ cluster, takenAt, release, reason }: BackupManifest): string {
  return `${cluster} as it was on ${describeTime(takenAt)}${reason ? `, ${reason}` : ""} (${release})`;
}

export function describeRestore(plan: RestorePlan): string[] {
  const { path, manifest } = plan.backup;
  if (plan.kind === "resume")
    return [
      `An earlier run has restored ${describeBackup(manifest)}.`,
      "This run waits until etcd has all its members.",
    ];
  const { hosts, recoveryHost, lost, hung, isApiUp } = plan;
  const warnings = [
    isApiUp && "The API still answers. A restore is the last resort for a cluster that works.",
    manifest.isPossiblyDirty && "The backup was taken during a rollout of the control plane, and may be inconsistent.",
    manifest.upgradingTo && `The backup was taken in the middle of the upgrade to ${manifest.upgradingTo}.`,
    lost.length > 0 &&
      `No answer from ${listNames(lost)}. A node that can still start belongs in the restore: start it first. Afterwards it must stay off until it is rebuilt, or it runs etcd on the old data.`,
  ];
  return [
    `This restores ${describeBackup(manifest)}, from ${path}.`,
    "Every change to the cluster's objects since then is lost. The contents of volumes stay as they are now.",
    ...hung.map(({ node }) => `- Power off the VM of ${node.name}, which runs but does not answer.`),
    ...hosts.map(({ node, target }) => `- Stop etcd on ${node.name} (SSH host key ${target.hostKey}).`),
    `- Put the snapshot back on ${recoveryHost.node.name}. The API is down meanwhile.`,
    ...lost.map(({ name }) => `- Delete the Node ${name}.`),
    "- Wait until etcd runs on each of those that answer. That takes about 15 minutes.",
    ...warnings.flatMap((warning) => (warning ? `Warning: ${warning}` : [])),
  ];
}
