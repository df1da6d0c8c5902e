/**
 * An interrupted run can leave Proxmox and the state at odds over a VM. These guards stop the plan, and say how to mend
 * that.
 */
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { engineCommand, taintedAddresses } from "../../project/engine";
import { type Planned, UNKNOWN, isKnown } from "../../provider/protocol/types";
import { type Session, known } from "../../provider/session";
import type { vmAttributes, vmLocationAttributes } from "../../systems/boot-host/attributes";
import { findVm, isInState } from "./existing-vm";

type Vm = Planned<State<typeof vmAttributes>>;
type Location = State<typeof vmLocationAttributes>;
type Found = NonNullable<Awaited<ReturnType<typeof findVm>>>;

function findLocation({ id, name, proxmox, address }: Vm): Location | undefined {
  const location: Planned<Location> = { id, name, proxmox, address };
  return isKnown<Location>(location) ? location : undefined;
}

/** Proxmox's list has no name for a guest of the last few seconds, and a container calls it hostname. */
const vmName = ({ config }: Found): string => String(config.name ?? config.hostname ?? "another guest");

const describeLostVm = ({ id, name }: Location): string =>
  `Proxmox has the VM ${id} (${name}), but Terraform's state does not`;
const renderImportCommand = ({ id, address }: Location, { node }: Found): string =>
  engineCommand("import", address, `${node}/${id}`);
const RESTORE = "If the state is missing or out of date, restore it.";

/** Finds the VM with this id on Proxmox, if the state does not have it. */
async function findOutsideState(vm: Location, session: Session): Promise<Found | undefined> {
  const found = await findVm(vm, session);
  // A plan that replaces the VM looks the same from here; only the state tells them apart.
  if (!found || (await isInState(vm, session)) !== false) return undefined;
  if (found.config.lock !== "create" || found.config.name !== undefined) return found;
  throw new SiteError(
    `Proxmox is still creating the VM ${vm.id}, which may be ${vm.name} from an interrupted deploy. [vm-being-created]`,
    `Run again once its task on ${found.node} has ended. If none is running, remove what that task left:\n` +
      `  qm unlock ${vm.id} && qm destroy ${vm.id}`,
  );
}

/**
 * This guards a VM whose node or boot host resource the plan creates. bpg/proxmox would only say "already exists" of
 * one that the state has lost. `renewed` names what the plan makes anew, which an existing VM therefore does not trust.
 */
export async function requireVmIsNew(planned: Vm, renewed: string | undefined, session: Session): Promise<void> {
  const vm = findLocation(planned);
  if (!vm) return;
  if (planned.instance !== UNKNOWN) {
    if (!renewed) return;
    throw new SiteError(
      `This plan would keep the VM of ${vm.name}, but make ${renewed}, which it does not trust. [vm-outlives-state]`,
      `${RESTORE} To start over with an empty VM instead:\n  ${engineCommand("taint", vm.address)}`,
    );
  }
  const found = await findOutsideState(vm, session);
  if (!found) return;
  if (vmName(found) !== vm.name) {
    throw new SiteError(
      `The VM id ${vm.id} of ${vm.name} is taken by ${vmName(found)} on ${found.node}. [vm-id-taken]`,
      "Set another vmId for it in the site.",
    );
  }
  if (renewed) {
    throw new SiteError(
      `${describeLostVm(vm)}, and this plan would make ${renewed}, which that VM does not trust. [vm-outlives-state]`,
      `${RESTORE} To start over instead, delete the VM and its disks on ${found.node}:\n  qm stop ${vm.id} && qm destroy ${vm.id} --purge`,
    );
  }
  throw new SiteError(
    `${describeLostVm(vm)}. [vm-lost]`,
    `An interrupted deploy leaves that. Take it back, and deploy again:\n  ${renderImportCommand(vm, found)}`,
  );
}

/** This guards a VM that is no longer wanted, since Terraform would leave one that the state has lost running. */
export async function requireVmIsNotLeft(vm: Location, session: Session): Promise<void> {
  const found = await findOutsideState(vm, session);
  if (!found || vmName(found) !== vm.name) return;
  throw new SiteError(
    `${describeLostVm(vm)}, so this plan would leave it behind. [vm-lost]`,
    `Take it back, and the next run removes it:\n  ${renderImportCommand(vm, found)}\n` +
      `Terraform imports only what the site declares. Otherwise, delete the VM and its disks on ${found.node}.`,
  );
}

/**
 * This guards a VM that the plan replaces. Terraform taints one whose creation reported an error, though it may have
 * started all the same, and by now hold the cluster's etcd.
 */
export async function requireVmIsIdle(planned: Vm, session: Session): Promise<void> {
  const vm = findLocation(planned);
  const found = vm && (await findVm(vm, session));
  if (!vm || !found || vmName(found) !== vm.name) return;
  const tainted = await session.once(["tainted"], () => taintedAddresses(process.cwd()));
  if (!tainted.includes(vm.address) || !(await known(session.proxmox(vm.proxmox)).isRunning(found))) return;
  throw new SiteError(
    `${vm.name} started although its creation reported an error, and this plan would replace it with an empty VM. [vm-tainted]`,
    `It may already be part of the cluster. Keep it, and deploy again:\n  ${engineCommand("untaint", vm.address)}`,
  );
}
