/**
 * This module predicts what the guards will refuse, as far as two site files tell. A real plan fails with the guards'
 * own errors instead.
 */
import { hasIngressPool } from "../model/services";
import { repelsPods } from "../model/taints";
import { type Node, type Topology, countWorkers, schedulingFor } from "../model/topology";
import { bootIso } from "../systems/boot-host/attributes";
import { cluster, installation, node as nodeResource } from "../systems/okd/attributes";
import { MAX_REPLACED_WORKERS } from "../systems/okd/rollout-limit";
import { listReleaseBlockers, listUnwaived } from "../systems/okd/upgrade-blockers";
import { findMasterRefusals } from "./control-plane";
import { findNetworkRefusals } from "./node-network";
import type { ResourceChange } from "./plan";

/** A kept node is one that both files declare. */
interface Kept {
  readonly old: Node;
  readonly fresh: Node;
  readonly isReplaced: boolean;
}

const dataDisks = ({ vm }: Node): readonly number[] => vm?.dataDisksGiB ?? [];
const unlocks = ({ site, domain }: Topology, name: string): boolean =>
  site.allowDestroy === name || (site.allowDestroy === true && domain === name);

/** Each refusal completes "the plan will refuse ...". */
function findDiskRefusal({ old, fresh, isReplaced }: Kept, isReinstall: boolean): string | undefined {
  const { name, generation } = old;
  if (fresh.generation > generation) return undefined;
  if (fresh.generation < generation && !isReinstall)
    return `to lower the generation of ${name}. Keep it at ${generation}`;
  const [before, after] = [dataDisks(old), dataDisks(fresh)];
  const consent = `unless its generation is raised to ${generation + 1}`;
  if (isReplaced) return before.length > 0 ? `to wipe ${name} and its data disks, ${consent}` : undefined;
  const isShifted = after.length < before.length && after.some((size, index) => size !== before[index]);
  return isShifted ? `to remove a data disk of ${name} that is not its last, ${consent}` : undefined;
}

function findHeldAddresses({ old, fresh }: Kept, kept: readonly Kept[]): string[] {
  return (["ip", "mac"] as const).flatMap((key) => {
    const holder = old[key] === fresh[key] ? undefined : kept.find((other) => other.old[key] === fresh[key]);
    return holder
      ? [`to give ${old.name} ${fresh[key]} while ${holder.old.name} holds it. Move one node a deploy`]
      : [];
  });
}

/** Terraform removes every replaced worker before it changes anything that they share. */
function findRolloutRefusals(kept: readonly Kept[], resources: readonly ResourceChange[]): string[] {
  const replaced = kept.filter(({ old, isReplaced }) => old.role === "worker" && isReplaced);
  const isShared = ({ type, action, after }: ResourceChange): boolean =>
    type.startsWith("okdsite_") &&
    ![cluster.type, bootIso.type].includes(type) &&
    !["keep", "remove"].includes(action) &&
    after?.role !== "worker";
  const mustGoAlone = ({ old, fresh }: Kept): boolean => !fresh.vm || old.ip !== fresh.ip || old.mac !== fresh.mac;
  if (replaced.length > MAX_REPLACED_WORKERS)
    return [`to replace more than ${MAX_REPLACED_WORKERS} running workers in one deploy`];
  if (replaced.length < 2 || !(replaced.some(mustGoAlone) || resources.some(isShared))) return [];
  const names = replaced.map(({ old }) => old.name).join(", ");
  return [`to replace ${names} in one deploy, since they could not take turns. Change one worker a deploy`];
}

/** A worker that the same deploy adds is not Ready in time. */
function findRouterRefusals(base: Topology, head: Topology, kept: readonly Kept[]): string[] {
  const hasIngress = hasIngressPool(base);
  const runsRouter = ({ role, ingress, taints }: Node): boolean =>
    hasIngress ? ingress : role === "worker" && !repelsPods(taints);
  const [staying, ...others] = kept.filter(({ old }) => runsRouter(old));
  // With one worker, the file does not tell whether the control plane was installed schedulable.
  const isUnsure = !hasIngress && schedulingFor(base.site, countWorkers(base.workers)).isOnlyForInstall;
  if ((base.mastersSchedulable && !isUnsure && !hasIngress) || !base.workers.some(runsRouter) || others.length > 0)
    return [];
  if (staying ? !staying.isReplaced : unlocks(head, base.domain)) return [];
  const unless = isUnsure ? ", unless the control plane is schedulable" : "";
  return [`to take away the last worker that can run a router${unless}. Add another in a deploy of its own`];
}

function findTaintRefusals(base: Topology, head: Topology): string[] {
  const hasNoPlace = ({ workers }: Topology): boolean =>
    workers.length > 0 && workers.every(({ ingress, taints }) => !ingress && repelsPods(taints));
  return !base.mastersSchedulable && hasNoPlace(head)
    ? ["to leave the routers only workers with a taint. Keep one without, or give a pool ingress: true"]
    : [];
}

function findUpgradeRefusals(
  { site: old }: Topology,
  { site: { release, manageCluster, upgrade } }: Topology,
): string[] {
  if (!manageCluster || release === old.release) return [];
  return listUnwaived(listReleaseBlockers(old.release, release), { release, ...upgrade }).map(
    ({ message, fix }) => `to go from ${old.release} to ${release}. ${message} ${fix.replace(/\.$/, "")}`,
  );
}

export function predictRefusals(base: Topology, head: Topology, resources: readonly ResourceChange[]): string[] {
  const say = (refusal: string): string => `On an installed cluster the plan will refuse ${refusal}.`;
  if (base.domain !== head.domain)
    return unlocks(head, base.domain) ? [] : [say(`this, unless the site sets allowDestroy: ${base.domain}`)];

  const lost = resources.filter(({ action }) => action === "remove" || action === "replace");
  const wiped = new Set(lost.filter(({ type }) => type === nodeResource.type).map(({ before }) => before?.name));
  const isReinstall = lost.some(({ type }) => type === installation.type);
  const members = base.nodes.filter(({ role }) => role !== "bootstrap");
  const declared = new Map(head.nodes.map((node) => [node.fqdn, node]));
  const kept = members.flatMap((old): Kept[] => {
    const fresh = declared.get(old.fqdn);
    return fresh ? [{ old, fresh, isReplaced: wiped.has(old.fqdn) }] : [];
  });
  const isUnlocked = unlocks(head, base.domain);
  return [
    ...(isReinstall && !isUnlocked ? ["this, unless the site sets allowDestroy: true"] : []),
    ...kept.flatMap((node) => findDiskRefusal(node, isReinstall) ?? []),
    ...(isReinstall
      ? []
      : [
          ...findMasterRefusals(base, head, wiped, isUnlocked),
          ...kept.flatMap((node) => findHeldAddresses(node, kept)),
          ...findNetworkRefusals(kept),
          ...findRolloutRefusals(kept, resources),
          ...findRouterRefusals(base, head, kept),
          ...findTaintRefusals(base, head),
          ...findUpgradeRefusals(base, head),
        ]),
  ].map(say);
}
