/** The embedded lab: whole simulated sites in this process, reachable over loopback alone. */
import { randomBytes, randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import type { RequestListener } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SiteError } from "../model/errors";
import type { Topology } from "../model/topology";
import { type Agent, type BootHost, startAgent } from "./boot-host";
import { Clock } from "./clock";
import { Cluster } from "./cluster";
import { CONTROL_VARIABLE, type Control, type Order, startControl } from "./control";
import { type Credentials, labEnvironment } from "./environment";
import type { LabEvent, Recorder } from "./events";
import { faultNamed } from "./faults";
import { Installer } from "./installer";
import { Machines } from "./machines";
import type { MachineSurroundings } from "./machines/machine";
import { createSeam } from "./network";
import type { ProxyLogEntry } from "./network/forward-proxy";
import { Internet } from "./network/internet";
import { type Listener, handOver, serverFor } from "./network/listeners";
import { Loopback } from "./network/loopback";
import type { Opnsense, OpnsenseOptions } from "./opnsense";
import { type Identity, createAuthority, issueServer } from "./pki";
import { Proxmox } from "./proxmox";
import { type RequestHook, interceptWith } from "./request-hook";
import { World } from "./surroundings";
import type { Apis } from "./surroundings/endpoints";
import { buildFirewall } from "./surroundings/firewall";
import { FOREIGN_VM_ID } from "./surroundings/hypervisor";
import { addPeer, isPaired } from "./surroundings/pair";
import { type LocalProvider, type Workspace, createWorkspace, findEngine } from "./workspace";

export { FAULTS } from "./faults";
export type { LabEvent } from "./events";
export type { RequestHook, SeenRequest, Verdict } from "./request-hook";

export interface LabProps {
  readonly sites: readonly Topology[];
  /** Holds everything that the run writes. Keep its path short. @default - a temporary folder, removed at the end */
  readonly dir?: string;
  readonly opnsenseRelease?: string;
  /** How long a daemon on OPNsense takes to start. @default 0 */
  readonly restartDelayMs?: number;
  /** Real programs to run on OPNsense's files. */
  readonly daemons?: OpnsenseOptions["daemons"];
  /** How long each stage of a node's boot takes. @default 0 */
  readonly paceMs?: number;
  /** The path of Terraform or OpenTofu, or false for a lab without one. @default - what `findEngine` finds */
  readonly engine?: string | false;
  /** More registry providers to serve from this machine. */
  readonly providers?: readonly LocalProvider[];
  /** Names from `FAULTS`. */
  readonly faults?: readonly string[];
}

interface Parts {
  readonly dir: string;
  readonly clock: Clock;
  readonly credentials: Credentials;
  readonly authority: Identity;
  readonly agent: Agent;
  readonly opnsense: Opnsense;
  readonly firewallOptions: Omit<OpnsenseOptions, "interfaces">;
}

const TICK_MS = 25;

export class Lab {
  /** A whole environment for `cdktf`, the engine and `okd-site`. */
  env: NodeJS.ProcessEnv = {};
  /** Absent in a lab without an engine. */
  workspace?: Workspace;
  /** Sees every request to OPNsense, Proxmox and Kubernetes, and may spoil it. */
  requestHook?: RequestHook;
  readonly events: LabEvent[] = [];
  readonly dir: string;
  readonly caFile: string;
  readonly clock: Clock;
  readonly opnsense: Opnsense;
  readonly proxmox: Proxmox;
  readonly installer: Installer;
  readonly machines: Machines;
  /** The network, the Internet and the external services. */
  readonly world: World;

  private readonly clusters = new Map<string, Cluster>();
  private readonly loopback = new Loopback();
  private readonly around: MachineSurroundings;
  private readonly apis: Apis;
  private restarts: Record<string, number> = {};
  private stopping = false;
  private control?: Control;
  private ticking?: Promise<void>;

  static async start(props: LabProps): Promise<Lab> {
    const faults = (props.faults ?? []).map(faultNamed);
    const clock = new Clock();
    const credentials = {
      PROXMOX_VE_API_TOKEN: `okd@pve!lab=${randomUUID()}`,
      OPNSENSE_API_KEY: randomBytes(60).toString("base64"),
      OPNSENSE_API_SECRET: randomBytes(60).toString("base64"),
    };
    const firewallOptions = {
      key: credentials.OPNSENSE_API_KEY,
      secret: credentials.OPNSENSE_API_SECRET,
      release: props.opnsenseRelease,
      restartDelayMs: props.restartDelayMs,
      daemons: props.daemons,
      clock,
      ...faults.reduce((options, fault) => ({ ...options, ...fault.opnsense }), {}),
    };
    const opnsense = await buildFirewall(props.sites, firewallOptions);
    if (props.dir) mkdirSync(props.dir, { recursive: true });
    const dir = realpathSync(props.dir ?? mkdtempSync(join(tmpdir(), "okd-lab-")));
    const [authority, agent] = await Promise.all([createAuthority("okd-site lab"), startAgent(dir)]);
    const lab = new Lab(props, { dir, clock, credentials, authority, agent, opnsense, firewallOptions });
    try {
      await lab.open();
      for (const fault of faults) await fault.apply(lab);
    } catch (error) {
      await lab.stop();
      throw error;
    }
    lab.restarts = opnsense.restarts;
    lab.ticking = lab.tick();
    return lab;
  }

  private constructor(
    private readonly props: LabProps,
    private readonly parts: Parts,
  ) {
    const { dir, clock, credentials, authority, agent, opnsense } = parts;
    this.dir = dir;
    this.caFile = join(dir, "ca.pem");
    this.clock = clock;
    this.opnsense = opnsense;
    this.installer = new Installer(join(dir, "installer"), clock);
    const internet = new Internet(this.installer, authority);
    const download = (url: string): Promise<Buffer> => {
      // Proxmox resolves through the firewall, as the rest of the LAN does.
      if (!opnsense.master?.unbound.running && this.sites.some(({ site }) => site.dns === "opnsense"))
        return Promise.reject(new Error("Temporary failure in name resolution"));
      const file = internet.download(url);
      return file ? Promise.resolve(file) : Promise.reject(new Error("404 Not Found"));
    };
    const token = credentials.PROXMOX_VE_API_TOKEN;
    const proxmox = (this.proxmox = new Proxmox({ token, clock, hosts: [], datastores: [], bridges: [], download }));
    proxmox.authority = authority.cert;
    const record: Recorder = (kind, subject) => void this.events.push({ kind, subject, at: clock.now() });
    proxmox.on("start", ({ name }) => record("vm-started", name));
    proxmox.on("stop", ({ name }) => record("vm-stopped", name));
    proxmox.on("destroy", ({ name }) => record("vm-destroyed", name));

    const intercept = interceptWith((request) => this.requestHook?.(request));
    const cluster = (domain: string): Cluster => this.cluster(domain);
    this.around = {
      clock,
      record,
      intercept,
      cluster,
      paceMs: props.paceMs ?? 0,
      systemAuthority: authority.cert,
      agentKey: agent.publicKey,
    };
    const firewall: RequestListener = (request, response) => {
      response.once("close", () => this.noteRestarts());
      opnsense.handle(request, response);
    };
    const peer: RequestListener = (request, response) => opnsense.peer?.handle(request, response);
    this.apis = {
      peer: intercept("opnsense", peer),
      proxmox: intercept("proxmox", proxmox.handle),
      opnsense: intercept("opnsense", firewall),
    };
    this.world = new World({ opnsense, proxmox, internet, authority, apis: this.apis, agentKey: agent.publicKey });
    this.machines = new Machines(proxmox, this.world, this.around);
    this.world.network.attach((ip) => this.machines.hostAt(ip));
  }

  get sites(): readonly Topology[] {
    return this.world.sites;
  }

  get proxyLog(): ProxyLogEntry[] {
    return this.world.endpoints.proxyLog;
  }

  /** Follows an edit of the site files. OPNsense keeps the interfaces that it started with, and any peer that it has got. */
  async setSites(sites: readonly Topology[]): Promise<void> {
    if (!this.opnsense.peer && sites.some(isPaired)) await addPeer(this.opnsense, sites, this.parts.firewallOptions);
    this.machines.setSites(sites);
    await this.world.setSites(sites);
  }

  /** Undefined while a created boot host is not running. */
  bootHost(domain = this.sites[0]?.domain): BootHost | undefined {
    const site = this.sites.find((each) => each.domain === domain);
    return site && this.world.bootHosts.of(site);
  }

  cluster(domain = this.sites[0]?.domain ?? ""): Cluster {
    const setPower = (on: boolean): Promise<void> => this.machines.setPower(domain, on);
    const cluster = this.clusters.get(domain) ?? new Cluster(domain, this.around, setPower);
    this.clusters.set(domain, cluster);
    return cluster;
  }

  async stop(): Promise<void> {
    if (this.stopping) return;
    this.stopping = true;
    this.loopback.close();
    this.control?.close();
    await Promise.all([this.ticking, this.parts.agent.close()]);
    if (!this.props.dir) rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  private async open(): Promise<void> {
    const { dir, caFile, clock, loopback, world, installer } = this;
    const { authority, credentials, agent } = this.parts;
    const { sites, engine, providers } = this.props;
    writeFileSync(caFile, authority.cert);
    await this.setSites(sites);
    await world.hypervisor.addForeignVm(FOREIGN_VM_ID, "nas", "BC:24:11:00:90:01");
    await installer.listen(loopback);

    const identity = await issueServer(["127.0.0.1", "localhost"], authority);
    const local = new Map<string, Listener>();
    const listen = async (api: keyof Apis): Promise<number> => {
      const server = serverFor(this.apis[api], identity);
      const port = await loopback.listen(server);
      // The address map sends these two through the seam like any other address.
      local.set(`127.0.0.1:${port}`, { accept: handOver(server) });
      return port;
    };
    const seam = createSeam((host, port) => {
      const end = local.get(`${host}:${port}`);
      return end ? { from: host, end } : world.openFromDeployer(host, port);
    });
    const ports = {
      proxmox: await listen("proxmox"),
      opnsense: await listen("opnsense"),
      peer: this.opnsense.peer && (await listen("peer")),
      seam: await loopback.listen(seam),
    };
    this.control = await startControl(dir, (order) => this.obey(order));
    const env = labEnvironment({
      dir,
      credentials,
      ports,
      caFile,
      hostKeys: [...world.bootHosts.existing].map(([address, { host }]) => [address, host.hostKeyFingerprint]),
      installerFolder: sites[0] && installer.install(sites[0].site.release),
      agentSocket: agent.socketPath,
    });
    env[CONTROL_VARIABLE] = this.control.socketPath;
    const proxyUrl = `http://127.0.0.1:${ports.seam}`;
    if (engine !== false) {
      // Obtaining an engine may need the shell's own proxy, which the lab's environment blanks.
      const program = engine ?? (await findEngine());
      this.workspace = await createWorkspace({ dir, proxyUrl, caFile, clock, engine: program, providers, env });
    }
    this.env = this.workspace?.env ?? env;
  }

  private async obey(order: Order): Promise<string> {
    if ("advanceMs" in order) {
      this.clock.advance(order.advanceMs);
      return `The lab's clock now reads ${this.clock.now().toISOString()}.`;
    }
    const fault = faultNamed(order.inject);
    if (fault.opnsense)
      throw new SiteError(
        `The fault ${order.inject} cannot strike a running lab.`,
        `Start a lab with --fault ${order.inject}.`,
      );
    await fault.apply(this);
    return fault.description;
  }

  private async tick(): Promise<void> {
    while (!this.stopping) {
      await this.machines.advance();
      for (const { installation } of this.clusters.values()) await installation?.reconcile();
      await sleep(TICK_MS);
    }
  }

  private noteRestarts(): void {
    const now = this.opnsense.restarts;
    for (const [service, count] of Object.entries(now)) {
      for (let seen = this.restarts[service] ?? 0; seen < count; seen++)
        this.around.record("service-restarted", service);
    }
    this.restarts = now;
  }
}
