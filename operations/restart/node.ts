/** Restarts one node. A second run finds the node's mark, and learns from Proxmox and the cluster where it stands. */
import { SiteError } from "../../model/errors";
import { MINUTE_MS } from "../../model/time";
import { type KubeNode, PATHS, holds } from "../../systems/okd/kubernetes";
import { isOnlyMaster, shortName } from "../../systems/okd/restart";
import type { VmSummary } from "../../systems/proxmox/live/client";
import type { OperationContext } from "../context";
import { blockedDrain, cordon, evictPods, uncordon } from "../drain";
import { waitForHealth } from "../health";
import { readBootId, waitForNewBoot } from "../new-boot";
import { type RestartNode, readMachine } from "./machines";
import { RESTARTING, type RestartMark } from "./marks";
import type { Pools } from "./pools";

export interface RestartContext extends OperationContext {
  /** Every node of the cluster. */
  readonly nodes: readonly RestartNode[];
  /** Absent where the load balancer is someone else's. */
  readonly pools?: Pools;
  /** Gives the work that moves a node's VM while it is off, if it has a move waiting. */
  readonly findMove?: (node: RestartNode) => (() => Promise<void>) | undefined;
}

/** A Node reads Ready for under a minute after its machine has gone. */
const STALE_READY_SECONDS = 300;
const AGAIN = "Then run the same command again.";

export const refuseRestart = (name: string): { node: string; refusal: string } => ({
  node: name,
  refusal: `${name} is not restarted`,
});

export class NodeRestart {
  private readonly name: string;
  private readonly short: string;

  constructor(
    private readonly context: RestartContext,
    private readonly node: RestartNode,
  ) {
    this.name = node.name;
    this.short = shortName(node.name);
  }

  async run(): Promise<void> {
    const found = await this.readNode();
    const vm = await this.findVm();
    const earlier = RESTARTING.read(found);
    const isDown = earlier !== undefined && (await this.hasGoneDown(found, earlier, vm));
    const mark = isDown ? earlier : await this.takeDown(vm, earlier);
    // A node whose move fails is put back into service where it is.
    const [move] = await Promise.allSettled([this.context.findMove?.(this.node)?.()]);
    if (vm) await this.start((await this.findVm()) ?? vm);
    await this.awaitBoot(mark, vm);
    await this.putBack(mark);
    this.context.report(`${this.short} is back.`);
    await this.settle(mark);
    if (move.status === "rejected") throw move.reason;
  }

  private async readNode(): Promise<KubeNode> {
    const found = await this.context.client.find<KubeNode>(`${PATHS.nodes}/${this.name}`);
    if (found) return found;
    throw new SiteError(
      `${this.name} is not restarted, because it has not joined the cluster.`,
      "`okd-site status` shows why.",
    );
  }

  private async findVm(): Promise<VmSummary | undefined> {
    if (!this.node.vm) return undefined;
    const proxmox = this.context.proxmox();
    return (await readMachine(proxmox, this.node.vm, await proxmox.vms())).vm;
  }

  /** A guest that reboots keeps its process, and with it its old size. So for a VM only a new process counts. */
  private async hasGoneDown(found: KubeNode, mark: RestartMark, vm?: VmSummary): Promise<boolean> {
    const isOldBoot = readBootId(found) === mark.bootId;
    if (!vm) return !isOldBoot;
    const { pid, uptime = 0 } = await this.context.proxmox().status(vm);
    const hasMigrated = isOldBoot && holds(found, "Ready") && uptime > STALE_READY_SECONDS;
    return pid === undefined || (pid !== mark.pid && !hasMigrated);
  }

  /** Any failure puts the node back into service. */
  private async takeDown(vm: VmSummary | undefined, earlier?: RestartMark): Promise<RestartMark> {
    const { client, pools, proxmox, minutes, report, signal } = this.context;
    await this.passGate(minutes.ready);
    const found = await this.readNode();
    const mark: RestartMark = {
      bootId: readBootId(found),
      pid: vm && (await proxmox().status(vm)).pid,
      wasReady: earlier?.wasReady ?? holds(found, "Ready"),
      isMove: this.context.findMove?.(this.node) ? true : earlier?.isMove,
      members: [...new Set([...(earlier?.members ?? []), ...((await pools?.listMembers(this.node.ip)) ?? [])])],
    };
    // Once a shutdown may be under way, the mark must stay, so that the next run starts the VM.
    let mayGoDown = earlier !== undefined;
    try {
      await RESTARTING.write(client, this.name, mark);
      await this.empty(mark);
      // What the first gate saw may be a whole drain old.
      await this.passGate(minutes.drain);
      signal.throwIfAborted();
      // HA or a person may have moved the VM during the drain.
      const machine = await this.findVm();
      if (!machine) return mark;
      mayGoDown = true;
      report(`Shutting ${this.short} down.`);
      // No signal ends this or the start: an interrupt must not leave the VM off.
      await proxmox().shutDown(machine, { force: !holds(found, "Ready") });
      return mark;
    } catch (error) {
      await this.giveUp(mark, mayGoDown);
      throw error;
    }
  }

  private async passGate(limitMinutes: number): Promise<void> {
    const { client, report, signal } = this.context;
    signal.throwIfAborted();
    await waitForHealth(client, { ...refuseRestart(this.name), timeoutMs: limitMinutes * MINUTE_MS, report, signal });
  }

  private async empty({ members }: RestartMark): Promise<void> {
    const { client, pools, nodes, minutes, report, signal } = this.context;
    // The pods of the only control-plane node have nowhere to go, and a cordon would delay their return.
    if (isOnlyMaster(this.node, nodes)) return void (await pools?.leave(members, signal));
    if (pools) report(`Taking ${this.short} out of HAProxy's pools.`);
    const kept = (await pools?.leave(members, signal)) ?? [];
    if (kept.length > 0) report(`${this.short} stays in ${kept.join(" and ")}, where no other member is up.`);
    report(`Draining ${this.short}.`);
    await cordon(client, this.name);
    const blockers = await evictPods(client, this.name, minutes.drain * MINUTE_MS, signal);
    signal.throwIfAborted();
    if (blockers.length > 0) throw blockedDrain(this.name, blockers, AGAIN);
    // A reload of HAProxy during the drain would have put the node back.
    await pools?.leave(members, signal);
  }

  private async start(vm: VmSummary): Promise<void> {
    this.context.report(`Starting ${this.short}.`);
    try {
      await this.context.proxmox().start(vm);
    } catch (error) {
      if (!(error instanceof SiteError)) throw error;
      throw new SiteError(
        `${this.name} is shut down and did not start, so no further node is restarted. ${error.summary}`,
        `${error.remedy} If its host cannot hold a new size, set the old one and deploy. ${AGAIN}`,
      );
    }
  }

  private async awaitBoot(mark: RestartMark, vm?: VmSummary): Promise<void> {
    const { client, minutes, report, signal } = this.context;
    report(
      vm
        ? `Waiting for ${this.short} to boot.`
        : `Reboot ${this.short} now, for example with \`ssh core@${this.node.ip} sudo systemctl reboot\`. Waiting for its new boot.`,
    );
    try {
      await waitForNewBoot(client, this.name, mark.bootId, minutes.ready * MINUTE_MS, signal);
    } catch (error) {
      // Nobody has rebooted a physical machine that is still Ready.
      if (!vm && holds(await this.readNode().catch(() => undefined), "Ready")) await this.giveUp(mark, false);
      throw error;
    }
  }

  private async putBack({ members }: RestartMark): Promise<void> {
    await uncordon(this.context.client, this.name);
    await this.context.pools?.rejoin(members);
  }

  /** Its own failure must not hide the first one. The mark then stays, and the next run finishes. */
  private async giveUp(mark: RestartMark, keepsMark: boolean): Promise<void> {
    const { client, pools, report } = this.context;
    try {
      // A failing API must not keep the node out of the pools, nor a failing firewall keep it cordoned.
      const outcomes = await Promise.allSettled([uncordon(client, this.name), pools?.rejoin(mark.members)]);
      for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
      if (!keepsMark) await RESTARTING.write(client, this.name, null);
    } catch {
      report(`${this.short} could not be put back into service yet. The next run does that.`);
    }
  }

  /** The mark stays while the cluster recovers, so that an interrupted run waits here again and is not refused. */
  private async settle({ wasReady }: RestartMark): Promise<void> {
    const { client, minutes, report, signal } = this.context;
    const refusal = `${this.name} is back, but nothing more is restarted`;
    try {
      // The gate lets a node that is down go whatever else is wrong, so after that one health cannot be expected.
      if (wasReady) await waitForHealth(client, { refusal, timeoutMs: minutes.ready * MINUTE_MS, report, signal });
    } catch (error) {
      if (!signal.aborted) await RESTARTING.write(client, this.name, null).catch(() => undefined);
      throw error;
    }
    await RESTARTING.write(client, this.name, null);
  }
}
