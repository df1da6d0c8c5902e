/** One attempt at a cluster: it begins when a bootstrap node starts, and lives on in the control plane. */
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { Clock } from "../clock";
import type { Recorder } from "../events";
import type { Listener } from "../network/listeners";
import type { Intercept } from "../request-hook";
import { AccessOperators } from "./access";
import { kubernetesApi } from "./api";
import { issueSecrets, reportEndpoints, reportEtcdPod, reportOperand } from "./control-plane";
import { type CsrRecord, Csrs } from "./csrs";
import { Etcd } from "./etcd";
import { createEtcdctl } from "./etcdctl";
import { Exec } from "./exec";
import { Expiry } from "./expiry";
import { reconcileGuards } from "./guards";
import { createInstallObjects } from "./install-objects";
import { MachineConfigs } from "./machine-configs";
import { Kernels } from "./kernels";
import { NodeAccess } from "./node-access";
import { type Member, Nodes } from "./nodes";
import { condition, holds } from "./objects";
import { reportOperators } from "./operators";
import type { Payload } from "./payload";
import { Pools } from "./pools";
import { API_PORT, CONFIG_PORT, Ports } from "./ports";
import { Revisions } from "./revisions";
import { Store } from "./store";
import { VersionOperator } from "./version-operator";

/**
 * `revision` and `pool-update` keep a rollout at the node that it has reached. `etcd-report` freezes what the operator
 * says of etcd's members, which on a real cluster can be a minute old. `upgrade` keeps one from going on.
 * `access` keeps the operators from seeing a change of logins, certificates or the registry.
 */
export type HoldStage =
  | "bootstrap"
  | "etcd-member-removal"
  | "operators"
  | "last-rollout"
  | "revision"
  | "pool-update"
  | "etcd-report"
  | "access"
  | "upgrade";
/**
 * `signer`: approved requests are never issued. `etcd`: its members time out. `named-certificate`: the API's public
 * name has a certificate from another authority.
 */
export type Defect = "signer" | "etcd" | "named-certificate";

export interface Surroundings {
  readonly clock: Clock;
  readonly record: Recorder;
  readonly intercept: Intercept;
  readonly paceMs: number;
  /** The public key in the lab's SSH agent. */
  readonly agentKey: string;
}

export interface Controls {
  readonly held: ReadonlySet<HoldStage>;
  readonly defects: ReadonlySet<Defect>;
}

const MOMENT_MS = 120;
/** How long one node takes over a new revision or config. */
const STEP_MS = 40;
const OVERDUE_MS = 20 * 60_000;

export class Installation {
  readonly store: Store;
  readonly csrs: Csrs;
  readonly nodes: Nodes;
  readonly exec = new Exec((node) => this.certified("serving").some(({ hostname }) => hostname === node));
  readonly etcd: Etcd;
  readonly apiServers: Revisions;
  readonly pools: Pools;
  readonly machineConfigs: MachineConfigs;
  readonly versionOperator: VersionOperator;
  readonly access: NodeAccess;
  readonly kernels: Kernels;
  readonly accessOperators: AccessOperators;
  /** With the requests that each member's kubelet has made. */
  readonly members = new Map<Member, { client?: CsrRecord; serving?: CsrRecord }>();
  private readonly expiry: Expiry;
  private readonly sockets = new Map<Socket, Member>();
  private readonly since = new Map<string, number>();
  private ports?: Ports;
  private reported = "";

  constructor(
    readonly payload: Payload,
    private readonly around: Surroundings,
    private readonly controls: Controls,
  ) {
    this.store = new Store(around.clock);
    createInstallObjects(this.store, payload);
    this.accessOperators = new AccessOperators(this.store);
    this.csrs = new Csrs(this.store, around.clock, around.record);
    this.nodes = new Nodes(this.store, around.record);
    this.expiry = new Expiry(this.store, around.clock, around.record);
    const stepMs = Math.max(STEP_MS, around.paceMs);
    // Tests also turn the lab's clock back, which must not undo a start or stretch a step.
    const steady = new Clock();
    this.etcd = new Etcd(this.store, steady, around.record, stepMs);
    this.apiServers = new Revisions(steady, stepMs);
    this.pools = new Pools(this.store, steady, stepMs, (node) => this.etcd.restart(node));
    this.machineConfigs = new MachineConfigs(this.store, this.pools, { ...around, clock: steady, stepMs });
    this.versionOperator = new VersionOperator(this.store, payload, this.pools, { ...around, clock: steady, stepMs });
    this.access = new NodeAccess({
      ...around,
      payload,
      store: this.store,
      etcd: this.etcd,
      configs: this.machineConfigs,
    });
    this.exec.programs.push(
      createEtcdctl(this.etcd),
      this.access.chroot((node) => this.certified("serving").find(({ hostname }) => hostname === node)),
    );
    this.kernels = new Kernels(around.record);
    this.exec.programs.unshift(
      this.kernels.program((node) => this.certified("serving").find(({ hostname }) => hostname === node)),
    );
    this.reportEtcd(false);
  }

  async start(): Promise<void> {
    const { payload, store, csrs, nodes, around } = this;
    const api = kubernetesApi({ store, csrs, nodes, exec: this.exec, record: around.record });
    this.ports = await Ports.open({
      payload,
      api: around.intercept("kubernetes", api),
      certificates: this.accessOperators.certificates,
      machineConfigs: this.machineConfigs,
      hasStrangeCertificate: () => this.controls.defects.has("named-certificate"),
    });
  }

  get bootstrapComplete(): boolean {
    return this.store.get("configmaps", "kube-system/bootstrap") !== undefined;
  }

  get bootstrapMemberRemoved(): boolean {
    return holds(this.store.get("etcds", "cluster"), "EtcdBootstrapMemberRemoved");
  }

  get installed(): boolean {
    return holds(this.store.get("clusterversions", "version"), "Available");
  }

  /** Why a node cannot use the installer's 24-hour certificates, which count until the control plane rotates them. */
  certificateFault(nodeTime: Date): string | undefined {
    const { notBefore, notAfter } = this.payload.validity;
    if (this.bootstrapComplete || (nodeTime >= notBefore && nodeTime <= notAfter)) return undefined;
    const bound = nodeTime < notBefore ? `before ${notBefore.toISOString()}` : `after ${notAfter.toISOString()}`;
    return `x509: certificate has expired or is not yet valid: current time is ${bound}`;
  }

  listener(member: Member, port: number): Listener | undefined {
    const open = port === API_PORT || port === CONFIG_PORT ? this.servesApi(member) : this.runsRouter(member);
    const listener = open ? this.ports?.find(member, port) : undefined;
    if (!listener) return undefined;
    const accept: Listener["accept"] = (socket, from) => {
      if (port === API_PORT)
        this.sockets.set(
          socket.once("close", () => this.sockets.delete(socket)),
          member,
        );
      listener.accept(socket, from);
    };
    return { ...listener, accept, node: member.hostname };
  }

  /** Files the kubelet's request if it has none, and says what it waits for. Undefined once it has the certificate. */
  async certify(member: Member, kind: CsrRecord["kind"]): Promise<string | undefined> {
    const requests = this.members.get(member) ?? {};
    const { hostname: node, ip, furtherIps = [] } = member;
    const request = (requests[kind] ??= await this.csrs.submit({
      node,
      kind,
      altNames: kind === "serving" ? [node, ip, ...furtherIps] : [],
    }));
    if (request.issued) this.nodes.register(member, this.payload.mastersSchedulable);
    return request.issued
      ? undefined
      : `its ${kind} CSR is ${request.approvedAt ? "approved but not issued" : "pending"}`;
  }

  powerOn(member: Member): void {
    this.expiry.noteOn(member, this.members.get(member));
    member.running = true;
  }

  powerOff(member: Member): void {
    this.expiry.noteOff(member, this.members.get(member));
    Object.assign(member, { running: false, bootId: randomUUID() });
    this.followPower();
  }

  dropConnections(): void {
    for (const socket of this.sockets.keys()) socket.destroy();
  }

  async reconcile(): Promise<void> {
    this.followPower();
    const isServing = [...this.members.keys()].some((member) => this.servesApi(member));
    this.expiry.reconcile(isServing);
    if (!isServing) return this.nodes.noteOutage();
    if (!this.controls.defects.has("signer") && !this.expiry.isOverdue)
      await this.csrs.signApproved(this.payload.identity("kubelet-signer"));

    const kubelets = this.certified("client");
    for (const member of kubelets) this.nodes.register(member, this.payload.mastersSchedulable);
    this.nodes.reconcile(kubelets);
    this.access.reconcile(kubelets);
    this.bootstrap();
    if (this.bootstrapComplete && !this.etcd.areOperatorsAway) this.runOperators(kubelets);
    this.reportProgress(kubelets);
  }

  private followPower(): void {
    this.etcd.observe();
    for (const [socket, member] of this.sockets) if (!this.servesApi(member)) socket.destroy();
  }

  private runOperators(kubelets: readonly Member[]): void {
    const { store, etcd, apiServers } = this;
    const { held } = this.controls;
    this.versionOperator.reconcile(held.has("upgrade"));
    if (!held.has("access") && this.accessOperators.reconcile()) this.ports?.reloadRouters();
    this.pools.reconcile(held.has("pool-update"));
    this.machineConfigs.reconcile(kubelets);
    const { masters } = this.nodes;
    const names = masters.map(({ metadata }) => metadata.name);
    const findMachine = (node: string): Member | undefined => kubelets.find(({ hostname }) => hostname === node);
    const isHeld = held.has("revision");
    etcd.reconcile(names, kubelets, isHeld);
    const isAlive = (node: string): boolean => findMachine(node) !== undefined;
    const inputs = this.accessOperators.certificates.named.map((named) => named.names.join());
    apiServers.reconcile({ masters: names, inputs, mayRevise: true, isHeld, isAlive });
    for (const node of masters) issueSecrets(store, node);
    for (const name of names) reportEtcdPod(store, etcd, name, findMachine(name));
    if (masters.length > 1) reconcileGuards(store, etcd, masters);
    reportOperand(store, "kubeapiservers", apiServers);
    if (held.has("etcd-report")) return;
    this.reportEtcd(this.bootstrapMemberRemoved);
    reportEndpoints(store, etcd);
  }

  private bootstrap(): void {
    const { held, defects } = this.controls;
    if (this.bootstrapComplete) {
      if (this.bootstrapMemberRemoved || !this.waited("etcd") || held.has("etcd-member-removal")) return;
      this.etcd.bootstrap = undefined;
      this.reportEtcd(true);
      this.around.record("etcd-member-removed", this.payload.domain);
      return;
    }
    for (const [{ role }, requests] of this.members) {
      if (role === "master") for (const request of Object.values(requests)) this.csrs.approveAsBootstrap(request);
    }
    const masters = new Map(
      this.certified("serving").flatMap((member) => (member.role === "master" ? [[member.hostname, member]] : [])),
    );
    if (masters.size < this.payload.installConfig.controlPlane.replicas) return;
    if (!this.waited("bootstrap") || held.has("bootstrap") || defects.has("etcd")) return;
    const bootstrap = [...this.members.keys()].find(({ role, running }) => role === "bootstrap" && running);
    this.etcd.found([...masters.values()], bootstrap);
    this.store.put("configmaps", {
      metadata: { name: "bootstrap", namespace: "kube-system" },
      data: { status: "complete" },
    });
    this.around.record("bootstrap-complete", this.payload.domain);
  }

  private reportProgress(kubelets: readonly Member[]): void {
    const { domain } = this.payload;
    const { held, defects } = this.controls;
    const wasInstalled = this.installed;
    const situation = {
      controlPlaneUp: this.bootstrapComplete,
      settled: this.bootstrapComplete && this.waited("operators") && !held.has("operators"),
      lastRolloutDone: wasInstalled && !held.has("last-rollout"),
      hasRouters: kubelets.some((member) => this.runsRouter(member)),
      monitoringFits: this.nodes.schedulableCount >= Math.min(this.payload.installConfig.controlPlane.replicas, 2),
      routesWork:
        this.accessOperators.areRoutesTrusted &&
        (kubelets[0]?.reaches(`console-openshift-console.apps.${domain}`, 443)?.endsWith(domain) ?? false),
      routerChain: this.ports?.routerChain ?? "",
      etcdDegraded: defects.has("etcd") && kubelets.length > 0,
      overdue: this.waited("install", OVERDUE_MS),
    };
    if (this.reported === JSON.stringify(situation)) return;
    this.reported = JSON.stringify(situation);
    if (situation.settled) {
      this.store.put("configmaps", {
        metadata: { name: "default-ingress-cert", namespace: "openshift-config-managed" },
        data: { "ca-bundle.crt": situation.routerChain },
      });
    }
    reportOperators(this.store, this.payload, situation);
    if (this.installed && !wasInstalled) this.around.record("install-complete", domain);
  }

  private reportEtcd(removed: boolean): void {
    const reason = removed ? "BootstrapMemberRemoved" : "BootstrapMemberNotRemoved";
    const members = this.bootstrapComplete ? this.etcd.conditions : [];
    const conditions = [condition("EtcdBootstrapMemberRemoved", removed, reason), ...members];
    reportOperand(this.store, "etcds", this.etcd.revisions, conditions);
  }

  /** Whether some time has passed since this was first asked about a step. */
  private waited(step: string, ms = Math.max(MOMENT_MS, this.around.paceMs)): boolean {
    const now = this.around.clock.now().getTime();
    const since = this.since.get(step) ?? now;
    this.since.set(step, since);
    return now - since >= ms;
  }

  private certified(kind: CsrRecord["kind"]): Member[] {
    return [...this.members]
      .filter(([{ running }, requests]) => running && requests[kind]?.issued)
      .map(([member]) => member);
  }

  private servesApi({ role, running }: Member): boolean {
    if (!running || role === "worker") return false;
    if (!this.bootstrapComplete) return role === "bootstrap";
    return role === "master" && this.etcd.hasQuorum;
  }

  private runsRouter({ running, hostname }: Member): boolean {
    return running && this.bootstrapComplete && this.nodes.routerNodes().includes(hostname);
  }
}
