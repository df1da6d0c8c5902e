/** The Markdown and the terminal form of a report share this code. */
import { groupBy } from "../model/review/values";
import { counted } from "../model/text";
import { type Change, rank } from "./change";
import type { Report } from "./report";

/** These limits say how much to show of changes that are alike. */
export interface Room {
  /** This many changes are shown in full. */
  readonly changes: number;
  /** Each of those changes shows this many details. */
  readonly details: number;
  /** This many of the other changes are listed by name. */
  readonly names: number;
}

export type Line = Pick<Change, "risk" | "summary" | "details">;

export interface Section {
  readonly title: string;
  readonly lines: readonly Line[];
}

/** Returns the headline that follows the risk in the first line. */
export function formatVerdict({ changes }: Report): string {
  const [worst] = changes.toSorted((a, b) => rank(b.risk) - rank(a.risk) || leads(b) - leads(a));
  if (!worst) return "no changes";
  const headline = worst.summary.replace(/: .*/s, "");
  return changes.length === 1 ? headline : `${headline}, and ${counted(changes.length - 1, "more change")}`;
}

/** Among equal risks, an intended change comes before a repair, and a moved VIP before all that follows from it. */
const leads = ({ drift, kind }: Change): number => (drift ? -1 : kind === "change vip" ? 1 : 0);

export function buildSections({ changes }: Report, room: Room): Section[] {
  const groups = groupBy(changes, ({ drift, group }) => (drift ? `Drift: ${group}` : group));
  return [...groups].map(([title, members]) => ({
    title,
    lines: [...groupBy(members, ({ risk, kind }) => `${risk} ${kind}`).values()].flatMap((alike) => fold(alike, room)),
  }));
}

function fold(alike: readonly Change[], room: Room): Line[] {
  const shown = alike.slice(0, alike.length === room.changes + 1 && room.changes > 0 ? undefined : room.changes);
  const others = alike.slice(shown.length);
  const lines = shown.map((change) => ({ ...change, details: firstFew(change.details, room.details) }));
  if (!others[0]) return lines;
  const { risk, kind } = others[0];
  const summary = shown.length > 0 ? `and ${others.length} more like these` : `${others.length} × ${kind}`;
  const names = firstFew(
    others.map(({ subject }) => subject),
    room.names,
  );
  // The names go on many short lines, so that no limit on one line cuts the list.
  const rows = Array.from({ length: Math.ceil(names.length / 20) }, (_, row) =>
    names.slice(row * 20, row * 20 + 20).join(", "),
  );
  return [...lines, { risk, summary, details: room.names > 0 ? rows : [] }];
}

export function firstFew(items: readonly string[], count: number): readonly string[] {
  return items.length <= count ? items : [...items.slice(0, count), `and ${items.length - count} more`];
}

export function formatTotals({ resources: { add, change, destroy } }: Report): string {
  return `Terraform: ${add} to add, ${change} to change, ${destroy} to destroy.`;
}
