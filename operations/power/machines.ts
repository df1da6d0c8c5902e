/** Reads from Proxmox which VMs of the nodes run, and since when. */
import { SiteError } from "../../model/errors";
import type { Stored } from "../../project/stacks";
import { isMaster } from "../../systems/okd/restart";
import type { Power } from "../../systems/okd/returning";
import type { VmSummary } from "../../systems/proxmox/live/client";
import { isAnotherGuest } from "../../systems/proxmox/vm-changes";
import type { OperationContext } from "../context";
import { type RestartNode, listDeployedNodes } from "../restart/machines";

export interface PowerContext extends OperationContext {
  /** These are all nodes of the cluster, as deployed. */
  readonly nodes: readonly RestartNode[];
  /** This is the time of day, in milliseconds since the epoch. @default Date.now */
  readonly now?: () => number;
}

export interface Machine {
  readonly node: RestartNode;
  readonly power: Power;
  /** It is absent for a physical machine, and for a VM that cannot be found. */
  readonly vm?: VmSummary;
  /** This clause says why the VM cannot be found. Such a VM counts as off. */
  readonly fault?: string;
}

/** Lists the deployed nodes, without those whose VM an override keeps off. */
export function listPoweredNodes(resources: readonly Stored[], installation: string): RestartNode[] {
  return listDeployedNodes(resources, installation).filter(({ vm }) => !vm?.stays_off);
}

/** Kubernetes dates its objects in whole seconds. */
export const toWholeSecond = (time: number): number => Math.floor(time / 1000) * 1000;

export const isOff = ({ power }: Machine): boolean => power.state === "off";

/** Whether so many control-plane VMs are off that etcd has no quorum. */
export function isShutDown(machines: readonly Machine[]): boolean {
  const masters = machines.filter(({ node }) => isMaster(node));
  return masters.length > 0 && masters.filter(isOff).length >= masters.length / 2;
}

/** Asks each host once. The list of all VMs knows where one has migrated, but its states lag by some seconds. */
export async function readPower(context: Pick<PowerContext, "proxmox" | "nodes" | "now">): Promise<Machine[]> {
  const { proxmox, nodes, now = Date.now } = context;
  const listed = nodes.some(({ vm }) => vm) ? await proxmox().vms() : [];
  const askedAt = now();
  const hosts = new Map<string, Promise<VmSummary[]>>();

  async function readMachine(node: RestartNode): Promise<Machine> {
    if (!node.vm) return { node, power: { state: "physical" } };
    const { id, name, hardware, proxmox_node } = node.vm;
    const host = listed.find(({ vmid }) => vmid === id)?.node ?? proxmox_node;
    const missing = (fault: string): Machine => ({ node, power: { state: "off" }, fault });
    const onHost = hosts.get(host) ?? proxmox().vmsOn(host);
    hosts.set(host, onHost);
    let vm: VmSummary | undefined;
    try {
      vm = (await onHost).find(({ vmid }) => vmid === id);
    } catch (error) {
      if (!(error instanceof SiteError)) throw error;
      return missing(`its host ${host} cannot be asked (${error.summary.replace(/\.$/, "")})`);
    }
    if (!vm) return missing(`Proxmox has no VM ${id}`);
    if (vm.name !== name && isAnotherGuest(name, hardware, await proxmox().config(vm)))
      return missing(`the VM id ${id} now belongs to ${vm.name ?? "another guest"}, which is left alone`);
    if (vm.status !== "running") return { node, vm, power: { state: "off" } };
    // Proxmox rounds the uptime down.
    return { node, vm, power: { state: "on", since: toWholeSecond(askedAt - ((vm.uptime ?? Infinity) + 1) * 1000) } };
  }
  return Promise.all(nodes.map(readMachine));
}

/** Works on all VMs at once, and returns a sentence for each on which the work failed. */
export async function forEachVm(
  machines: readonly Machine[],
  work: (vm: VmSummary, node: RestartNode) => Promise<void>,
): Promise<string[]> {
  const outcomes = await Promise.allSettled(machines.map(async ({ vm, node }) => vm && work(vm, node)));
  return outcomes.flatMap((outcome, index) => {
    if (outcome.status === "fulfilled") return [];
    if (!(outcome.reason instanceof SiteError)) throw outcome.reason;
    return [`${machines[index]?.node.name}: ${outcome.reason.summary} ${outcome.reason.remedy}`];
  });
}
