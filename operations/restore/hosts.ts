/** A restore's work on the control-plane nodes, over SSH. */
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { SiteError } from "../../model/errors";
import type { Node } from "../../model/topology";
import { LoginRefused, type SshSession, type SshTarget, withSshRetries } from "../../net/ssh";
import type { StoredBackup } from "../../project/backups";
import { BACKUP_PARTS, nameFiles, parseChecksums } from "../../systems/okd/backup/manifest";
import { type NodeIdentity, SCRIPTS, describeOutput, readNodeIdentity } from "../../systems/okd/backup/node";

/** A control-plane node that answers. */
export interface Host extends NodeIdentity {
  readonly node: Node;
  /** It pins the host key that the node first showed, which is the one that the user is shown. */
  readonly target: SshTarget & { readonly hostKey: string };
}

/** Fixed names, so that a second run replaces what the first one left. */
const STAGING = "/home/core/okd-site-restore";
const stagedPath = (part: (typeof BACKUP_PARTS)[number]): string => `${STAGING}/${nameFiles("staged")[part]}`;
const UPLOAD_LIMIT_MS = 4 * 3_600_000;

export async function inspectHost(node: Node, keyFile: string | undefined, signal: AbortSignal): Promise<Host> {
  const target = { host: node.ip, port: 22, user: "core", keyFile, hostKeyRemedy: "Run the restore again." };
  const inspect = async (session: SshSession): Promise<Host> => {
    const identity = await readNodeIdentity(
      node.name,
      async (path) => (await session.run(["sudo", "-n", "cat", path])).stdout,
      (summary) => new SiteError(summary, "Nothing was changed. Power that node off, and restore without it."),
    );
    if ((await session.run(["test", "-f", SCRIPTS.disable])).code !== 0) {
      throw new SiteError(
        `${node.name} has no ${SCRIPTS.disable}, which came with OKD 4.18. Nothing was changed.`,
        'Restore by hand, as "Restoring to a previous cluster state" in the manual of your release says. It takes this backup as it is.',
      );
    }
    return { node, target: { ...target, hostKey: session.hostKey }, ...identity };
  };
  try {
    return await withSshRetries(target, inspect, signal);
  } catch (error) {
    if (!(error instanceof LoginRefused)) throw error;
    throw new SiteError(
      error.summary,
      "Load the private half of the site's sshKey with ssh-add, or pass --ssh-key FILE.",
    );
  }
}

/** Copies the backup to a host, and proves that it arrived whole. */
export function stageBackup(host: Host, { dir, manifest }: StoredBackup, signal: AbortSignal): Promise<void> {
  const stage = async (session: SshSession): Promise<void> => {
    await run(session, host, ["install", "-d", "-m", "0700", STAGING]);
    for (const part of BACKUP_PARTS) {
      const [path, { name, sha256 }] = [stagedPath(part), manifest.files[part]];
      await run(session, host, ["install", "-m", "0600", "/dev/null", path]);
      await run(session, host, ["dd", `of=${path}`, "status=none"], createReadStream(join(dir, name)), UPLOAD_LIMIT_MS);
      if (parseChecksums(await run(session, host, ["sha256sum", path])).get(path) !== sha256)
        throw new SiteError(`${name} arrived on ${host.node.name} with another checksum.`, "Run the restore again.");
    }
  };
  return withSshRetries(host.target, stage, signal);
}

export function removeStagedBackup(host: Host): Promise<void> {
  return withSshRetries(host.target, async (session) => {
    await run(session, host, ["rm", "-f", ...BACKUP_PARTS.map(stagedPath)]);
    // It fails if the folder is absent, or holds something of the user's.
    await session.run(["rmdir", STAGING]);
  });
}

export async function disableEtcd(host: Host): Promise<void> {
  await withSshRetries(host.target, (session) => run(session, host, ["sudo", "-n", "-E", SCRIPTS.disable]));
}

/** Starts a new etcd of one member from the staged backup. The script keeps the old data in /var/lib/etcd-backup. */
export async function restoreEtcd(host: Host): Promise<void> {
  await withSshRetries(host.target, (session) => run(session, host, ["sudo", "-n", "-E", SCRIPTS.restore, STAGING]));
}

async function run(session: SshSession, { node }: Host, ...call: Parameters<SshSession["run"]>): Promise<string> {
  const result = await session.run(...call);
  if (result.code === 0) return result.stdout;
  throw new SiteError(
    `\`${call[0].join(" ")}\` failed on ${node.name}: ${describeOutput(result)}.`,
    "Mend that, and run the restore again.",
  );
}
