/** This module turns a plan, real or predicted, into the report that a reviewer reads. */
import { redact } from "../model/redact";
import { byName, withoutDigests } from "../model/review/values";
import { type Change, GROUPS, type Risk, highest, rank } from "./change";
import { describe } from "./describe";
import { renderDiagram } from "./diagram";
import { differences } from "./diff";
import { listProxmoxMoves } from "./endpoints";
import { explain, buildStories } from "./explain";
import { planFingerprint } from "./fingerprint";
import { showMoves } from "./moves";
import { RESTART_KIND, listNodeRestarts } from "./node-restarts";
import { SETTINGS_KINDS, findNodePools, listSettingsChanges } from "./node-settings";
import { bookkeeping, byAddress, repairs, undescribed } from "./others";
import { pictureOfChange } from "./picture";
import type { Action, Plan, ResourceChange } from "./plan";
import { START_KIND, listClusterStarts } from "./power";
import { joinRenames } from "./renames";
import { type Restart, listRestarts } from "./restarts";
import { CONFIG_KIND, TIME_SERVERS_KIND, isManifest, listConfigChanges } from "./settings";
import { RELEASE_KIND, UPGRADE_KIND, listReleaseChanges, withoutManagedRelease } from "./upgrades";

const EXPLAINING = [
  "repair resource",
  "change endpoint",
  CONFIG_KIND,
  TIME_SERVERS_KIND,
  RELEASE_KIND,
  UPGRADE_KIND,
  RESTART_KIND,
  START_KIND,
  ...SETTINGS_KINDS,
];

export interface Report {
  readonly risk: Risk;
  /** The changes are sorted by group, and within a group the riskiest comes first. */
  readonly changes: readonly Change[];
  readonly restarts: readonly Restart[];
  readonly notes: readonly string[];
  /** The resources are counted as Terraform counts them. */
  readonly resources: { readonly add: number; readonly change: number; readonly destroy: number };
  readonly fingerprint: string;
  /** The diagram is in Mermaid. It is absent when the plan holds no node and no load balancer. */
  readonly diagram?: string;
}

export function buildReport({ resources: planned, secrets, notes, settings = [] }: Plan): Report {
  const resources = showMoves(joinRenames(planned));
  const sides = describe(resources);
  const found = withoutManagedRelease(differences(sides, resources), resources);
  const stories = buildStories(found, sides);
  const acting = resources.filter(({ action }) => action !== "keep");
  const explained = new Set(found.map(({ part }) => part.address));
  const isUnexplainedForeign = ({ address, type }: ResourceChange): boolean =>
    !type.startsWith("okdsite_") && !explained.has(address) && !sides.after.get(address)?.owner;
  const unread = new Set(sides.others);
  const others = acting.filter((resource) => unread.has(resource) || isUnexplainedForeign(resource));
  const unlisted = [
    ...others.filter((resource) => !isManifest(resource)).map(undescribed),
    ...listConfigChanges(resources),
    ...listProxmoxMoves(acting),
    ...listClusterStarts(resources),
    ...listReleaseChanges(resources),
    ...listNodeRestarts(resources),
    ...listSettingsChanges(resources),
    ...resources.flatMap((resource) => [
      ...(isManifest(resource) ? [] : repairs(resource, sides.before)),
      ...bookkeeping(resource),
    ]),
  ];
  // Some resources only follow others. When nothing explains their change, they are listed by address.
  if (found.length === 0 && !unlisted.some(({ kind }) => EXPLAINING.includes(kind)))
    for (const resource of acting)
      if (!unread.has(resource) && !isUnexplainedForeign(resource)) unlisted.push(byAddress(resource));

  const safe = (text: string): string =>
    redact(withoutDigests(text), secrets).replace(/(:\/\/[^\s?]*\?)\S*[^\s,]/g, "$1(hidden)");
  const changes = [...explain(stories, sides), ...unlisted, ...settings]
    .map((change) => ({
      ...change,
      summary: safe(change.summary),
      details: change.details.map(safe),
      subject: safe(change.subject),
    }))
    .sort(inReportOrder);
  const picture = pictureOfChange(sides, stories, findNodePools(resources));
  const count = (...actions: Action[]): number => planned.filter(({ action }) => actions.includes(action)).length;
  return {
    risk: highest(changes.map(({ risk }) => risk)),
    changes,
    restarts: listRestarts(acting),
    notes: notes.map(safe),
    resources: { add: count("add", "replace"), change: count("change"), destroy: count("remove", "replace") },
    fingerprint: planFingerprint(found, others, unlisted, secrets),
    diagram: picture.vips.length + picture.machines.length > 0 ? renderDiagram(picture, safe) : undefined,
  };
}

function inReportOrder(a: Change, b: Change): number {
  return (
    Number(a.drift) - Number(b.drift) ||
    GROUPS.indexOf(a.group) - GROUPS.indexOf(b.group) ||
    rank(b.risk) - rank(a.risk) ||
    // A VIP is listed before the listeners that move with it.
    Number(b.kind.endsWith(" vip")) - Number(a.kind.endsWith(" vip")) ||
    byName(a.kind, b.kind) ||
    byName(a.summary, b.summary)
  );
}
