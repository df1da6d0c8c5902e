import { describeRestore, planRestore, runRestore } from "../operations/restore";
import { describeTime } from "../systems/okd/backup/manifest";
import { KubernetesClient } from "../systems/okd/live/client/client";
import { type OperationOptions, requireConsentByName, withCluster } from "./operation";
import { followOperation } from "./progress/operation";

/** A restore expects the API to be down, and repeats its own requests. */
const REQUEST_LIMIT_MS = 15_000;

export function restore(
  file: string | undefined,
  options: OperationOptions & { from: string; sshKey?: string },
): Promise<number> {
  return withCluster(file, options, async (opened) => {
    const { installation, topology, signal } = opened;
    const client = new KubernetesClient(installation.kubeconfig, installation.api_address, REQUEST_LIMIT_MS);
    const context = { ...opened, client };
    const plan = await planRestore(context, { from: options.from, sshKeyFile: options.sshKey });
    await requireConsentByName(describeRestore(plan), topology.domain, options, signal);
    const stage = {
      title: "Restoring etcd",
      usualMinutes: 25,
      limitMinutes: context.minutes.ready,
      shows: "nodes",
    } as const;
    await followOperation(context, stage, (followed) => runRestore(followed, plan));
    console.log(`Restored ${topology.domain} to ${describeTime(plan.backup.manifest.takenAt)}.`);
    if (plan.kind === "restore" && plan.lost.length > 0) {
      const names = plan.lost.map(({ name }) => name).join(", ");
      console.log(`No longer in the cluster: ${names}. Their disks hold the old etcd, so they must stay off.`);
      console.log("Delete their VMs or wipe their disks, raise their generation in one edit, and run `okd-site up`.");
    }
    console.log("`okd-site status` shows the operators and the workers as they settle.");
    return 0;
  });
}
