import type { Kind } from "../model/review/part";
import { NETWORK_FACTS } from "../systems/okd/network-changes";
import { describeAccess } from "./access";
import type { Risk } from "./change";
import type { Difference } from "./diff";
import { MOVE_FACTS, isMove, rateMove } from "./move-words";

/** A running VM takes these changes only at its next start. */
export const NEEDS_RESTART = ["cores", "memoryMiB", "cpuType", "firmware", "pciDevices"];
export const SYSTEM_DISK = "scsi0";

/** A change to one of these facts interrupts the traffic that the part carries. */
const INTERRUPTED_BY: Partial<Record<Kind, readonly string[]>> = {
  cluster: ["API address", "ingress address"],
  zone: ["domain"],
  record: ["address"],
  subnet: ["server", "interface", "network", "gateway", "DNS servers"],
  lease: ["address", "MAC"],
  vip: ["address", "interface"],
  balancer: [],
  pool: [],
  member: ["address", "port"],
  listener: ["address", "port", "pool", "allowed from"],
  rules: [],
  rule: ["interface", "protocol", "source", "destination", "port"],
};

/** Proxmox changes these attributes of a VM without the guest noticing. */
const HARMLESS = ["name", "description", "tags", "on_boot", "protection", "startup", "stop_on_destroy", "migrate"];

export function rateRisk(difference: Difference): Risk {
  const { action, part, before, facts } = difference;
  if (action === "add") return "low";
  const access = describeAccess(difference);
  if (access) return access.risk;
  const isLost = action !== "change";
  if (part.kind === "cluster" && isLost) return "destructive";
  if (part.kind === "node") {
    const role = before?.facts.role;
    if (!isLost && facts.some((fact) => ["generation", ...NETWORK_FACTS].includes(fact))) return "disruptive";
    if (!isLost || (role === "bootstrap" && action === "remove")) return "low";
    return role === "worker" || role === "bootstrap" ? "disruptive" : "destructive";
  }
  if (part.kind === "machine") return isLost ? "disruptive" : "low";
  // The loss of a node's or the boot host's VM is rated with that owner. Nobody knows what any other VM holds.
  if (part.kind === "vm") return isLost ? (part.owner ? "low" : "destructive") : rateVmChange(difference);
  if (part.kind === "image") return isLost && !part.owner ? "disruptive" : "low";
  if (part.kind === "disk") return rateDisk(difference);
  const critical = INTERRUPTED_BY[part.kind];
  return critical && (isLost || facts.some((fact) => critical.includes(fact))) ? "disruptive" : "low";
}

function rateVmChange(difference: Difference): Risk {
  const { part, facts, rest } = difference;
  if (isMove(difference) && rateMove(difference) !== "low") return rateMove(difference);
  const isHarmless = (fact: string): boolean =>
    [...MOVE_FACTS, "resource pool"].includes(fact) || (fact === "running" && part.facts.running === true);
  return facts.every(isHarmless) && rest.every((name) => HARMLESS.includes(name)) ? "low" : "disruptive";
}

export const shrinks = ({ part, before }: Difference): boolean => Number(part.facts.GiB) < Number(before?.facts.GiB);

function rateDisk(difference: Difference): Risk {
  const { action, part, facts } = difference;
  if (action === "remove") return part.name === SYSTEM_DISK && part.owner ? "low" : "destructive";
  // A disk is known by its position, so a smaller size may also mean that the one before it left the list.
  if (shrinks(difference)) return "destructive";
  return facts.includes("datastore") ? "disruptive" : "low";
}
