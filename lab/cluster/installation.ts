/** One attempt at a cluster: it begins when a bootstrap node starts, and lives on in the control plane. */
import { createServer } from "node:https";
import type { Socket } from "node:net";
import { createSecureContext } from "node:tls";
import type { Clock } from "../clock";
import type { Recorder } from "../events";
import { type Answer, type Listener, NOT_FOUND, type Web, handOver, webListener } from "../network/listeners";
import { createAuthority, issueServer } from "../pki";
import type { Intercept } from "../request-hook";
import { kubernetesApi } from "./api";
import { type CsrRecord, Csrs } from "./csrs";
import { Exec, upgradesThrough } from "./exec";
import { type Member, Nodes } from "./nodes";
import { condition, holds } from "./objects";
import { reportOperators } from "./operators";
import type { Payload } from "./payload";
import { Store } from "./store";

export type HoldStage = "bootstrap" | "etcd-member-removal" | "operators" | "last-rollout";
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
}

export interface Controls {
  readonly held: ReadonlySet<HoldStage>;
  readonly defects: ReadonlySet<Defect>;
}

const MOMENT_MS = 120;
const OVERDUE_MS = 20 * 60_000;
const OK: Answer = { status: 200, body: "ok" };
const answersAt =
  (path: RegExp): Web =>
  ({ url }) =>
    path.test(url.pathname) ? OK : NOT_FOUND;

export class Installation {
  readonly store: Store;
  readonly csrs: Csrs;
  readonly nodes: Nodes;
  readonly exec = new Exec((node) => this.certified("serving").some(({ hostname }) => hostname === node));
  /** With the requests that each member's kubelet has made. */
  readonly members = new Map<Member, { client?: CsrRecord; serving?: CsrRecord }>();
  private readonly sockets = new Map<Socket, Member>();
  private readonly since = new Map<string, number>();
  private listeners: Partial<Record<number, Listener>> = {};
  private reported = "";
  private routerChain = "";

  constructor(
    readonly payload: Payload,
    private readonly around: Surroundings,
    private readonly controls: Controls,
  ) {
    this.store = new Store(around.clock);
    this.csrs = new Csrs(this.store, around.clock, around.record);
    this.nodes = new Nodes(this.store, around.record);
    this.reportEtcd(false);
  }

  async start(): Promise<void> {
    const { payload, store, csrs, nodes, around } = this;
    const { domain } = payload;
    // OpenSSL reads the real clock, so the certificate on the wire is a lasting one, as if always just rotated.
    const identity = await issueServer(
      [`api.${domain}`, `api-int.${domain}`],
      payload.identity("kube-apiserver-lb-signer"),
    );
    // The ingress operator makes an authority of its own, which the installer's kubeconfig does not know.
    const ingressAuthority = await createAuthority("ingress-operator");
    const router = await issueServer([`*.apps.${domain}`], ingressAuthority);
    this.routerChain = router.cert + ingressAuthority.cert;
    const ca = payload.identity("admin-kubeconfig-signer").cert;
    const isNamed = (name: string): boolean =>
      name === `api.${domain}` && this.controls.defects.has("named-certificate");
    const api = createServer(
      {
        ...identity,
        ca,
        SNICallback: (name, use) => use(null, isNamed(name) ? createSecureContext({ ...router, ca }) : undefined),
        requestCert: true,
        rejectUnauthorized: false,
      },
      around.intercept("kubernetes", kubernetesApi({ store, csrs, nodes, exec: this.exec, record: around.record })),
    );
    api.on(
      "upgrade",
      upgradesThrough((request, response) => api.emit("request", request, response)),
    );
    const routes: Web = ({ url }) => (url.hostname.endsWith(`.apps.${domain}`) ? OK : { status: 503 });
    this.listeners = {
      6443: { accept: handOver(api), web: answersAt(/^\/(readyz|healthz|livez)$/), certificate: identity.cert },
      443: webListener(routes, router),
      80: webListener(routes),
      1936: webListener(answersAt(/^\/healthz(\/ready)?$/)),
    };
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
    const open = port === 6443 || port === 22623 ? this.servesApi(member) : this.runsRouter(member);
    const listener = !open ? undefined : port === 22623 ? this.configServer(member) : this.listeners[port];
    if (!listener) return undefined;
    const accept: Listener["accept"] = (socket, from) => {
      if (port === 6443)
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
    const { hostname: node, ip } = member;
    const request = (requests[kind] ??= await this.csrs.submit({
      node,
      kind,
      altNames: kind === "serving" ? [node, ip] : [],
    }));
    if (request.issued) this.nodes.register(member, this.payload.mastersSchedulable);
    return request.issued
      ? undefined
      : `its ${kind} CSR is ${request.approvedAt ? "approved but not issued" : "pending"}`;
  }

  dropConnections(): void {
    for (const socket of this.sockets.keys()) socket.destroy();
  }

  async reconcile(): Promise<void> {
    for (const [socket, member] of this.sockets) if (!this.servesApi(member)) socket.destroy();
    if (![...this.members.keys()].some((member) => this.servesApi(member))) return;
    if (!this.controls.defects.has("signer")) await this.csrs.signApproved(this.payload.identity("kubelet-signer"));

    const kubelets = this.certified("client");
    for (const member of kubelets) this.nodes.register(member, this.payload.mastersSchedulable);
    const alive = new Set(kubelets.map(({ hostname }) => hostname));
    this.nodes.reconcile((node) => alive.has(node));
    this.bootstrap();
    this.reportProgress(kubelets);
  }

  private bootstrap(): void {
    const { held, defects } = this.controls;
    if (this.bootstrapComplete) {
      if (this.bootstrapMemberRemoved || !this.waited("etcd") || held.has("etcd-member-removal")) return;
      this.reportEtcd(true);
      this.around.record("etcd-member-removed", this.payload.domain);
      return;
    }
    for (const [{ role }, requests] of this.members) {
      if (role === "master") for (const request of Object.values(requests)) this.csrs.approveAsBootstrap(request);
    }
    const masters = new Set(
      this.certified("serving").flatMap(({ role, hostname }) => (role === "master" ? hostname : [])),
    );
    if (masters.size < this.payload.installConfig.controlPlane.replicas) return;
    if (!this.waited("bootstrap") || held.has("bootstrap") || defects.has("etcd")) return;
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
      routesWork: kubelets[0]?.reaches(`console-openshift-console.apps.${domain}`, 443)?.endsWith(domain) ?? false,
      etcdDegraded: defects.has("etcd") && kubelets.length > 0,
      overdue: this.waited("install", OVERDUE_MS),
    };
    if (this.reported === JSON.stringify(situation)) return;
    this.reported = JSON.stringify(situation);
    if (situation.settled) {
      this.store.put("configmaps", {
        metadata: { name: "default-ingress-cert", namespace: "openshift-config-managed" },
        data: { "ca-bundle.crt": this.routerChain },
      });
    }
    reportOperators(this.store, this.payload, situation);
    if (this.installed && !wasInstalled) this.around.record("install-complete", domain);
  }

  private reportEtcd(removed: boolean): void {
    const reason = removed ? "BootstrapMemberRemoved" : "BootstrapMemberNotRemoved";
    const conditions = this.store.dated([condition("EtcdBootstrapMemberRemoved", removed, reason)]);
    this.store.put("etcds", { metadata: { name: "cluster" }, spec: {}, status: { conditions } });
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
    const voting = this.bootstrapMemberRemoved ? ["master"] : ["master", "bootstrap"];
    const votes = [...this.members.keys()].filter((member) => member.running && voting.includes(member.role)).length;
    const voters = this.payload.installConfig.controlPlane.replicas + voting.length - 1;
    return role === "master" && votes > voters / 2;
  }

  private runsRouter({ running, hostname }: Member): boolean {
    return running && this.bootstrapComplete && this.nodes.routerNodes().includes(hostname);
  }

  private configServer(member: Member): Listener {
    const web: Web = ({ url }) => {
      if (url.pathname === "/healthz") return { status: 200 };
      const role = /^\/config\/(master|worker)$/.exec(url.pathname)?.[1];
      if (!role) return NOT_FOUND;
      if (member.role === "bootstrap" && role !== "master") return { status: 500 };
      return { status: 200, body: JSON.stringify(this.payload.machineConfig(role)) };
    };
    return webListener(web, this.payload.identity("machine-config-server"));
  }
}
