import { randomUUID } from "node:crypto";
import type { Role } from "../../model/topology";
import type { Cluster } from "../cluster";
import type { Installation, Surroundings } from "../cluster/installation";
import { listAuthorizedKeys } from "../cluster/node-access";
import type { Member } from "../cluster/nodes";
import { type Payload, ROLE_FILE, readPayload } from "../cluster/payload";
import { type Host, type Listener, portOf } from "../network/listeners";
import { type Hardware, type Installed, boot } from "./firmware";
import { pullRelease, readKernelArguments, requireBootImage, runIgnition } from "./first-boot";
import { type Interface, connect } from "./interfaces";
import type { Loaded } from "./ipxe";
import { NodeJournal, type Writer } from "./journal";
import type { Link } from "./link";
import { install } from "./live";
import { readArguments, readInstalled } from "./profiles";
import { createJournalSshd } from "./sshd";
import { Stall } from "./stall";

/** What a machine is at. It stays at a stage for as long as that stage stalls. */
export type Stage = "off" | "firmware" | "live" | "ignition" | "pull" | "client-csr" | "serving-csr" | "running";

export interface MachineSurroundings extends Surroundings {
  readonly cluster: (domain: string) => Cluster;
  /** The authority that an operating system trusts from the start. */
  readonly systemAuthority: string;
}

/** A stage's work. It returns the next stage, or throws a Stall. */
interface Step {
  readonly stage: Stage;
  readonly run?: () => Step | Promise<Step>;
}

const RETRY_MS = 60;
const MAX_STEPS_AT_ONCE = 8;
const OFF: Step = { stage: "off" };

/** A VM or a physical machine on its way from an empty disk to a node. */
export class Machine {
  /** Why it is not moving on. */
  stall?: string;
  /** The stall is one that a real machine does not get past by itself. */
  halted = false;
  role?: Role;
  hostname?: string;
  /** What Ignition wrote, by path. */
  files: Record<string, string> = {};
  /** The interfaces of its installed system that have an address, with the machine network first. */
  interfaces: readonly Interface[] = [];
  /** How often an operating system was written to its disk. */
  installs = 0;
  readonly journal: NodeJournal;
  /** The installation that its config is of, also before it has joined. */
  private payload?: Payload;
  private sshd?: Listener;
  private isDead = false;
  private step = OFF;
  private dueAt = 0;
  private link?: Link;
  private joined?: { installation: Installation; member: Member; system: Installed };

  /** @param hardware - read at each power-on */
  constructor(
    readonly name: string,
    private readonly hardware: () => Hardware,
    private readonly around: MachineSurroundings,
    readonly bareMetal = false,
  ) {
    this.journal = new NodeJournal(around.clock);
  }

  get stage(): Stage {
    return this.step.stage;
  }

  get mac(): string {
    return this.hardware().mac;
  }

  /** Its address, once an installed system has brought the port up. */
  get ip(): string | undefined {
    return this.link?.addressing.ip;
  }

  readonly host: Host = (port) => {
    if (port === 22) return this.role && this.openSsh();
    return this.joined?.installation.listener(this.joined.member, port);
  };

  powerOn(): void {
    if (this.step === OFF && !this.isDead) this.enter(this.firmware(this.hardware()));
  }

  powerOff(): void {
    this.joined?.installation.powerOff(this.joined.member);
    this.link = undefined;
    this.enter(OFF);
  }

  /** Stops, and starts no more until it is wiped. Proxmox still shows its VM as running. */
  die(): void {
    this.isDead = true;
    this.powerOff();
  }

  /** Powers off and blanks every disk. */
  wipe(): void {
    this.isDead = false;
    this.powerOff();
    for (const { medium } of this.hardware().disks) medium.installed = undefined;
    this.forget();
  }

  /** Leaves the cluster's books, as a machine that no longer exists does. */
  forget(): void {
    this.joined?.installation.members.delete(this.joined.member);
    Object.assign(this, {
      joined: undefined,
      role: undefined,
      hostname: undefined,
      files: {},
      payload: undefined,
      sshd: undefined,
    });
  }

  async advance(): Promise<void> {
    for (let count = 0; count < MAX_STEPS_AT_ONCE && !this.halted && performance.now() >= this.dueAt; count++) {
      const { step } = this;
      if (!step.run) return;
      const outcome = await attempt(step.run);
      if (this.step !== step) return;
      if (outcome instanceof Stall) this.stallOn(outcome);
      else this.enter(outcome);
    }
  }

  private openSsh(): Listener {
    const journalctl = this.journal.journalctl(() => this.describeWriter());
    if (this.joined?.member.role === "master")
      return this.joined.installation.access.sshd(this.joined.member, journalctl);
    return (this.sshd ??= createJournalSshd(journalctl, () => {
      const keys =
        this.joined?.installation.access.findSshKeys(this.joined.member) ?? this.payload?.installConfig.sshKey;
      return listAuthorizedKeys(keys, this.around.agentKey);
    }));
  }

  private describeWriter(): Writer {
    const { httpProxy, httpsProxy } = this.payload?.installConfig.proxy ?? {};
    const proxies = [httpProxy, httpsProxy].flatMap((url) => (url ? new URL(url) : []));
    return {
      hostname: this.hostname ?? "localhost",
      isBootstrap: this.role === "bootstrap",
      isBootstrapComplete: this.joined?.installation.bootstrapComplete ?? false,
      defects: this.payload ? this.around.cluster(this.payload.domain).defects : new Set(),
      proxies: proxies.map((url) => `${url.hostname}:${portOf(url)}`),
      clockOffsetMs: this.hardware().clockOffsetMs,
    };
  }

  private enter(step: Step): void {
    if (step.stage === "pull") this.journal.boot();
    else this.journal.note(undefined);
    Object.assign(this, { step, stall: undefined, halted: false, dueAt: performance.now() + this.around.paceMs });
  }

  private stallOn({ message, halts }: Stall): void {
    this.journal.note(message);
    // Whoever stands at a physical machine resets it, and blanks a disk whose first boot failed.
    if (halts && this.bareMetal) {
      this.wipe();
      this.powerOn();
    }
    Object.assign(this, { stall: message, halted: halts && !this.bareMetal, dueAt: performance.now() + RETRY_MS });
  }

  private firmware(hardware: Hardware): Step {
    const run = (): Step => {
      const started = boot(hardware);
      if (!("kernel" in started)) return this.ignition(hardware, started);
      if (hardware.disks.some(({ medium }) => medium.installed)) {
        throw new Stall("its boot order does not start the installed disk first, so it installs again and again");
      }
      return this.live(hardware, started);
    };
    return { stage: "firmware", run };
  }

  private live(hardware: Hardware, loaded: Loaded): Step {
    const run = (): Step => {
      install(hardware, loaded);
      this.installs += 1;
      this.around.record("disk-written", this.name);
      return this.firmware(hardware);
    };
    return { stage: "live", run };
  }

  private ignition(hardware: Hardware, system: Installed): Step {
    const run = (): Step => {
      if (!system.files) {
        this.link = connect(hardware, readArguments(system.networkArgs)).link;
        system.files = runIgnition(system.ignition, this.link);
      }
      this.files = system.files;
      const { link, hostname, interfaces } = connect(hardware, readInstalled(system.files, system.networkArgs));
      Object.assign(this, { link, interfaces });
      this.hostname = this.files["/etc/hostname"]?.trim() ?? hostname ?? link.reverseName() ?? "localhost";
      return this.pull(system, link, this.hostname);
    };
    return { stage: "ignition", run };
  }

  private pull(system: Installed, link: Link, hostname: string): Step {
    const { cluster, systemAuthority } = this.around;
    const payload = readPayload(this.files);
    const given = JSON.parse(this.files[ROLE_FILE] ?? "{}") as { role?: Role; domain?: string; authority?: string };
    const role = (this.role = payload ? "bootstrap" : given.role);
    if (!role) throw new Stall("its Ignition config makes it no node of any cluster", true);

    const join = async (): Promise<NonNullable<Machine["joined"]>> => {
      const existing = given.domain ? cluster(given.domain).installationOf(given.authority ?? "") : undefined;
      const source = (this.payload = payload ?? existing?.payload);
      if (!source) throw new Stall("its config is of a cluster that no longer exists");
      pullRelease(existing?.machineConfigs.follow(source, role) ?? source, link, systemAuthority);
      requireBootImage(system.build, existing?.versionOperator.bootableReleases ?? [source.release]);
      const installation = existing ?? (await cluster(source.domain).begin(source));
      const fault = this.certificateFault(installation);
      if (fault) throw new Stall(fault);
      const reaches: Member["reaches"] = (host, port) => this.link?.reaches(host, port);
      const [ip, furtherIps] = [link.addressing.ip, this.interfaces.slice(1).map((each) => each.ip)];
      const start = {
        running: false,
        bootId: randomUUID(),
        systemUuid: this.hardware().systemUuid,
        firstKernelArguments: readKernelArguments(system.ignition),
      };
      const member = { hostname, ip, furtherIps, role, reaches, ...start };
      installation.members.set(member, {});
      return { installation, member, system };
    };
    const run = async (): Promise<Step> => {
      const { installation, member } = (this.joined = this.joined?.system === system ? this.joined : await join());
      if (this.step !== OFF) installation.powerOn(member);
      return role === "bootstrap" ? { stage: "running" } : this.certificate("client", installation, member, link);
    };
    return { stage: "pull", run };
  }

  private certificate(kind: "client" | "serving", installation: Installation, member: Member, link: Link): Step {
    const run = async (): Promise<Step> => {
      const api = `api-int.${installation.payload.domain}`;
      if (!link.open(api, 6443).node) throw new Stall(`${api}:6443: no API server answers`);
      const waiting = this.certificateFault(installation) ?? (await installation.certify(member, kind));
      if (waiting) throw new Stall(waiting);
      return kind === "client" ? this.certificate("serving", installation, member, link) : { stage: "running" };
    };
    return { stage: `${kind}-csr`, run };
  }

  private certificateFault(installation: Installation): string | undefined {
    return installation.certificateFault(new Date(this.around.clock.now().getTime() + this.hardware().clockOffsetMs));
  }
}

async function attempt(run: NonNullable<Step["run"]>): Promise<Step | Stall> {
  try {
    return await run();
  } catch (error) {
    if (error instanceof Stall) return error;
    // Damaged input can trip a parser anywhere. That stops this machine, and not the lab.
    return new Stall(`it crashed: ${String(error)}`, true);
  }
}
