/** This module knows the settings that protect a site, and says what it means when a change loosens one. */
import { isSame, show } from "../model/review/values";
import type { Difference } from "./diff";

/** Says what is lost, or nothing if the new value is as safe as the old one. */
type Loosening = (before: unknown, after: unknown) => string | undefined;

/** A value that is sensitive or still unknown may be true. */
const isOn = (value: unknown): boolean => Boolean(value);
const isSet = (value: unknown): boolean => !isSame(value, undefined);

const whenTurnedOn =
  (effect: string): Loosening =>
  (before, after) =>
    isOn(after) && before !== true ? `is turned on: ${effect}` : undefined;

const whenRemoved =
  (effect: string): Loosening =>
  (before, after) =>
    isSet(before) && !isSet(after) ? `is removed: ${effect}` : undefined;

const whenRemovedOrChanged =
  (removed: string, changed: string): Loosening =>
  (before, after) =>
    isSet(before) && isSet(after) ? `changes: ${changed}` : whenRemoved(removed)(before, after);

const skipsMore: Loosening = (before, after) => {
  const skipped = [before ?? []].flat();
  const added = [after ?? []].flat().filter((rule) => !skipped.includes(rule));
  return added.length > 0 ? `switches off ${show(added)}: a deploy no longer stops for that.` : undefined;
};

function listTrustLoosenings(key: string, firewall: string): Record<string, Loosening> {
  return {
    [`${key}.insecure`]: whenTurnedOn(`whoever answers at ${firewall}'s address gets its credentials.`),
    [`${key}.fingerprint`]: whenRemovedOrChanged(
      `${firewall}'s certificate is no longer pinned.`,
      `a server with another certificate gets ${firewall}'s credentials.`,
    ),
    [`${key}.caFile`]: whenRemovedOrChanged(
      `${firewall}'s certificate is no longer held against your own authority.`,
      `another authority decides who gets ${firewall}'s credentials.`,
    ),
  };
}

/** The safeguards are listed by the label of their fact. */
const LOOSENINGS: Readonly<Record<string, Loosening>> = {
  allowDestroy: whenTurnedOn("from now on, any plan may destroy the control plane."),
  "allowDestroy for another cluster": (_, after) =>
    isSet(after) ? `is turned on: a plan may destroy ${show(after)}, if this state holds it.` : undefined,
  "proxmox.insecure": whenTurnedOn("whoever answers at Proxmox's address gets its credentials."),
  ...listTrustLoosenings("opnsense", "OPNsense"),
  ...listTrustLoosenings("opnsense.peer", "the peer firewall"),
  "opnsense.adopt": whenTurnedOn("matching objects that someone else made are taken over, and removed with the site."),
  "peer firewall": whenRemovedOrChanged(
    "changes no longer reach the other firewall, so a failover may cut the cluster off.",
    "whoever answers there gets OPNsense's credentials.",
  ),
  "CARP group": whenRemovedOrChanged(
    "the address no longer moves to the other firewall at a failover.",
    "the address gets the new group's MAC, so its traffic may stall for a moment.",
  ),
  "bootHost.hostKey": whenRemovedOrChanged(
    "the first server that answers gets the Ignition files.",
    "a server with another key gets the Ignition files.",
  ),
  checksum: whenRemoved("the download is used unchecked."),
  skipChecks: skipsMore,
};

/** Returns one sentence for each safeguard that the difference loosens. */
export function listLoosened({ action, part, before, facts, isDrift }: Difference): string[] {
  if (action === "remove" || isDrift) return [];
  return (action === "add" ? Object.keys(part.facts) : facts).flatMap((label) => {
    const effect = LOOSENINGS[label]?.(before?.facts[label], part.facts[label]);
    return effect ? [`${label} ${effect}`] : [];
  });
}
