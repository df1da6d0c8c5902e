/**
 * The fingerprint is a digest of what a plan does. It is published, so no sensitive value goes into it: a weak one
 * could be guessed.
 */
import { sha256 } from "../model/hash";
import type { Json } from "../model/json";
import { redact } from "../model/redact";
import { changedKeys, mapStrings, pruned, withoutDigests } from "../model/review/values";
import type { Change } from "./change";
import type { Difference } from "./diff";
import type { ResourceChange } from "./plan";

export const FINGERPRINT = /^[0-9a-f]{32}$/;

const pick = (values: Json | undefined, keys: readonly string[]): unknown[] =>
  keys.toSorted().map((key) => [key, values?.[key]]);

/** Leaves out what an unrelated change would alter, so that two pull requests can merge in either order. */
function reduceDifference({ action, part, before, facts, rest }: Difference): unknown {
  if (action === "remove") return [part.key, action, part.name, part.facts];
  // Which defaults bpg/proxmox fills in is known only to a real plan.
  const isForeseeable = !(part.owner && (part.kind === "vm" || part.kind === "disk"));
  if (action === "add") return [part.key, action, part.name, part.facts, isForeseeable && part.rest];
  const values = [pick(before?.facts, facts), pick(part.facts, facts), isForeseeable ? pick(part.rest, rest) : rest];
  return [part.key, action, ...values];
}

export function planFingerprint(
  differences: readonly Difference[],
  undescribed: readonly ResourceChange[],
  unlisted: readonly Change[],
  secrets: readonly string[],
): string {
  const lines = [
    ...differences.map(reduceDifference),
    ...undescribed.map(({ address, action, before, after }) => [
      address,
      action,
      after && pick(after, changedKeys(before, after)),
    ]),
    ...unlisted.map(({ group, summary }) => [group, summary]),
  ].map((line) => JSON.stringify(pruned(mapStrings(line, (text) => redact(withoutDigests(text), secrets)))));
  return sha256(lines.sort().join("\n")).slice(0, 32);
}
