/** This module works out everything that can be known about a change on OPNsense before its first write. */
import { SiteError } from "../../../../model/errors";
import { checked } from "../../../../model/formats";
import type { Session } from "../../../../provider/session";
import { stillInUseError } from "../../dependents";
import type { View } from "../../design";
import { type Intent, type Step, reconcile } from "../../reconcile";
import { isPeerEntry } from "../../sync";
import type { Row, Table } from "../../tables";
import { findWriters, writerFor, isStillOurs, onlyMarks, rewritesMarked } from "../../writers";
import type { OpnsenseClient } from "../client/client";
import { loadView } from "../client/view";
import { findDependents } from "./dependents";
import type { Kind } from "./kind";
import { type Owned, findSuccessor, isSibling, requireSoleDeclarer, requireOwnership, stateIdFor } from "./ownership";
import type { Intents } from "./peer";

export interface Transition<S> {
  /** The next state is absent for a destroy. */
  readonly next?: S;
  /** This state was last applied. */
  readonly former?: S;
  /** Terraform removes this resource before it creates `next` in its place. */
  readonly replaced?: S;
}

export interface ChangePlan {
  readonly steps: readonly Step[];
  readonly intents: Intents;
  readonly warnings: readonly { summary: string; detail: string }[];
  /** If this is true, the objects are taken over from a construct that was renamed. */
  readonly isInherited?: boolean;
  /** If this is true, the resource is deleted, and its objects stay for another construct or state. */
  readonly isLeft?: boolean;
}

export function intentFor<S extends Owned>(
  kind: Kind<S>,
  state: S,
  viewFor: (owner: string) => View,
  former?: S,
): Intent {
  const owner = checked("owner", state.owner, "The owner mark");
  const writer = state.state_id ? writerFor(state.state_id, state.construct) : undefined;
  return { owner, writer, design: kind.design(state, viewFor(owner), former) };
}

/** Throws when the change cannot or must not be made. */
export async function planChange<S extends Owned>(
  kind: Kind<S>,
  session: Session,
  client: OpnsenseClient,
  { next, former, replaced }: Transition<S>,
): Promise<ChangePlan> {
  const states = [next, former].filter((state) => state !== undefined);
  const state = states[0] as S;
  if (next) {
    requireSoleDeclarer(session, next, kind.service(next));
    await kind.require?.(client, next);
  }
  const tables = [...new Set(states.flatMap((each) => kind.tables(each)))];
  const viewFor = await loadView(client, [...tables, ...(kind.consults ?? [])]);
  const all = viewFor("");
  const warnings: ChangePlan["warnings"][number][] = [];

  const left = former && former.owner !== next?.owner ? findReasonToLeave(kind, session, former, all) : undefined;
  if (left) warnings.push({ summary: `The objects of ${former?.owner} stay on OPNsense`, detail: left });
  if (left && !next) return { steps: [], intents: { tables }, warnings, isLeft: true };

  const [intent, formerIntent] = [next, left ? undefined : former].map(
    (each) => each && intentFor(kind, each, viewFor, former),
  );
  const { steps, ours, clash } = reconcile(tables, all, intent, formerIntent, next?.adopt === true);
  const found =
    next &&
    requireOwnership(session, findWriters(next.owner, tables, all, intent?.design.wanted), {
      next,
      held: [former, replaced].find((each) => each?.owner === next.owner),
      rewrites: rewritesMarked(steps),
    });
  const { refusal, warnings: obstacles = [] } = intent?.design ?? {};
  if (refusal) throw new SiteError(refusal.summary, refusal.remedy);
  if (clash) throw clash;
  warnings.push(...obstacles.map((detail) => ({ summary: "A setting on OPNsense may get in the way", detail })));

  const view = { ...all, others: (table: Table): Row[] => all.rows(table).filter(({ uuid }) => !ours.has(uuid)) };
  const { found: dependents, unchecked = [] } = await findDependents({
    client,
    steps,
    tables,
    view,
    isOwnBalancer: (mark) => isSibling(session, former ?? state, "haproxy", mark),
  });
  if (dependents.length > 0) throw stillInUseError(dependents);
  if (unchecked.length > 0)
    warnings.push({
      summary: "Not everything that may depend on the removed objects was checked",
      detail: `The OPNsense API user may not list ${unchecked.join(", ")}. Look at those on the firewall, or give it the optional privileges.`,
    });

  const hasDrifted = Object.keys(former?.drift ?? {}).some((entry) => !isPeerEntry(entry));
  const unapplied = (await kind.unapplied?.(client, view, { state, hasDrifted })) ?? [];
  const restartsNothing = steps.length > 0 && steps.every(onlyMarks) && found === "held" && !hasDrifted;
  if (unapplied.length > 0 && !restartsNothing) warnings.push(unappliedWarning(unapplied));
  return { steps, intents: { tables, next: intent, former: formerIntent }, warnings, isInherited: found === "renamed" };
}

/** Says why a resource that gives up its owner must leave that owner's objects, or returns undefined if it need not. */
function findReasonToLeave<S extends Owned>(
  kind: Kind<S>,
  session: Session,
  former: S,
  view: View,
): string | undefined {
  const successor = findSuccessor(session, former, kind.service(former));
  if (successor)
    return `They pass to ${successor}, which has the same owner. To destroy them, deploy that rename first.`;
  const writers = findWriters(former.owner, kind.tables(former), view);
  return isStillOurs(writers, stateIdFor(session, former)) ? undefined : "Another Terraform state has taken them over.";
}

function unappliedWarning(unapplied: readonly string[]): { summary: string; detail: string } {
  const more = unapplied.length > 10 ? `, and ${unapplied.length - 10} more` : "";
  return {
    summary: "This also applies changes that someone else has saved on OPNsense",
    detail: `Saved but not applied: ${unapplied.slice(0, 10).join(", ")}${more}. OPNsense applies a service's settings as a whole, so undo there what should not go live.`,
  };
}
