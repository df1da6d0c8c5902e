/** What a change to the control plane of a cluster that lives on means for etcd, and when the plan will refuse it. */
import type { Node, Topology } from "../model/topology";
import { SAFE_VOTERS } from "../systems/okd/etcd";
import type { Difference } from "./diff";

/** How many control-plane nodes the cluster has on either side of the plan. */
export interface MemberCounts {
  readonly before: number;
  readonly after: number;
}

const STEPS = "The deploy backs up etcd, drains the node, and removes its member once the machine is off.";

/** `isComing`: after the change, a new machine of this name is in the control plane. */
export function describeMemberChange(
  action: Difference["action"],
  isComing: boolean,
  { before, after }: MemberCounts,
): string[] {
  const joins = "The deploy ends when the new machine votes in etcd.";
  if (action === "add") return [joins];
  if (before === 1) return ["The cluster cannot outlive that, so the plan of an installed one fails."];
  if (!isComing) return [STEPS, `etcd is left with ${after} member${after === 1 ? "" : "s"}.`];
  const fragile = "Until then etcd cannot lose another member, and the API may pause for moments.";
  return [STEPS, joins, ...(before <= SAFE_VOTERS ? [fragile] : [])];
}

/** `wiped` has the full names of the nodes whose machines go. Each refusal completes "the plan will refuse ...". */
export function findMasterRefusals(
  base: Topology,
  head: Topology,
  wiped: ReadonlySet<unknown>,
  isUnlocked: boolean,
): string[] {
  const findHeir = ({ fqdn }: Node): Node | undefined => head.masters.find((master) => master.fqdn === fqdn);
  const lost = base.masters.filter(({ fqdn }) => wiped.has(fqdn));
  const replaced = lost.filter((old) => head.nodes.some(({ fqdn }) => fqdn === old.fqdn));
  const staying = base.masters.length - lost.length;
  const names = lost.map(({ name }) => name).join(", ");
  if (lost.length === 0) return [];
  if (replaced.length > 0 && lost.length > 1)
    return [`to take ${names} out of the control plane together, unless their VMs are gone. Change one in each deploy`];
  if (staying < 2) return [`to take away ${names}, since etcd would lose its quorum. A new installAttempt starts over`];
  if (isUnlocked) return [];
  if (!lost.every(findHeir) && staying < SAFE_VOTERS) return ["this, unless the site sets allowDestroy: true"];
  return replaced
    .filter((old) => head.nodes.some(({ fqdn, generation }) => fqdn === old.fqdn && generation <= old.generation))
    .map(({ name, generation }) => `to wipe ${name}, unless its generation is raised to ${generation + 1}`);
}
