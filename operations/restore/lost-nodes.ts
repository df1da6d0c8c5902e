/** Control-plane nodes that SSH does not reach. An etcd that is left running there would go on with the old data. */
import { SiteError } from "../../model/errors";
import type { Node } from "../../model/topology";
import { AccessError } from "../../net/credentials";
import { type KubeNode, PATHS, holds } from "../../systems/okd/kubernetes";
import type { VmSummary } from "../../systems/proxmox/live/client";
import type { OperationContext } from "../context";

export interface HungVm {
  readonly node: Node;
  readonly vm: VmSummary;
}

/** A guest that hangs ignores the power button, so it gets little time. */
const SHUTDOWN_LIMIT_MS = 20_000;

export const listNames = (nodes: readonly Node[]): string => nodes.map(({ name }) => name).join(", ");

/** For a cluster whose API works. A node that still serves it lacks only a route for SSH, and must not be given up. */
export async function requireOutOfService(
  { client }: OperationContext,
  lost: readonly Node[],
  answering: number,
): Promise<void> {
  if (lost.length === 0) return;
  const refuse = (nodes: readonly Node[], evidence: string): SiteError =>
    new SiteError(
      `etcd cannot be stopped on ${listNames(nodes)}: SSH gets no answer there, yet ${evidence}. Nothing was changed.`,
      "Let this machine reach port 22 there, or power off what is broken. Then run the restore again.",
    );
  if (lost.length > answering) throw refuse(lost, "the API works, so the cluster has its quorum");
  const known = await client.list<KubeNode>(PATHS.nodes);
  const ready = lost.filter(({ fqdn }) => known.some((node) => node.metadata.name === fqdn && holds(node, "Ready")));
  if (ready.length > 0) throw refuse(ready, "the cluster reports Ready");
}

/** Proxmox may have died with the nodes, and that must not stand in the way of the restore. */
export async function listHungVms({ proxmox, report }: OperationContext, lost: readonly Node[]): Promise<HungVm[]> {
  const hung: HungVm[] = [];
  try {
    for (const node of lost.filter(({ vm }) => vm)) {
      // Another guest may have been given the id of a VM that was deleted.
      const vm = (await proxmox().vms()).find(
        ({ vmid, name }) => vmid === node.vm?.id && (name === node.fqdn || name === node.name),
      );
      // A VM on a Proxmox host that is down has the status "unknown", and asking that host would fail.
      if (vm && vm.status !== "unknown" && (await proxmox().isRunning(vm))) hung.push({ node, vm });
    }
  } catch (error) {
    if (!(error instanceof AccessError)) throw error;
    report(`Warning: make sure yourself that these are off: ${listNames(lost)}. ${error.summary}`);
  }
  return hung;
}

export async function powerOff({ proxmox, report, signal }: OperationContext, { node, vm }: HungVm): Promise<void> {
  report(`Powering off ${node.name}.`);
  await proxmox().shutDown(vm, { limitMs: SHUTDOWN_LIMIT_MS, force: true, signal });
}
