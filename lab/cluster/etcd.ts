/** etcd's members, and what its operator does about them. Nothing here removes a member by itself. */
import { randomBytes } from "node:crypto";
import { valueAt } from "../../model/json";
import type { Clock } from "../clock";
import type { Recorder } from "../events";
import type { Member } from "./nodes";
import { type Condition, condition } from "./objects";
import { Revisions } from "./revisions";
import type { Store } from "./store";

export interface EtcdMember {
  /** 64 bits, in hex. */
  readonly id: string;
  readonly name: string;
  readonly ip: string;
  /** The machine whose disk holds its data. A new machine of the same name is not this member. */
  readonly machine: Member;
  isLearner: boolean;
  /** When it has started and caught up. Absent while its machine is off. */
  upAt?: number;
}

/** What etcd answers to the removal of a member. */
export type Removal = "removed" | "member not found" | "unhealthy cluster";

export const ETCD_NAMESPACE = "openshift-etcd";
const UNSAFE = "spec.unsupportedConfigOverrides.useUnsupportedUnsafeNonHANonProductionUnstableEtcd";

export const quorum = (voters: number): number => Math.floor(voters / 2) + 1;

export class Etcd {
  members: EtcdMember[] = [];
  /** The bootstrap node's member, which votes until the operator removes it. */
  bootstrap?: Member;
  readonly revisions: Revisions;
  /** The machines on which the operator has installed etcd's static pod. */
  private readonly installed = new WeakSet<Member>();
  /** The machines on which a script has taken that pod away. */
  private readonly disabled = new WeakSet<Member>();
  private isLost = false;
  private operatorsBackAt = 0;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly record: Recorder,
    private readonly stepMs: number,
  ) {
    this.revisions = new Revisions(clock, stepMs);
  }

  get voters(): EtcdMember[] {
    return this.members.filter(({ isLearner }) => !isLearner);
  }

  /** Without it no API server answers. */
  get hasQuorum(): boolean {
    const votes = this.voters.map((member) => this.isHealthy(member));
    if (this.bootstrap) votes.push(this.bootstrap.running);
    return votes.filter(Boolean).length >= quorum(votes.length);
  }

  isHealthy({ machine, upAt }: EtcdMember): boolean {
    return machine.running && !this.disabled.has(machine) && upAt !== undefined && upAt <= this.now();
  }

  isInstalledOn(machine: Member): boolean {
    return this.installed.has(machine);
  }

  /** Makes these machines the only members, as the end of bootstrap and a restore do. */
  found(machines: readonly Member[], bootstrap?: Member): void {
    this.bootstrap = bootstrap;
    this.members = machines.map((machine) => ({ ...newMember(machine), upAt: this.now() }));
    for (const machine of machines) this.installed.add(machine);
  }

  /** Stops etcd on a machine until the operator installs a new revision there. */
  disable(machine: Member): void {
    this.installed.delete(machine);
    this.disabled.add(machine);
  }

  restoreOn(machine: Member): void {
    this.disabled.delete(machine);
    this.found([machine]);
    this.operatorsBackAt = this.now() + 5 * this.stepMs;
  }

  /** After a restore the operators wait for their old leases to run out. Until then the API shows the snapshot's reports. */
  get areOperatorsAway(): boolean {
    return this.now() < this.operatorsBackAt;
  }

  /** Adds a voter without asking, as a careless `etcdctl member add` does. */
  add(machine: Member): EtcdMember {
    const member = newMember(machine);
    this.members.push(member);
    return member;
  }

  /** `etcdctl member remove`. A dead member can always go, and a live one only if a quorum of the rest is up. */
  remove(id: string): Removal {
    const member = this.members.find((each) => each.id === id);
    if (!member) return "member not found";
    const rest = this.voters.filter((each) => each !== member);
    const isNeeded = rest.filter((each) => this.isHealthy(each)).length < quorum(rest.length);
    if (!member.isLearner && this.isHealthy(member) && isNeeded) return "unhealthy cluster";
    this.members = this.members.filter((each) => each !== member);
    this.record("member-removed", member.name);
    return "removed";
  }

  /** Stops the member on a node for a moment. */
  restart(node: string): void {
    for (const member of this.members) if (member.name === node) member.upAt = this.now() + this.stepMs;
  }

  /** Follows the power of the members' machines. A member needs a moment longer than its kubelet. */
  observe(): void {
    for (const member of this.members) {
      member.upAt = member.machine.running ? (member.upAt ?? this.now() + 2 * this.stepMs) : undefined;
    }
    // One or two members pause whenever one takes a new revision. That is no loss, as every machine still runs.
    const isLost = !this.hasQuorum && (this.isLost || this.voters.some(({ machine }) => !machine.running));
    if (isLost !== this.isLost) this.record(isLost ? "quorum-lost" : "quorum-regained", "etcd");
    this.isLost = isLost;
  }

  /** The operator's work. `masters` names the control-plane Nodes, and `kubelets` the machines that run one. */
  reconcile(masters: readonly string[], kubelets: readonly Member[], isHeld: boolean): void {
    const findMachine = (node: string): Member | undefined => kubelets.find(({ hostname }) => hostname === node);
    const config = this.store.get("etcds", "cluster");
    const healthy = this.voters.filter((member) => this.isHealthy(member));
    this.revisions.reconcile({
      masters,
      inputs: [this.voters.map(({ id }) => id), valueAt(config, "spec.forceRedeploymentReason")],
      mayRevise:
        healthy.length > quorum(this.voters.length) || masters.length === 1 || valueAt(config, UNSAFE) === true,
      isHeld,
      isAlive: (node) => findMachine(node) !== undefined,
      restart: (node) => {
        const machine = findMachine(node);
        if (machine) this.installed.add(machine);
        if (machine) this.disabled.delete(machine);
        this.restart(node);
      },
    });
    this.scaleUp(masters.flatMap((node) => findMachine(node) ?? []));
  }

  get conditions(): Condition[] {
    const unhealthy = this.members.filter((member) => !this.isHealthy(member));
    const total = this.members.length;
    const summary = [
      `${unhealthy.length > 0 ? `${total - unhealthy.length} of ` : ""}${total} members are available`,
      ...unhealthy.map(({ name, isLearner }) => `${name} ${isLearner ? "has not started" : "is unhealthy"}`),
    ].join(", ");
    return [
      condition("EtcdMembersAvailable", true, "EtcdQuorate", summary),
      unhealthy.length > 0
        ? condition("EtcdMembersDegraded", true, "UnhealthyMembers", summary)
        : condition("EtcdMembersDegraded", false, undefined, "No unhealthy members found"),
      unhealthy.some(({ isLearner }) => isLearner)
        ? condition("EtcdMembersProgressing", true, "MembersNotStarted", summary)
        : condition("EtcdMembersProgressing", false, undefined, "No unstarted etcd members found"),
    ];
  }

  /** One learner at a time, and none while a member is unhealthy or holds the newcomer's address. */
  private scaleUp(machines: readonly Member[]): void {
    if (!this.members.every((member) => this.isHealthy(member))) return;
    const learner = this.members.find(({ isLearner }) => isLearner);
    if (learner) {
      learner.isLearner = false;
      return this.record("member-promoted", learner.name);
    }
    const newcomer = machines.find(
      (machine) => this.installed.has(machine) && !this.members.some(({ ip }) => ip === machine.ip),
    );
    if (!newcomer) return;
    this.add(newcomer).isLearner = true;
    this.record("member-added", newcomer.hostname);
  }

  private now(): number {
    return this.clock.now().getTime();
  }
}

function newMember(machine: Member): EtcdMember {
  const id = randomBytes(8).readBigUInt64BE().toString(16);
  return { id, name: machine.hostname, ip: machine.ip, machine, isLearner: false };
}
