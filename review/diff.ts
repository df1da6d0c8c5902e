/** This module finds what differs between two descriptions, and how much of that only repairs drift. */
import { UNKNOWN, changedKeys, isSame } from "../model/review/values";
import type { Descriptions, Part } from "./describe";
import type { ResourceChange } from "./plan";

export interface Difference {
  readonly action: "add" | "remove" | "replace" | "change";
  /** This is the part as it will be, or as it was if it is removed. */
  readonly part: Part;
  readonly before?: Part;
  /** These facts differ. */
  readonly facts: readonly string[];
  /** These other attributes differ. */
  readonly rest: readonly string[];
  /** If this is true, the change only puts back what was last applied. */
  readonly isDrift: boolean;
  /** If this is true, the part is a cluster that follows the site's settings. */
  readonly isManaged?: boolean;
}

export function differences(sides: Descriptions, resources: readonly ResourceChange[]): Difference[] {
  const actions = new Map(resources.filter(({ isDeposed }) => !isDeposed).map((each) => [each.address, each.action]));
  const whole = { facts: [], rest: [] };
  const isAddedByHand = ({ key, address }: Part): boolean =>
    actions.get(address) === "change" && sides.recorded.has(address) && !sides.recorded.has(key);
  const removed = [...sides.before.values()]
    .filter(({ key }) => !sides.after.has(key))
    .map((part): Difference => ({ action: "remove", part, before: part, ...whole, isDrift: isAddedByHand(part) }));
  const others = [...sides.after.values()].flatMap((part): Difference[] => {
    const [recorded, before] = [sides.recorded.get(part.key), sides.before.get(part.key)];
    if (!before) return [{ action: "add", part, ...whole, isDrift: recorded !== undefined }];
    if (actions.get(part.address) === "keep") return [];
    return compare(part, before, recorded ?? before, actions.get(part.key) === "replace");
  });
  return [...removed, ...others];
}

function compare(part: Part, before: Part, recorded: Part, isReplaced: boolean): Difference[] {
  const isVm = part.kind === "vm" || part.kind === "disk";
  const facts = changedKeys(before.facts, part.facts);
  // bpg/proxmox computes much of a VM anew, such as its guest's addresses, and all of it for a replacement.
  const rest = changedKeys(before.rest, part.rest)
    .filter((key) => !isVm || (part.rest[key] !== UNKNOWN && !isReplaced))
    .sort();
  const drifted = {
    facts: facts.filter((key) => isSame(recorded.facts[key], part.facts[key])),
    rest: rest.filter((key) => isSame(recorded.rest[key], part.rest[key])),
  };
  const intended = {
    facts: facts.filter((key) => !drifted.facts.includes(key)),
    rest: rest.filter((key) => !drifted.rest.includes(key)),
  };
  const hasAny = (keys: typeof drifted): boolean => keys.facts.length + keys.rest.length > 0;
  if (isReplaced)
    return [{ action: "replace", part, before, facts, rest, isDrift: hasAny(drifted) && !hasAny(intended) }];
  return [intended, drifted]
    .filter(hasAny)
    .map((keys) => ({ action: "change", part, before, ...keys, isDrift: keys === drifted }));
}
