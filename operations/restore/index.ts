/** Puts a backup back, in the order of OKD's manual. Any run can be repeated. */
import { SiteError, describeCause } from "../../model/errors";
import { type Host, disableEtcd, removeStagedBackup, restoreEtcd, stageBackup } from "./hosts";
import { powerOff } from "./lost-nodes";
import type { FullRestore, RestoreContext, RestorePlan } from "./plan";
import { beginRegrowth, finishRegrowth } from "./regrow";

export { type RestoreContext, type RestorePlan, describeRestore, planRestore } from "./plan";

export async function runRestore(context: RestoreContext, plan: RestorePlan): Promise<void> {
  if (plan.kind === "restore") {
    await replaceData(context, plan);
    const members = plan.hosts.map(({ node }) => node.fqdn);
    await beginRegrowth(context, plan.backup.manifest, members);
  }
  await finishRegrowth(context);
}

async function replaceData(context: RestoreContext, { backup, hosts, hung, recoveryHost }: FullRestore): Promise<void> {
  const { signal, report } = context;
  const tidyUp = (host: Host): Promise<void> =>
    removeStagedBackup(host).catch((error: unknown) =>
      report(`A copy of the backup may remain in core's home on ${host.node.name}: ${describeCause(error)}`),
    );
  try {
    // The copy comes first, so that a full disk or a slow line costs no downtime.
    report(`Copying the backup to ${recoveryHost.node.name}.`);
    await stageBackup(recoveryHost, backup, signal);
    for (const vm of hung) await powerOff(context, vm);
    signal.throwIfAborted();
    await swapEtcd(hosts, recoveryHost, report);
  } finally {
    // An earlier run may have chosen another host.
    await Promise.all(hosts.map(tidyUp));
  }
}

/** It does not heed an interrupt, because half way the cluster has no etcd at all. */
async function swapEtcd(hosts: readonly Host[], recoveryHost: Host, report: RestoreContext["report"]): Promise<void> {
  try {
    for (const host of hosts) {
      report(`Stopping etcd on ${host.node.name}.`);
      await disableEtcd(host);
    }
    report(`Putting the snapshot back on ${recoveryHost.node.name}.`);
    await restoreEtcd(recoveryHost);
  } catch (error) {
    if (!(error instanceof SiteError)) throw error;
    throw new SiteError(error.summary, `${error.remedy} etcd may stay stopped until a restore has finished.`);
  }
}
