/** A site on its true addresses: the embedded lab's Proxmox and OPNsense APIs, driving real programs. */
import { readFileSync } from "node:fs";
import type { Payload } from "../../../lab/cluster/payload";
import { bootImage, buildOf, imageUrl } from "../../../lab/installer/release";
import { isCloudImage } from "../../../lab/machines";
import type { Vm } from "../../../lab/proxmox";
import { sha256 } from "../../../model/hash";
import { resolveSite } from "../../../model/site/check";
import { IPXE_ISO_URL } from "../../../model/sources";
import type { Node } from "../../../model/topology";
import { Rig } from "../../support/rig";
import { type Draft, sample } from "../../support/sites";
import { bootCloudImage, mirrorFiles } from "./boot-host";
import { RealDaemon, RealHaproxy } from "./daemons";
import { Host } from "./host";
import { Kubernetes } from "./kubernetes";
import { Network, PROXY_LOGIN } from "./network";
import { WireNode } from "./node";
import { conda, eventually } from "./programs";
import { type Emulation, installUnderQemu, liveImages } from "./qemu";

type Daemons = Record<"unbound" | "dnsmasq" | "kea", RealDaemon> & { haproxy: RealHaproxy };

export class Wire {
  /** The nodes, by name, that install under QEMU. */
  readonly emulated = new Map<string, Emulation>();
  readonly nodes = new Map<string, WireNode>();
  /** See `bootCloudImage`. */
  lateUser = false;
  /** Absent until the site has created it. */
  bootHost!: Host;
  /** Absent until bootstrap has run its Ignition config. */
  api!: Kubernetes;
  private apiStarted?: Promise<void>;
  private broken = false;
  private stopping = false;
  private fail!: (error: unknown) => void;
  private readonly failed = new Promise<never>((_, reject) => (this.fail = reject));

  static async start(name: string, edit?: (site: Draft) => void): Promise<Wire> {
    const site = sample(name);
    edit?.(site);
    await Network.addSwitches();
    const [router, tools] = await Promise.all([Host.start("router"), Host.start("tools", false)]);
    const daemon = (kind: keyof Daemons) => new RealDaemon(router, kind);
    const daemons = {
      unbound: daemon("unbound"),
      haproxy: new RealHaproxy(router),
      dnsmasq: daemon("dnsmasq"),
      kea: daemon("kea"),
    };
    const rig = await Rig.start(site, { engine: conda("tofu"), daemons: site.opnsense && daemons });
    const wire = new Wire(rig, new Network(resolveSite(site), router), daemons, tools);
    await wire.publishRealFiles();
    await wire.network.connect(rig.lab);
    wire.followProxmox();
    // No address map: the product finds every host as it would on a real site.
    delete rig.env.OKD_SITE_CONNECT_TO;
    delete rig.env.TF_DISABLE_PLUGIN_TLS;
    rig.env.NODE_EXTRA_CA_CERTS = rig.lab.caFile;
    if (site.proxy) rig.env.OKD_SITE_PROXY_CREDENTIALS = PROXY_LOGIN;
    return wire;
  }

  private constructor(
    readonly rig: Rig,
    readonly network: Network,
    /** Those on the router. */
    readonly daemons: Daemons,
    /** Runs Debian's programs on the deploying machine's network. */
    readonly tools: Host,
  ) {
    this.failed.catch(() => undefined);
  }

  /** Waits for `work`, but fails at once, and with the cause, if a machine does. */
  guard<T>(work: Promise<T>): Promise<T> {
    const outcome = Promise.race([this.failed, work]);
    outcome.catch(() => (this.broken = true));
    return outcome;
  }

  /** Before each test. It would otherwise wait a long time for what a failed deploy never made. */
  requireWhole(): void {
    if (this.broken) throw new Error("An earlier deploy of this site failed. See the first failure.");
  }

  /** Waits for something that a running deploy is to bring about. */
  async during(deploy: Promise<unknown>, what: string, look: () => unknown): Promise<void> {
    const over = new AbortController();
    const early = deploy.then(() => Promise.reject(new Error(`The deploy ended before ${what}.`)));
    await this.guard(Promise.race([early, eventually(what, look, 250, over.signal)])).finally(() => over.abort());
  }

  /** The first deploy, with operators that need no time. */
  async install(): Promise<void> {
    const deploy = this.rig.apply();
    await this.untilJoined(deploy, this.rig.topology.masters);
    await this.completeBootstrap();
    await this.api.removeBootstrapMember();
    await this.api.completeInstall();
    await this.guard(deploy);
  }

  untilJoined(deploy: Promise<unknown>, nodes: readonly Node[]): Promise<void> {
    const names = nodes.map(({ name }) => name);
    return this.during(deploy, `${names.join(", ")} had joined`, () => names.every((name) => this.node(name)?.joined));
  }

  /** As bootkube ends. An early worker needs this: its Ignition keeps asking over its one connection to bootstrap. */
  async completeBootstrap(): Promise<void> {
    this.node("bootstrap").host.closePorts();
    await this.api.completeBootstrap();
  }

  node(name: string): WireNode {
    return this.nodes.get(name)!;
  }

  private powerOn(node: Node, vm?: Vm): void {
    const machine = new WireNode(node, this.rig.topology);
    this.nodes.set(node.name, machine);
    const emulation = this.emulated.get(node.name);
    const emulated = emulation && installUnderQemu(vm!, emulation);
    machine.boot((payload) => this.cluster(payload), emulated).catch((error) => machine.isOn && this.fail(error));
    // Someone switches the physical machines on at this point.
    if (node.role === "bootstrap") for (const other of this.rig.topology.nodes) if (!other.vm) this.powerOn(other);
  }

  async stop(): Promise<void> {
    this.stopping = true;
    await Promise.all([...this.nodes.values()].map((node) => node.powerOff()));
    await Promise.all([this.api?.stop(), ...[...Host.running].map((host) => host.stop())]);
    await this.rig.stop();
    await Network.removeSwitches();
  }

  private async cluster(payload?: Payload): Promise<Kubernetes> {
    if (payload && !this.stopping) this.apiStarted = (this.api = new Kubernetes(payload)).start();
    // Any other node got its config from a server that starts after the API.
    await this.apiStarted;
    return this.api;
  }

  /** Real machines take the place of the simulated ones. */
  private followProxmox(): void {
    const { proxmox, caFile } = this.rig.lab;
    const nodeOf = (vm: Vm) => this.rig.topology.nodes.find(({ mac }) => mac === vm.nics[0].mac)!;
    proxmox.removeAllListeners();
    proxmox.on("start", (vm) => {
      if (!isCloudImage(vm)) return this.powerOn(nodeOf(vm), vm);
      // A site with a trust bundle must bring the lab's authority there itself.
      const authority = this.rig.site.trustBundleFile ? undefined : readFileSync(caFile, "utf8");
      bootCloudImage(vm, authority, this.lateUser).then((host) => (this.bootHost = host), this.fail);
    });
    proxmox.on("stop", (vm) => {
      const machine = isCloudImage(vm)
        ? this.bootHost.stop()
        : [...this.nodes.values()].find(({ node }) => node.mac === vm.nics[0].mac)?.powerOff();
      machine?.catch(this.fail);
    });
  }

  /** Puts a real kernel, iPXE and packages on the lab's Internet, and their hashes in the installer's stream. */
  private async publishRealFiles(): Promise<void> {
    const { world, installer, sites } = this.rig.lab;
    const build = buildOf(sites[0].site.release);
    const images = Object.entries(await liveImages(this.tools)) as ["kernel" | "initramfs", Buffer][];
    for (const [url, file] of mirrorFiles()) world.internet.files.set(url, file);
    for (const [kind, image] of images) world.internet.files.set(imageUrl(build, kind), image);
    world.internet.files.set(IPXE_ISO_URL, this.tools.read("/opt/usr/lib/ipxe/ipxe.iso"));
    await world.internet.publish(sites);
    const run = installer.run.bind(installer);
    installer.run = async (call) => {
      const outcome = await run(call);
      const swap = (text: string, [kind, image]: (typeof images)[number]) =>
        text.replace(sha256(bootImage(build, kind)), sha256(image));
      return { ...outcome, stdout: images.reduce(swap, outcome.stdout) };
    };
  }
}
