import { randomBytes } from "node:crypto";
import { SiteError } from "../../../../model/errors";
import { poll } from "../../../../net/retry";
import { describeOutput } from "../../backup/node";
import { BACKUP_CONTAINER, BACKUP_LABEL, BACKUP_NAMESPACE, HOST_ROOT, renderBackupPod } from "../../backup/pod";
import { type KubeObject, PATHS } from "../../kubernetes";
import type { KubernetesClient } from "./client";
import type { ExecOptions, ExecResult } from "./exec";

const START_LIMIT_MS = 180_000;
/** Saving or hashing a database of several gigabytes prints nothing for minutes. */
const SILENCE_LIMIT_MS = 15 * 60_000;

/** One node could not give a backup. Another one may. */
export class NodeFailure extends SiteError {
  constructor(summary: string) {
    super(summary, "Check that node's free disk space, and `okd-site status`. Then try again.");
  }
}

/** Commands run on a control-plane node, as root, through this pod. */
export class BackupPod {
  private constructor(
    private readonly client: KubernetesClient,
    private readonly name: string,
    readonly node: string,
    private readonly signal: AbortSignal,
  ) {}

  /** The caller removes the pod with `removeBackupPods`, also when this fails. */
  static async start(client: KubernetesClient, node: string, image: string, signal: AbortSignal): Promise<BackupPod> {
    const name = `okd-site-backup-${randomBytes(4).toString("hex")}`;
    await client.request("POST", PATHS.etcdPods, renderBackupPod(name, node, image));
    const readPhase = async (): Promise<string | undefined> => {
      const phase = (await client.request<KubeObject>("GET", `${PATHS.etcdPods}/${name}`)).status?.phase;
      return phase === "Pending" ? undefined : phase;
    };
    const phase = (await poll(readPhase, START_LIMIT_MS, signal)) ?? "Pending";
    signal.throwIfAborted();
    if (phase !== "Running") throw new NodeFailure(`The backup's pod on ${node} is ${phase} instead of Running.`);
    return new BackupPod(client, name, node, signal);
  }

  /** A failing command is a result, not an error. */
  attempt(command: readonly string[], options: ExecOptions = { silenceMs: SILENCE_LIMIT_MS }): Promise<ExecResult> {
    const container = { namespace: BACKUP_NAMESPACE, pod: this.name, container: BACKUP_CONTAINER };
    return this.client.exec(container, ["chroot", HOST_ROOT, ...command], { ...options, signal: this.signal });
  }

  /** Returns the command's output, and throws if it fails. */
  async run(command: readonly string[], options?: ExecOptions): Promise<string> {
    const result = await this.attempt(command, options);
    if (result.exitCode === 0) return result.stdout;
    throw new NodeFailure(`${command[0]} failed on ${this.node}: ${describeOutput(result)}.`);
  }
}

/** Also finds the pod of a run that was killed, and the one that a restored snapshot remembers. */
export async function removeBackupPods(client: KubernetesClient): Promise<void> {
  const pods = await client.list<KubeObject>(`${PATHS.etcdPods}?labelSelector=${encodeURIComponent(BACKUP_LABEL)}`);
  for (const { metadata } of pods) await client.find(`${PATHS.etcdPods}/${metadata.name}`, "DELETE");
}
