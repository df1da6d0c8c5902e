/** Moves one VM. Each run asks Proxmox where the VM and its disks are, so an interrupted move is simply run again. */
import { SiteError } from "../../model/errors";
import { shortName } from "../../systems/okd/restart";
import { VmMover } from "../../systems/proxmox/live/client/moves";
import type { OperationContext } from "../context";
import { type MoveRequest, examineMove } from "./examine";

export type MoveContext = Pick<OperationContext, "proxmox" | "report"> & { readonly signal?: AbortSignal };

/** Shuts the VM down, calls `moveWhileOff`, and starts it again wherever it then is. */
export type PowerCycle = () => Promise<void>;

/** The first power cycle may only finish one that an interrupted run began, and the last look confirms the move. */
const LOOKS = 3;

/** No signal ends this, since an interrupt must not leave the VM off. */
export async function moveWhileOff({ proxmox, report }: MoveContext, id: number, request: MoveRequest): Promise<void> {
  const mover = new VmMover(proxmox(), id);
  const vm = await mover.settle();
  if (await proxmox().isRunning(vm)) return;
  const examined = await examineMove(proxmox(), vm, request);
  if (!examined) return;
  report(`Moving ${shortName(request.name)}.`);
  await mover.carryOut(examined.move, examined.isHaManaged);
}

/** For a VM that is no node of a running cluster. It is started again even if the move fails. */
export async function cyclePower(context: MoveContext, id: number, request: MoveRequest): Promise<void> {
  const proxmox = context.proxmox();
  const mover = new VmMover(proxmox, id);
  context.report(`Shutting ${shortName(request.name)} down.`);
  await proxmox.shutDown(await mover.locate());
  try {
    await moveWhileOff(context, id, request);
  } finally {
    await proxmox.start(await mover.locate());
  }
}

/** Returns once Proxmox shows the VM and its disks at their destination. */
export async function moveVm(context: MoveContext, id: number, request: MoveRequest, cycle: PowerCycle): Promise<void> {
  const proxmox = context.proxmox();
  const mover = new VmMover(proxmox, id, context.signal);
  for (let look = 1; ; look++) {
    const vm = await mover.settle();
    const examined = await examineMove(proxmox, vm, request);
    if (!examined) return;
    if (look === LOOKS) {
      throw new SiteError(
        `Proxmox reported no error, but ${request.name} and its disks have not arrived.`,
        `Read the task history of the VM ${id} on Proxmox, and deploy again.`,
      );
    }
    const isRunning = await proxmox.isRunning(vm);
    if (isRunning && examined.move.coldReason) {
      await cycle();
      continue;
    }
    context.report(`Moving ${shortName(request.name)}${isRunning ? " while it runs" : ""}.`);
    const moved = await mover.carryOut(examined.move, examined.isHaManaged);
    if (isRunning && !(await proxmox.isRunning(moved))) {
      throw new SiteError(
        `${request.name} is on ${moved.node}, but no longer runs, so no further VM is moved.`,
        `Read the task history of the VM ${id} on Proxmox. The next deploy starts it.`,
      );
    }
  }
}
