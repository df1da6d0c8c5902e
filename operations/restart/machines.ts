/** What Proxmox says of the VMs of the nodes. */
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { type Stored, listStates } from "../../project/stacks";
import type { vmAttributes } from "../../systems/boot-host/attributes";
import { admission, node } from "../../systems/okd/attributes";
import type { NodeAddresses } from "../../systems/okd/csr";
import type { NamedNode } from "../../systems/okd/restart";
import type { ProxmoxClient, VmSummary } from "../../systems/proxmox/live/client";
import { type PendingOption, mergePending } from "../../systems/proxmox/pending";
import { isAnotherGuest } from "../../systems/proxmox/vm-changes";

export type NodeVm = State<typeof vmAttributes>;

/** A node as it is deployed. */
export interface RestartNode extends NamedNode, NodeAddresses {
  /** Null for a physical machine. */
  readonly vm: NodeVm | null;
}

export interface Machine {
  readonly vm: VmSummary;
  readonly options: readonly PendingOption[];
}

/** `listed` is Proxmox's list of VMs. It knows where a VM has migrated, but lacks a new one for some seconds. */
export async function readMachine(proxmox: ProxmoxClient, vm: NodeVm, listed: readonly VmSummary[]): Promise<Machine> {
  const declared = { vmid: vm.id, node: vm.proxmox_node, type: "qemu", status: "unknown" };
  const found = listed.find(({ vmid }) => vmid === vm.id) ?? declared;
  const options = await proxmox.pending(found);
  const config = mergePending(options);
  if (!isAnotherGuest(vm.name, vm.hardware, config)) return { vm: found, options };
  throw new SiteError(
    `The VM id ${vm.id} of ${vm.name} now belongs to ${config.name ?? "another guest"}, which is left alone. [vm-id-taken]`,
    "Run `okd-site up`, which says how to give the node a VM again.",
  );
}

/** By node name. A physical machine has no entry. */
export async function readMachines(
  proxmox: () => ProxmoxClient,
  nodes: readonly RestartNode[],
): Promise<Map<string, Machine>> {
  const machines = new Map<string, Machine>();
  let listed: VmSummary[] | undefined;
  for (const { name, vm } of nodes)
    if (vm) machines.set(name, await readMachine(proxmox(), vm, (listed ??= await proxmox().vms())));
  return machines;
}

/** From the state, since the site file may hold edits that are not deployed. */
export function listDeployedNodes(resources: readonly Stored[], installation: string): RestartNode[] {
  const addresses = new Map(
    listStates(resources, admission).map(({ name, ip, network }): [string, NodeAddresses] => {
      const furtherIps = network ? Object.values(network.addresses).map((each) => each.ip) : undefined;
      return [name, { ip, furtherIps }];
    }),
  );
  return listStates(resources, node)
    .filter((each) => each.installation === installation && each.role !== "bootstrap")
    .map(({ name, role, vm }) => ({ name, role, vm, ...(addresses.get(name) ?? { ip: "" }) }));
}
