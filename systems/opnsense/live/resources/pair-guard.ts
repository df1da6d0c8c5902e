/** This module stops a change that a CARP pair could not take whole, or that would cost the peer something. */
import { SiteError } from "../../../../model/errors";
import type { LiveRule } from "../../../../model/rules/live-catalog";
import type { Session, SiteContext } from "../../../../provider/session";
import { type Mark, SHARED, markOn } from "../../ownership";
import { type PairFault, findMismatches, findUnbindable, findWrongRoles } from "../../pair";
import { describeCarried, describeDeleted, findSyncFaults } from "../../sync";
import { TABLES } from "../../tables";
import { requireAccess } from "../client/access";
import { type Pair, type SyncPreview, isDown, previewSync, readSides, readSyncSettings } from "../client/pair";
import { readRows } from "../client/tables";
import { type Owned, currentStateId } from "./ownership";

export function refuse(rule: LiveRule, faults: Iterable<PairFault>): void {
  const all = [...faults];
  if (all.length === 0) return;
  throw new SiteError(
    `${all.map(({ summary }) => summary).join(" ")} Nothing was changed. [${rule}]`,
    [...new Set(all.map(({ remedy }) => remedy))].join("\n"),
  );
}

async function requirePeerAccess({ peer, services }: Pair): Promise<void> {
  try {
    await requireAccess(peer, services);
  } catch (error) {
    if (!isDown(error)) throw error;
    const remedy =
      "A change must reach both firewalls, so deploy again when the peer is back. To go on without it for a while, " +
      "remove opnsense.peer and add carp-pair to skipChecks. The peer catches up when you put that key back.";
    refuse("peer-unreachable", [{ path: "opnsense.peer", summary: error.summary, remedy }]);
  }
}

/** Throws unless the pair can take a change now, and returns what else the sync would carry. */
export async function requireReadyPair(session: Session, pair: Pair, states: readonly Owned[]): Promise<SyncPreview> {
  await requirePeerAccess(pair);
  const [sides, sync] = await Promise.all([readSides(pair), readSyncSettings(pair.primary)]);
  refuse("carp-group", findMismatches(sides));
  refuse("sync-settings", findSyncFaults(sync, sides.peer, pair.services));
  refuse("not-master", findWrongRoles(sides));

  const owners = [SHARED, ...[...states, ...session.owners().map(([, each]) => each)].map(({ owner }) => owner)];
  const stateIds = [currentStateId(session), ...states.map(({ state_id }) => state_id)];
  const isOurs = (mark?: Mark): boolean =>
    mark !== undefined && (owners.includes(mark.owner) || stateIds.includes(mark.writer?.stateId ?? ""));
  const frontends = pair.services.includes("haproxy") ? await readRows(pair.primary, TABLES.frontend) : [];
  const others = frontends.filter((row) => !isOurs(markOn(TABLES.frontend, row)));
  refuse("peer-cannot-bind", findUnbindable(sides, others));
  const preview = await previewSync(pair, sync, isOurs);
  if (preview.deleted.length > 0) refuse("sync-deletes", [describeDeleted(preview.deleted)]);
  return preview;
}

/** The checks cover the whole pair, so in a plan the first resource to ask runs them and reports for all. */
export async function reviewPair(context: SiteContext, pair: Pair, states: readonly Owned[]): Promise<void> {
  const { provider } = context;
  const first = provider.once(["pair reviewed", pair.primary.endpoint, pair.services], () => states);
  if (first !== states) return;
  const { carried, unchecked } = await requireReadyPair(provider, pair, states);
  if (carried.length > 0) {
    const { summary, remedy } = describeCarried(carried);
    context.warn("This also carries other people's settings to the peer [sync-carries]", `${summary} ${remedy}`);
  }
  if (unchecked.length > 0)
    context.warn(
      "The configuration sync also copies settings that were not compared",
      `The peer gets the primary's ${unchecked.join(", ")} in place of its own, as at any sync.`,
    );
}
