/**
 * These guards compare a plan with the VM that Proxmox has now, and stop one that would fail half-way or lose
 * something.
 */
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { engineCommand, stateAddresses } from "../../project/engine";
import { type Planned, UNKNOWN, isKnown } from "../../provider/protocol/types";
import { type Session, type SiteContext, known } from "../../provider/session";
import type { vmAttributes } from "../../systems/boot-host/attributes";
import type { VmSummary } from "../../systems/proxmox/live/client";
import { listPortEffects } from "../../systems/proxmox/port-changes";
import { type VmConfig, isAnotherGuest, listDisksAddedByHand, listEffects } from "../../systems/proxmox/vm-changes";

type Vm = State<typeof vmAttributes>;

/** Returns undefined also when Proxmox cannot be asked, which bpg/proxmox and the checks before a deploy report. */
export async function findVm(
  { proxmox, id }: Pick<Vm, "proxmox" | "id">,
  session: Session,
): Promise<(VmSummary & { config: VmConfig }) | undefined> {
  try {
    const found = (await session.vms(proxmox))?.find(({ vmid }) => vmid === id);
    if (!found) return undefined;
    const config = await session.once(["config", proxmox, id], () => known(session.proxmox(proxmox)).config(found));
    return { ...found, config };
  } catch {
    return undefined;
  }
}

/** Returns false when Proxmox cannot be asked. */
export async function isVmGone({ proxmox, id }: Pick<Vm, "proxmox" | "id">, session: Session): Promise<boolean> {
  const all = await session.vms(proxmox)?.catch(() => undefined);
  return all !== undefined && !all.some(({ vmid }) => vmid === id);
}

/**
 * This guards a VM that the plan replaces, since Terraform destroys the old one before it learns that the new id is
 * taken.
 */
export async function requireIdIsFree(prior: Vm, { id, proxmox }: Planned<Vm>, session: Session): Promise<void> {
  if (id === UNKNOWN || proxmox === UNKNOWN || id === prior.id) return;
  const holder = (await session.vms(proxmox))?.find(({ vmid }) => vmid === id);
  if (!holder) return;
  throw new SiteError(
    `The VM id ${id} of ${prior.name} is taken by ${holder.name ?? "another guest"} on ${holder.node}. [vm-id-taken]`,
    `Set its vmId back to ${prior.id}, or to a free one. An id that another node gives up is free from the next deploy on.`,
  );
}

/** Returns undefined when the state cannot be listed. */
export async function isInState({ address }: Pick<Vm, "address">, session: Session): Promise<boolean | undefined> {
  const addresses = await session.once(["state"], () => stateAddresses(process.cwd()).catch(() => undefined));
  return addresses?.includes(address);
}

/** Proxmox hands the id of a deleted VM to the next guest, and bpg/proxmox knows a VM by its id alone. */
export async function requireVmIsOurs(vm: Vm, session: Session, planned?: Planned<Vm> | null): Promise<void> {
  const config = (await findVm(vm, session))?.config;
  if (!config || !isAnotherGuest(vm.name, vm.hardware, config)) return;
  // Terraform plans again during an apply, when a renamed VM already has its new name.
  if ((planned && config.name === planned.name) || (await isInState(vm, session)) === false) return;
  throw new SiteError(
    `The VM id ${vm.id} of ${vm.name} now belongs to ${config.name ?? "another guest"}, which this plan would overwrite or destroy. [vm-id-taken]`,
    `Make Terraform forget it, and set another vmId if ${vm.name} is still wanted:\n` +
      `  ${engineCommand("state rm", vm.address)}`,
  );
}

/** This guards a VM that the plan replaces without a new generation. The plan itself would not show such a disk. */
export async function requireNoDiskAddedByHand(vm: Vm, generation: number, session: Session): Promise<void> {
  const disks = listDisksAddedByHand((await findVm(vm, session))?.config ?? {}, vm.hardware);
  if (disks.length === 0) return;
  throw new SiteError(
    `This plan would replace the VM of ${vm.name}, which has a disk that was added by hand: ${disks.join(", ")}. [undeclared-disk]`,
    `To wipe it with the VM, set the node's generation to ${generation + 1}. To keep it, first reassign it to another VM on Proxmox.`,
  );
}

/** This guards a VM that the plan removes for good. */
export async function warnOfDisksAddedByHand(vm: Vm, context: SiteContext): Promise<void> {
  const disks = listDisksAddedByHand((await findVm(vm, context.provider))?.config ?? {}, vm.hardware);
  if (disks.length > 0)
    context.warn(
      `The VM of ${vm.name} goes with a disk that was added by hand: ${disks.join(", ")} [undeclared-disk]`,
      "Proxmox deletes a disk of the VM's own with it. To keep one, first reassign it to another VM there.",
    );
}

/** Refuses the changes to a kept VM that would fail half-way, and warns of the other side effects. */
export async function checkVmChanges(prior: Vm, vm: Planned<Vm>, context: SiteContext): Promise<void> {
  if (!isKnown<Vm>(vm)) return;
  const { provider } = context;
  const found = await findVm(vm, provider);
  if (!found) return;
  const effects = [
    ...listEffects(vm.name, vm.id, vm.hardware, found.config, prior.hardware),
    ...listPortEffects(vm.name, vm.hardware, found.config),
  ];
  for (const { fails, summary, remedy } of effects) {
    if (!fails) continue;
    if (fails === "always" || (await known(provider.proxmox(vm.proxmox)).isRunning(found)))
      throw new SiteError(summary, remedy);
  }
  for (const { summary, remedy } of effects.filter(({ fails }) => !fails)) context.warn(summary, remedy);
}
