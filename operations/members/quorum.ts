/** Decides from etcd's own answer whether a control-plane node may go, and which of several goes first. */
import { listed } from "../../checks/words";
import { SiteError } from "../../model/errors";
import { type EtcdMember, isHealthyVoter, listVotingMembers, quorum } from "../../systems/okd/etcd";
import type { KubeNode } from "../../systems/okd/kubernetes";

/** One node's departure from the control plane, for good or to be rebuilt. Every name is a full one. */
export interface Departure {
  readonly name: string;
  /** The nodes that the same deploy takes out for good. */
  readonly alsoLeaving: readonly string[];
  /** The nodes that have been part of the control plane, and are still declared. */
  readonly staying: readonly string[];
  /** Workers that are no longer declared, so that their state does not matter. */
  readonly leavingWorkers?: readonly string[];
}

export const onlyMember = (name: string): SiteError =>
  new SiteError(
    `${name} is etcd's only member, so the cluster would be lost with it. [quorum-at-stake]`,
    "Undo that change. If its disk is lost, restore the VM from a backup on Proxmox. " +
      "To start over with an empty cluster, raise installAttempt and set allowDestroy: true.",
  );

/** A machine is switched off before its member is removed, so the rest must be a quorum with that member counted. */
export function requireQuorum(members: readonly EtcdMember[], { name, alsoLeaving }: Departure): void {
  const voters = listVotingMembers(members);
  if (!voters.some((voter) => voter.name === name)) return;
  if (voters.length === 1) throw onlyMember(name);
  const rest = voters.filter((voter) => voter.name !== name && !alsoLeaving.includes(voter.name));
  const down = rest.filter(({ isHealthy }) => !isHealthy).map((voter) => voter.name);
  const [healthy, needed] = [rest.length - down.length, quorum(rest.length + 1)];
  if (healthy >= needed) return;
  throw new SiteError(
    `Without ${listed([name, ...alsoLeaving])}, etcd would stop: it needs ${needed} healthy members, and would have ${healthy}. [quorum-at-stake]`,
    down.length > 0
      ? `Undo that change for now. First start ${listed(down)}, or replace what is dead by raising its generation.`
      : "Undo that change for now. A node can go only while etcd has three members or more.",
  );
}

/** A member that is down has nothing to give up, and replacing it may be what brings the others back. */
export function requireOthersPresent(members: readonly EtcdMember[], { name, alsoLeaving, staying }: Departure): void {
  if (!isHealthyVoter(members, name)) return;
  const others = new Set([...staying, ...listVotingMembers(members).map((voter) => voter.name)]);
  const absent = [...others].filter((other) => !alsoLeaving.includes(other) && !isHealthyVoter(members, other));
  if (absent.length === 0) return;
  throw new SiteError(
    `${name} stays as it is, because etcd has no healthy member on ${listed(absent)}. [one-at-a-time]`,
    `Deploy without the change to ${name} first. Start a node that is off, or replace it by raising its generation.`,
  );
}

/**
 * Of the leaving nodes that the cluster still knows, the one whose turn it is. One that is down or cordoned goes
 * first, so that an interrupted run carries on where it stopped.
 */
export function findFirstToLeave(
  members: readonly EtcdMember[],
  nodes: readonly KubeNode[],
  { name, alsoLeaving }: Departure,
): string {
  const findNode = (each: string): KubeNode | undefined => nodes.find(({ metadata }) => metadata.name === each);
  const rank = (each: string): number =>
    !isHealthyVoter(members, each) ? 0 : findNode(each)?.spec?.unschedulable ? 1 : 2;
  const known = alsoLeaving.filter((each) => findNode(each) || members.some((member) => member.name === each));
  const [first = name] = [name, ...known].sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
  return first;
}
