/**
 * This module words the changes that no description shows. It never shows a value of another provider's resource, since
 * any of them may be an unmarked secret.
 */
import { isJsonObject, valueAt } from "../model/json";
import { UNKNOWN, changedKeys, isSame, show } from "../model/review/values";
import { DOWNLOAD_TYPE, VM_TYPE } from "../systems/proxmox/review";
import { nameAttribute, nameEntry } from "./attribute-words";
import { type Change, type Risk, highest } from "./change";
import type { Description } from "./describe";
import { describeCommands, listCommands } from "./hooks";
import { READERS } from "./parts";
import type { Action, ResourceChange } from "./plan";
import { chooseGroup, withList } from "./wording";

const VERBS: Readonly<Record<Action, string>> = {
  keep: "keeps",
  add: "adds",
  change: "changes",
  replace: "replaces",
  remove: "removes",
  forget: "stops managing",
  read: "reads",
};

/** These resources hold nothing that their removal could lose. */
const STATELESS = ["terraform_data", "null_resource"];
const WITH_DISKS = [VM_TYPE, "proxmox_vm", "proxmox_virtual_environment_container"];

function rateRisk({ action, type }: ResourceChange): Risk {
  if (action === "keep" || action === "read") return "none";
  if ((action !== "remove" && action !== "replace") || STATELESS.includes(type)) return "low";
  return WITH_DISKS.includes(type) ? "destructive" : "disruptive";
}

const entry = (subject: string, kind: string, risk: Risk, summary: string): Change => ({
  risk,
  summary,
  details: [],
  group: "Other resources",
  subject,
  kind: `${kind} resource`,
  drift: false,
});

/** Only these attributes change on OPNsense's resources when a construct is renamed, or after an upgrade from 0.1.0. */
const MARKS = ["construct", "state_id", "lasting", "switched_on", "kept"];

/** Names the resource and its changed attributes. */
export function byAddress(resource: ResourceChange): Change {
  const { address, action, recorded, before, after, isDeposed } = resource;
  const changed = before && after ? changedKeys(before, after).sort() : [];
  if (changed.includes("construct") && changed.every((key) => MARKS.includes(key)))
    return entry(address, action, "low", `renews the owner marks of ${address}, which restarts nothing`);
  const known = changed.filter((key) => after?.[key] !== UNKNOWN);
  const isReset = known.length > 0 && changedKeys(recorded, after).every((key) => !known.includes(key));
  const drift = action === "add" ? recorded !== undefined : isReset;
  const verb = drift ? (action === "change" ? "resets" : "recreates") : VERBS[action];
  const summary = `${verb} ${isDeposed ? "an earlier copy of " : ""}${address}`;
  const attributes = action === "replace" && known.length > 0 ? known : changed;
  const names = resource.type.startsWith("okdsite_") ? attributes.map(nameAttribute) : attributes;
  return { ...entry(address, action, rateRisk(resource), withList(summary, names)), drift };
}

/**
 * Words a resource that has no description. A change to one of ours is disruptive then, since it might lose any entry.
 */
export function undescribed(resource: ResourceChange): Change {
  const change = byAddress(resource);
  const commands = listCommands(resource);
  if (commands.length > 0) return describeHook(resource, change, commands);
  return resource.action === "change" && READERS.has(resource.type) && resource.type !== DOWNLOAD_TYPE
    ? { ...change, risk: "disruptive" }
    : change;
}

/** A hook can do anything that the deploying machine's credentials allow. */
function describeHook(
  { address, type, action, before, after }: ResourceChange,
  plain: Change,
  commands: string[],
): Change {
  const isSameCommand = isSame(valueAt(before, "triggers_replace.command"), valueAt(after, "triggers_replace.command"));
  const runs =
    action === "add"
      ? `runs the new hook ${address}`
      : isSameCommand
        ? `runs the hook ${address} again`
        : `runs the changed hook ${address}`;
  return {
    ...plain,
    risk: highest([plain.risk, "disruptive"]),
    summary: STATELESS.includes(type) ? runs : plain.summary,
    details: describeCommands(commands),
  };
}

/** Lists the moves and imports, which change only the state. */
export function bookkeeping({ address, movedFrom, isImported }: ResourceChange): Change[] {
  return [
    ...(movedFrom ? [entry(address, "move", "none", `renames ${movedFrom} to ${address} in the state`)] : []),
    ...(isImported ? [entry(address, "import", "low", `takes over ${address}, which already exists`)] : []),
  ];
}

/** The bundled provider lists what differs from the last deploy in an attribute of its own. */
export function repairs({ address, type, action, before }: ResourceChange, site: Description): Change[] {
  if (!type.startsWith("okdsite_") || action === "remove" || !isJsonObject(before?.drift)) return [];
  const part = site.get(address);
  const group = part ? chooseGroup(part, site) : "Other resources";
  return Object.entries(before.drift).map(([name, fault]) => ({
    ...entry(nameEntry(name), "repair", "low", `repairs ${nameEntry(name)}: ${show(fault)}`),
    group,
    drift: true,
  }));
}
