/** Takes a node out of the pools of the site's HAProxy, and puts it back. */
import { findOpnsenseServices } from "../../model/backends";
import { SiteError } from "../../model/errors";
import { HEALTH_CHECK } from "../../model/services";
import { PROBE_MS } from "../../model/time";
import type { Topology } from "../../model/topology";
import { pollOften } from "../../net/retry";
import { OpnsenseClient } from "../../systems/opnsense/live/client/client";
import { type PoolMember, readMembers, setMemberState } from "../../systems/opnsense/live/client/members";
import { isDown, readRole } from "../../systems/opnsense/live/client/pair";
import { haproxyPrefix } from "../../systems/opnsense/site";

/** HAProxy has made up its mind about any member within this time. */
const VERDICT_MS = (HEALTH_CHECK.fall + HEALTH_CHECK.rise) * HEALTH_CHECK.intervalSeconds * 1000;

const formatId = ({ backend, server }: PoolMember): string => `${backend}/${server}`;
const isUp = ({ status }: PoolMember): boolean => status.startsWith("UP") || status === "no check";
const isTakenOut = ({ status }: PoolMember): boolean => /^(DRAIN|MAINT)/.test(status);

export class Pools {
  /** Undefined where the load balancer is someone else's. */
  static connect(topology: Topology | undefined, projectDir: string): Pools | undefined {
    const settings = topology?.site.opnsense;
    if (!settings || !findOpnsenseServices(topology.site).loadBalancer) return undefined;
    const firewalls = [settings, ...(settings.peer ? [{ ...settings.peer, isPeer: true }] : [])].map((access) => ({
      pools: new FirewallPools(new OpnsenseClient(access, projectDir), haproxyPrefix(topology.domain)),
      probe: new OpnsenseClient({ ...access, impatientMs: PROBE_MS }, projectDir),
    }));
    return new Pools(firewalls, settings.vhid);
  }

  private constructor(
    private readonly firewalls: readonly { pools: FirewallPools; probe: OpnsenseClient }[],
    private readonly vhid?: number,
  ) {}

  /** The members at an address, as BACKEND/SERVER. One that someone else has taken out stays theirs. */
  listMembers(ip: string): Promise<string[]> {
    return this.onEach((pools) => pools.listMembers(ip));
  }

  /** Returns the pools that the node stays in, because no other member of them is up. */
  leave(ids: readonly string[], signal: AbortSignal): Promise<string[]> {
    return this.onEach((pools) => pools.leave(ids, signal));
  }

  rejoin(ids: readonly string[]): Promise<void> {
    return this.onEach((pools) => pools.rejoin(ids));
  }

  /**
   * Works on the master, and returns its answer. A backup that answers gets the same, so that a failover in the middle
   * of a restart changes nothing. The sync does not carry a member's state.
   */
  private async onEach<T>(work: (pools: FirewallPools) => Promise<T>): Promise<T> {
    const { master, backups } = await this.findMaster();
    const onBackups = backups.map((pools) =>
      work(pools).catch((error: unknown) => {
        if (!isDown(error)) throw error;
      }),
    );
    const all = [work(master), ...onBackups] as const;
    // A failure on one must not start the caller's undoing while the other is still being changed.
    await Promise.allSettled(all);
    const [answer] = await Promise.all(all);
    return answer;
  }

  private async findMaster(): Promise<{ master: FirewallPools; backups: FirewallPools[] }> {
    const [first, second] = this.firewalls;
    if (first && !second) return { master: first.pools, backups: [] };
    let roles: string[] = [];
    // Neither is master for a few seconds of a failover.
    const master = await pollOften(async () => {
      roles = await Promise.all(this.firewalls.map(({ probe }) => readRole(probe, this.vhid)));
      return this.firewalls[roles.indexOf("master")]?.pools;
    }, 2 * PROBE_MS);
    if (!master)
      throw new SiteError(
        `Neither firewall answers as the CARP master: the primary is ${roles[0]}, and the peer is ${roles[1]}.`,
        "Look at Interfaces: Virtual IPs: Status on both, and try again.",
      );
    const answering = this.firewalls.filter((_, index) => roles[index] !== "down").map(({ pools }) => pools);
    return { master, backups: answering.filter((pools) => pools !== master) };
  }
}

/** The pools of the HAProxy on one firewall. */
class FirewallPools {
  constructor(
    private readonly client: OpnsenseClient,
    private readonly prefix: string,
  ) {}

  async listMembers(ip: string): Promise<string[]> {
    return (await this.read()).filter((each) => each.address.startsWith(`${ip}:`) && !isTakenOut(each)).map(formatId);
  }

  async leave(ids: readonly string[], signal: AbortSignal): Promise<string[]> {
    const isOurs = (member: PoolMember): boolean => ids.includes(formatId(member));
    let all: PoolMember[] = [];
    const listOthers = ({ backend }: PoolMember): PoolMember[] =>
      all.filter((each) => each.backend === backend && !isOurs(each) && !isTakenOut(each));
    const listLast = (): PoolMember[] =>
      all.filter((each) => isOurs(each) && isUp(each) && !listOthers(each).some(isUp));
    // The node before this one may be back without HAProxy having seen it yet.
    const isCovered = async (): Promise<true | undefined> => {
      all = await this.read();
      return listLast().every((each) => listOthers(each).length === 0) || undefined;
    };
    await pollOften(isCovered, VERDICT_MS, signal);
    signal.throwIfAborted();
    const last = listLast();
    const leaving = all.filter((each) => isOurs(each) && !isTakenOut(each) && !last.includes(each));
    for (const member of leaving) await setMemberState(this.client, member, "drain");
    const left = leaving.map(formatId);
    if (left.length > 0) await this.requireNone((each) => left.includes(formatId(each)) && isUp(each), "in");
    return last.map(({ backend }) => backend);
  }

  async rejoin(ids: readonly string[]): Promise<void> {
    let ours: PoolMember[] = [];
    // A member that is failing its checks, but is not yet counted as down, would get connections at once.
    const hasVerdict = async (): Promise<true | undefined> => {
      ours = (await this.read()).filter((each) => ids.includes(formatId(each)));
      return (
        !ours.some(({ status, hasPassedLastCheck }) => /^DRAIN \d/.test(status) && !hasPassedLastCheck) || undefined
      );
    };
    await pollOften(hasVerdict, VERDICT_MS);
    // DOWN hides a drain, so those are set too. Maintenance is never ours.
    for (const member of ours.filter((each) => !isUp(each) && !each.status.startsWith("MAINT")))
      await setMemberState(this.client, member, "ready");
    await this.requireNone((each) => ids.includes(formatId(each)) && each.status.startsWith("DRAIN"), "out of");
  }

  private read(): Promise<PoolMember[]> {
    return readMembers(this.client, this.prefix);
  }

  /** The plugin answers "ok" whenever its script prints nothing, so the effect is read back. */
  private async requireNone(isWrong: (member: PoolMember) => boolean, where: "in" | "out of"): Promise<void> {
    const wrong = (await this.read()).find(isWrong);
    if (!wrong) return;
    throw new SiteError(
      `HAProxy still has ${wrong.server} ${where} the pool ${wrong.backend}.`,
      "Look at Services: HAProxy: Maintenance on the firewall, and try again.",
    );
  }
}
