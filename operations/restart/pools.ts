/** Takes a node out of the pools of the site's HAProxy, and puts it back. */
import { findOpnsenseServices } from "../../model/backends";
import { SiteError } from "../../model/errors";
import { HEALTH_CHECK } from "../../model/services";
import type { Topology } from "../../model/topology";
import { pollOften } from "../../net/retry";
import { OpnsenseClient } from "../../systems/opnsense/live/client/client";
import { type PoolMember, readMembers, setMemberState } from "../../systems/opnsense/live/client/members";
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
    return new Pools(new OpnsenseClient(settings, projectDir), haproxyPrefix(topology.domain));
  }

  constructor(
    private readonly client: OpnsenseClient,
    private readonly prefix: string,
  ) {}

  /** The members at an address, as BACKEND/SERVER. One that someone else has taken out stays theirs. */
  async listMembers(ip: string): Promise<string[]> {
    return (await this.read()).filter((each) => each.address.startsWith(`${ip}:`) && !isTakenOut(each)).map(formatId);
  }

  /** Returns the pools that the node stays in, because no other member of them is up. */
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
