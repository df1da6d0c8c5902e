/**
 * This module tells which state an owner's objects belong to. They count as a set, since some rows cannot carry a mark.
 */
import { SiteError } from "../../model/errors";
import { sha256 } from "../../model/hash";
import type { View, Wanted } from "./design";
import { type Writer, markOn, uuidFor } from "./ownership";
import type { Step } from "./reconcile";
import type { Table } from "./tables";

/** This variable lists the owners, or the clusters' domains, whose objects a state may take from another. */
export const TAKE_OVER = "OKD_SITE_TAKE_OVER";

export const writerFor = (stateId: string, construct: string | null): Writer => ({
  stateId,
  constructId: sha256(construct ?? "").slice(0, 4),
});

/** Lists the writer of each of an owner's objects. An entry is undefined where the description names no state. */
export function findWriters(
  owner: string,
  tables: readonly Table[],
  view: View,
  wanted: readonly Wanted[] = [],
): (Writer | undefined)[] {
  const marks = tables.flatMap((table) => view.rows(table).flatMap((row) => markOn(table, row) ?? []));
  const writers = marks.filter((mark) => mark.owner === owner).map(({ writer }) => writer);
  if (writers.length > 0) return writers;
  // When every description has been edited, the uuids still show that some state made the objects.
  const derived = new Set(wanted.map(({ table, key }) => uuidFor(owner, table, key)));
  const edited = tables
    .flatMap((table) => (table.note ? view.rows(table) : []))
    .filter(({ uuid }) => derived.has(uuid));
  return edited.map(() => undefined);
}

/** A resource that is in the state keeps what 0.1.0 wrote for it, until another state takes that over. */
export function isStillOurs(writers: readonly (Writer | undefined)[], stateId: string): boolean {
  return writers.every((writer) => !writer || writer.stateId === stateId);
}

/** A resource that is not in the state yet finds its owner's objects on the firewall in one of these conditions. */
export type Found = "nothing" | "unsaved" | "renamed" | "foreign";

export function classify(writers: readonly (Writer | undefined)[], ours: Writer): Found {
  if (writers.length === 0) return "nothing";
  if (writers.some((writer) => writer?.stateId !== ours.stateId)) return "foreign";
  return writers.some((writer) => writer?.constructId !== ours.constructId) ? "renamed" : "unsaved";
}

/** Repeating an interrupted deploy only adds objects, whereas a new site in a lost state's place would change them. */
export function rewritesMarked(steps: readonly Step[]): boolean {
  return steps.some(({ table, before }) => before && markOn(table, before));
}

/** Tells whether a step changes nothing but a mark, which no service reads. */
export function onlyMarks({ table, fields, before }: Step): boolean {
  if (!fields || !before) return false;
  return Object.keys(fields).every(
    (field) => field === table.note || !(field in before) || before[field] === fields[field],
  );
}

/** A site's owners are DOMAIN/PART, so the domain stands for all of them. */
const siteOrOwner = (owner: string): string => owner.split("/")[0] || owner;

export function namesOwner(consent: string | undefined, owner: string): boolean {
  return (consent ?? "").split(/[\s,]+/).some((name) => name === owner || name === siteOrOwner(owner));
}

const REASONS = {
  foreign: "They belong to another Terraform state.",
  taken: "Another Terraform state has taken them over.",
  lost: "A state in this place made them, but this one does not hold them, and it would change them.",
};

export function otherStateError(owner: string, reason: keyof typeof REASONS): SiteError {
  return new SiteError(
    `OPNsense has objects of ${owner} that are not this state's. Nothing was changed. [other-state]`,
    [
      REASONS[reason],
      "- For a second site, give the cluster another name or domain. For a single construct, give it another owner.",
      "- To change the first site, deploy from its own folder, with its own OKD_SITE_STACK.",
      "- If that state is lost and its cluster runs, rebuild it with `okd-site recover --kubeconfig PATH`.",
      "- If it is lost with its cluster, or is this one and a construct was renamed, take the objects over by deploying once with:",
      `  export ${TAKE_OVER}=${siteOrOwner(owner)}`,
    ].join("\n"),
  );
}
