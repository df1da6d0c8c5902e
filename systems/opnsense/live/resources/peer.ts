/** This module brings a resource's objects to the peer of a CARP pair, and reads them back from there. */
import { SiteError, describeCause } from "../../../../model/errors";
import type { SiteContext } from "../../../../provider/session";
import { type Intent, type Reconciled, reconcile } from "../../reconcile";
import { isPeerEntry, toPeerEntry } from "../../sync";
import type { Table } from "../../tables";
import { onlyMarks } from "../../writers";
import { type Pair, isDown, synchronize } from "../client/pair";
import { readRows, remove } from "../client/tables";
import { loadView } from "../client/view";
import type { Kind } from "./kind";
import type { Owned } from "./ownership";
import { type Follower, requireLive } from "./transaction";

/** The intents are those of the primary, since the peer is to hold a copy of its objects. */
export interface Intents {
  readonly tables: readonly Table[];
  readonly next?: Intent;
  readonly former?: Intent;
}

async function compare({ peer }: Pair, { tables, next, former }: Intents): Promise<Reconciled> {
  return reconcile(tables, (await loadView(peer, tables))(""), next, former, false);
}

/**
 * Drift stays in the state until its own resource has repaired it. In a deploy that was cut short, another resource's
 * sync may have saved the objects on the peer, where no service has loaded them.
 */
function keepUnrepaired({ drift }: Owned): Record<string, string> {
  const entries = Object.keys(drift).filter(isPeerEntry);
  return Object.fromEntries(entries.map((entry) => [entry, "differed earlier, and has not been reloaded since"]));
}

/** A peer that is down shows no new drift, so that a deploy which leaves OPNsense alone can go on. */
export async function readPeerDrift<S extends Owned>(
  context: SiteContext,
  pair: Pair,
  { kind, state, intents }: { kind: Kind<S>; state: S; intents: Intents },
): Promise<Record<string, string>> {
  try {
    const { drift } = await compare(pair, intents);
    const entries = Object.entries({ ...(await kind.notLive(pair.peer, state)), ...drift });
    return {
      ...keepUnrepaired(state),
      ...Object.fromEntries(entries.map(([entry, text]) => [toPeerEntry(entry), text])),
    };
  } catch (error) {
    if (!isDown(error)) throw error;
    context.provider.once(["peer is down", pair.peer.endpoint], () =>
      context.warn(
        "The peer firewall was not checked for drift [peer-unreachable]",
        `${error.summary} Until it is back, a deploy can change nothing on OPNsense.`,
      ),
    );
    return keepUnrepaired(state);
  }
}

export interface PeerChange<S> {
  readonly kind: Kind<S>;
  readonly next?: S;
  readonly former?: S;
  readonly intents: Intents;
  /** If this is true, the peer's service restarts even if its saved objects are right, since it may not have loaded them. */
  readonly mustRestart: boolean;
}

export class PeerUpdate<S> implements Follower {
  private isSynchronized = false;
  private isRestarted = false;

  constructor(
    private readonly pair: Pair,
    private readonly change: PeerChange<S>,
  ) {}

  async follow(): Promise<void> {
    try {
      await this.bringOver();
    } catch (error) {
      throw new SiteError(
        `The peer at ${this.pair.peer.endpoint.host} did not take the change: ${describeCause(error)}`,
        `${error instanceof SiteError ? `${error.remedy} ` : ""}The next deploy brings both firewalls in step.`,
      );
    }
  }

  async undo(): Promise<void> {
    if (!this.isSynchronized) return;
    const { tables, next, former } = this.change.intents;
    await this.copy({ tables, next: former, former: next });
    if (this.isRestarted) await this.restart();
  }

  private async bringOver(): Promise<void> {
    const { kind, next, intents, mustRestart } = this.change;
    const { peer } = this.pair;
    const notLive = async (): Promise<Record<string, string>> => (next ? kind.notLive(peer, next) : {});
    const { steps } = await compare(this.pair, intents);
    const isRunning = !mustRestart && steps.every(onlyMarks) && Object.keys(await notLive()).length === 0;
    if (isRunning && steps.length === 0) return;
    await this.copy(intents);
    if (isRunning) return;
    if (next) await kind.require?.(peer, next);
    await this.restart();
    await requireLive(peer, notLive);
  }

  private async copy(intents: Intents): Promise<void> {
    this.isSynchronized = true;
    await synchronize(this.pair);
    await this.removeLeftovers(intents);
    const faults = Object.entries((await compare(this.pair, intents)).drift);
    if (faults.length === 0) return;
    const some = faults.slice(0, 5).map(([entry, fault]) => `${entry}: ${fault}`);
    throw new SiteError(
      `The configuration sync did not bring it there: ${some.join("; ")}.`,
      "OPNsense reports a failed sync only under System: Log Files: General on the primary.",
    );
  }

  /** The sync sends nothing for a Dnsmasq list that has become empty, so the peer would keep that list's last rows. */
  private async removeLeftovers(intents: Intents): Promise<void> {
    const { primary, peer } = this.pair;
    for (const { table, uuid, entry, fields } of (await compare(this.pair, intents)).steps) {
      if (fields || !table.path.startsWith("dnsmasq/") || (await readRows(primary, table)).length > 0) continue;
      await remove(peer, table, uuid, entry);
    }
  }

  /** The peer's own API reloads HAProxy gently and can stop it, which a restart through the primary cannot. */
  private restart(): Promise<void> {
    const { kind, next, former } = this.change;
    this.isRestarted = true;
    return kind.activation(this.pair.peer, next, former).activate();
  }
}
