/** This module words and rates the move of a VM to another host or datastore. */
import type { MoveKind } from "../systems/proxmox/review";
import type { Risk } from "./change";
import type { Description, Part } from "./describe";
import type { Difference } from "./diff";

export const MOVE_FACTS = ["Proxmox host", "datastore", "unfinished move"];

export const isMove = ({ action, part, facts }: Difference): boolean =>
  action === "change" && part.kind === "vm" && facts.some((fact) => MOVE_FACTS.includes(fact));

/** A VM without a kind is one that bpg/proxmox migrates, without a look at the hosts' CPUs. */
const readKind = ({ facts }: Part): MoveKind | undefined => facts.move as MoveKind | undefined;

export const rateMove = ({ part }: Difference): Risk => (readKind(part) === "live" ? "low" : "disruptive");

export function describeMove({ part, facts, isDrift }: Difference): string {
  const noun = part.owner ? part.title : `the VM ${part.title}`;
  if (facts.includes("unfinished move")) return `finishes the interrupted move of ${noun}`;
  return `${facts.includes("Proxmox host") ? "migrates" : "moves the disks of"} ${noun}${isDrift ? " back" : ""}`;
}

function describeShutdown(owner: Part | undefined, site: Description): string {
  if (owner?.kind !== "node")
    return `it is shut down, moved and started again.${owner ? " No node can be installed meanwhile." : ""}`;
  const { role, domain } = owner.facts;
  const peers = [...site.values()].filter(
    ({ kind, facts }) => kind === "node" && facts.role === role && facts.domain === domain,
  );
  return role === "master" && peers.length === 1
    ? "it is shut down, and the API is down until it is back."
    : "it is drained behind the health gate, shut down, moved, started and put back into service.";
}

export function listMoveEffects({ part }: Difference, site: Description): string[] {
  const kind = readKind(part);
  if (!kind) return ["It keeps its disks. bpg/proxmox migrates it while it runs, and checks nothing first."];
  const shutdown = describeShutdown(site.get(part.owner ?? ""), site);
  const how = {
    live: "It keeps running.",
    cold: `Proxmox cannot move it live, so ${shutdown}`,
    unsure: `It keeps running if Proxmox can move it live, which takes equal CPUs on both hosts. Otherwise ${shutdown}`,
  };
  return [how[kind], "It keeps its disks. VMs move one at a time."];
}
