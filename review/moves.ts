/**
 * The bundled provider moves a VM, so a plan shows that on the resource which follows the VM. This module shows it on
 * the VM itself, where the rest of the review looks.
 */
import { type Json, isJsonObject, valueAt } from "../model/json";
import { UNKNOWN } from "../model/review/values";
import { bootHost } from "../systems/boot-host/attributes";
import { node } from "../systems/okd/attributes";
import { vmGuard } from "../systems/proxmox/attributes";
import type { MoveKind } from "../systems/proxmox/review";
import type { ResourceChange } from "./plan";

const FOLLOWERS = [node.type, bootHost.type, vmGuard.type];

const listBlocks = (vm: Json, name: string): Json[] => (Array.isArray(vm[name]) ? vm[name].filter(isJsonObject) : []);
const joinNames = (names: readonly unknown[]): string => [...new Set(names.map(String))].sort().join(" + ");

/** The datastores that a follower's `vm` declares. */
function listDeclared(vm: unknown): string {
  const drives = valueAt(vm, "hardware.drives");
  const stores = isJsonObject(drives) ? Object.values(drives).map((drive) => valueAt(drive, "datastore")) : undefined;
  return joinNames(stores ?? [valueAt(vm, "hardware.datastore")]);
}

function classify({ type, after = {} }: ResourceChange, changesHost: boolean, changesDatastore: boolean): MoveKind {
  // Only a real plan has this attribute, for which the provider has asked Proxmox.
  if ("cold_move" in after) return after.cold_move === UNKNOWN ? "cold" : "live";
  if (changesHost && valueAt(after, "vm.hardware.pci_slots")) return "cold";
  if (type === bootHost.type && changesDatastore) return changesHost ? "unsure" : "cold";
  return changesHost && ["host", "max"].includes(String(valueAt(after, "vm.hardware.cpu_type"))) ? "unsure" : "live";
}

function showMove(vm: ResourceChange, follower: ResourceChange): ResourceChange {
  const { before, after, recorded = before } = vm;
  const [declared, wanted] = [follower.before?.vm, follower.after?.vm];
  if (!before || !after || follower.after?.misplaced) return vm;
  const misplaced = follower.before?.misplaced;
  const [oldHost, newHost] = [declared, wanted].map((each) => valueAt(each, "proxmox_node"));
  const host =
    oldHost !== newHost || (valueAt(misplaced, "host") && !valueAt(wanted, "ha")) ? newHost : before.node_name;
  const present = joinNames(
    [...listBlocks(before, "disk"), ...listBlocks(before, "efi_disk")].map((each) => each.datastore_id),
  );
  const isRestored = Object.keys(valueAt(misplaced, "disks") ?? {}).length > 0;
  const datastore = isRestored || listDeclared(declared) !== listDeclared(wanted) ? listDeclared(wanted) : present;
  const isUnfinished = valueAt(misplaced, "unfinished") === true;
  if (host === before.node_name && datastore === present && !isUnfinished) return vm;

  // The kind is the same on every side, so that it is a fact to look up and not a difference.
  const move_kind = isUnfinished ? "cold" : classify(follower, host !== before.node_name, datastore !== present);
  const old = { move_kind, move_unfinished: isUnfinished || undefined };
  return {
    ...vm,
    action: "change",
    recorded: { ...recorded, ...old, node_name: oldHost, move_datastore: listDeclared(declared) },
    before: { ...before, ...old, move_datastore: present },
    after: { ...after, move_kind, node_name: host, move_datastore: datastore },
  };
}

export function showMoves(resources: readonly ResourceChange[]): ResourceChange[] {
  const followers = new Map(
    resources
      .filter(({ type, action }) => FOLLOWERS.includes(type) && action === "change")
      .map((each) => [valueAt(each.after, "vm.address"), each]),
  );
  return resources.map((resource) => {
    const follower = followers.get(resource.address);
    return follower && (resource.action === "keep" || resource.action === "change")
      ? showMove(resource, follower)
      : resource;
  });
}
