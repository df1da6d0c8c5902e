/** The Proxmox calls that move a VM or its disks. */
import { SiteError } from "../../../../model/errors";
import { MINUTE_MS } from "../../../../model/time";
import { AccessError } from "../../../../net/credentials";
import { pollOften } from "../../../../net/retry";
import type { DiskMove, Drive, Move } from "../../moves";
import { type ProxmoxClient, type VmSummary, vmPath } from ".";

/** A copy of large disks over a slow link takes hours. */
const MOVE_LIMIT_MS = 12 * 60 * MINUTE_MS;
/** HA takes a request at once, and starts the migration in one of its next rounds. */
const HA_START_LIMIT_MS = 5 * MINUTE_MS;

export class VmMover {
  constructor(
    private readonly proxmox: ProxmoxClient,
    private readonly id: number,
    private readonly signal?: AbortSignal,
  ) {}

  /** Proxmox's list follows a migration at once. */
  async locate(): Promise<VmSummary> {
    const vm = (await this.proxmox.vms()).find(({ vmid }) => vmid === this.id);
    if (vm) return vm;
    throw new SiteError(`Proxmox has no VM ${this.id}. [vm-gone]`, "Deploy again: the plan says what can be done.");
  }

  /** Waits for the moves that an interrupted run, HA or a person has started. Returns the VM as it is then. */
  async settle(): Promise<VmSummary> {
    const tasks = await this.listTasks(await this.locate());
    // Whether one succeeded shows in where the VM and its disks are.
    for (const upid of tasks) await this.proxmox.finish(upid, MOVE_LIMIT_MS, this.signal).catch(() => undefined);
    this.signal?.throwIfAborted();
    return this.locate();
  }

  /** Returns the VM on its new host. */
  async carryOut({ before, migration, after }: Move, isHaManaged: boolean): Promise<VmSummary> {
    let vm = await this.locate();
    for (const move of before) await this.moveDisk(vm, move);
    if (migration) vm = await this.migrate(vm, migration, isHaManaged);
    for (const move of after) await this.moveDisk(vm, move);
    return vm;
  }

  private async listTasks({ node }: VmSummary): Promise<string[]> {
    const path = `/nodes/${node}/tasks?source=active&vmid=${this.id}`;
    const active = await this.proxmox.get<{ upid: string; type: string }[]>(path);
    return active.filter(({ type }) => ["qmigrate", "hamigrate", "qmmove"].includes(type)).map(({ upid }) => upid);
  }

  private async runTask(vm: VmSummary, action: string, form: Record<string, string>): Promise<void> {
    this.signal?.throwIfAborted();
    await this.proxmox.finish(
      await this.proxmox.send("POST", `${vmPath(vm)}/${action}`, form),
      MOVE_LIMIT_MS,
      this.signal,
    );
  }

  private moveDisk(vm: VmSummary, { drive, to }: DiskMove): Promise<void> {
    return this.runTask(vm, "move_disk", { disk: drive.slot, storage: to, delete: "1" });
  }

  private async migrate(
    vm: VmSummary,
    migration: NonNullable<Move["migration"]>,
    isHaManaged: boolean,
  ): Promise<VmSummary> {
    const { target, datastores, isos } = migration;
    const map = [...datastores].map((pair) => pair.join(":")).join(",");
    const isRunning = await this.proxmox.isRunning(vm);
    for (const { volume } of isos) await this.proxmox.eject(this.id, volume);
    try {
      await this.runTask(vm, "migrate", {
        target,
        ...(isRunning && { online: "1", "with-local-disks": "1" }),
        ...(map && { targetstorage: map }),
      });
      if (isHaManaged) await this.awaitHa(vm);
    } finally {
      // A node needs its ISO only to install, so a failure here must not hide the migration's outcome.
      await this.insert(isos).catch((error: unknown) => {
        if (!(error instanceof AccessError)) throw error;
      });
    }
    const moved = await this.settle();
    if (moved.node === target) return moved;
    throw new SiteError(
      `Proxmox took the migration of the VM ${this.id} to ${target}, but it is still on ${moved.node}.`,
      `Read the VM's task history${isHaManaged ? " and its HA rules" : ""} on Proxmox, and deploy again.`,
    );
  }

  /** HA runs the migration as root, whose tasks the token may not see. The VM's lock shows it. */
  private async awaitHa(source: VmSummary): Promise<void> {
    const look = async (): Promise<{ hasLeft: boolean; isLocked: boolean }> => {
      const vm = await this.locate();
      // The VM may leave between the two calls.
      const { lock } = await this.proxmox.config(vm).catch(() => ({ lock: "migrate" }));
      return { hasLeft: vm.node !== source.node, isLocked: lock === "migrate" };
    };
    const hasBegun = (): Promise<true | undefined> => look().then((now) => now.hasLeft || now.isLocked || undefined);
    const hasEnded = (): Promise<true | undefined> => look().then((now) => !now.isLocked || undefined);
    if (await pollOften(hasBegun, HA_START_LIMIT_MS, this.signal))
      await pollOften(hasEnded, MOVE_LIMIT_MS, this.signal);
  }

  /** Puts back those ISOs that the VM's host has. */
  private async insert(isos: readonly Drive[]): Promise<void> {
    for (const { slot, datastore, volume } of isos) {
      const vm = await this.locate();
      if (!(await this.proxmox.isoIds(vm.node, datastore)).includes(volume)) continue;
      await this.proxmox.send("PUT", `${vmPath(vm)}/config`, { [slot]: `${volume},media=cdrom` });
    }
  }
}
