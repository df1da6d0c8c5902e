/**
 * An interrupted run can leave Proxmox and the state at odds over a VM. These guards stop the plan, and note the repair
 * for whoever runs the next one.
 */
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { engineCommand, taintedAddresses } from "../../project/engine";
import { listStates } from "../../project/stacks";
import { type Planned, UNKNOWN, isKnown } from "../../provider/protocol/types";
import { type Session, known } from "../../provider/session";
import type { vmAttributes, vmLocationAttributes } from "../../systems/boot-host/attributes";
import { installation } from "../../systems/okd/attributes";
import { hasMac } from "../../systems/proxmox/vm-changes";
import { type Repair, noteRepair } from "../../systems/terraform/repairs";
import { findVm, isInState } from "./existing-vm";
import { storedResources } from "./ownership";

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
const RESTORE =
  "If the state is missing or out of date, restore it, or rebuild it with `okd-site recover --kubeconfig PATH`.";
const REPEAT = "An interrupted deploy leaves that. Repeat the command: `okd-site up` and cdktf mend it first.";

const importing = ({ id, address }: Location, { node }: Found): Repair["commands"] => [
  ["import", address, `${node}/${id}`],
];

/** A VM without the declared MAC may be someone's copy, so only the user may take that one into the state. */
function planImport(vm: Location, found: Found, mac: unknown): string {
  const command = `\n  ${renderImportCommand(vm, found)}`;
  if (typeof mac === "string" && !hasMac(found.config, mac))
    return `It does not have the MAC ${mac}. If it is this site's all the same, take it back:${command}`;
  const news = `Took the VM ${vm.id} (${vm.name}) back into the state, which an interrupted deploy had left without it.`;
  noteRepair(process.cwd(), { news, commands: importing(vm, found) });
  return `${REPEAT} With Terraform alone, take it back:${command}`;
}

/** A boot host holds nothing of its own. It is built again if the state has lost only its key, and not its cluster. */
async function planRebuild(vm: Location, outside: Found | undefined, session: Session): Promise<void> {
  const installed = listStates(await storedResources(session), installation);
  if (!installed.some(({ identity }) => vm.name.endsWith(`.${identity.domain}`))) return;
  const commands: Repair["commands"] = [...(outside ? importing(vm, outside) : []), ["taint", vm.address]];
  noteRepair(process.cwd(), {
    news: `The state has lost the SSH key to ${vm.name}, so that VM is built again.`,
    commands,
  });
  throw new SiteError(
    `The state has lost the SSH key to ${vm.name}. [boot-host-key-lost]`,
    [
      `${REPEAT} With Terraform alone, have that VM built again:`,
      ...commands.map(([command, address = "", ...more]) => `  ${engineCommand(command, address, ...more)}`),
    ].join("\n"),
  );
}

/** This guards a boot host's VM in a plan that makes a new SSH key for it. */
export async function requireHostIsNew(planned: Vm, session: Session): Promise<void> {
  const vm = findLocation(planned);
  if (!vm) return;
  const outside = await findOutsideState(vm, session);
  if (outside ? vmName(outside) === vm.name : planned.instance !== UNKNOWN) await planRebuild(vm, outside, session);
  await requireVmIsNew(planned, "a new SSH key", session);
}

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
  const mac = planned.hardware === UNKNOWN ? undefined : planned.hardware.mac;
  throw new SiteError(`${describeLostVm(vm)}. [vm-lost]`, planImport(vm, found, mac));
}

/** This guards a VM that is no longer wanted, since Terraform would leave one that the state has lost running. */
export async function requireVmIsNotLeft(vm: Location, mac: string, session: Session): Promise<void> {
  const found = await findOutsideState(vm, session);
  if (!found || vmName(found) !== vm.name) return;
  throw new SiteError(
    `${describeLostVm(vm)}, so this plan would leave it behind. [vm-lost]`,
    `${planImport(vm, found, mac)}\nThe next run then removes it. ` +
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
  const news = `Kept ${vm.name}, which started although its creation reported an error.`;
  noteRepair(process.cwd(), { news, commands: [["untaint", vm.address]] });
  throw new SiteError(
    `${vm.name} started although its creation reported an error, and this plan would replace it with an empty VM. [vm-tainted]`,
    `It may already be part of the cluster. ${REPEAT} With Terraform alone, keep it:\n  ${engineCommand("untaint", vm.address)}`,
  );
}
