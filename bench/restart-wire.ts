/** A real HAProxy on the site's addresses, whose API pool leads over a real network to the lab's control plane. */
import { setTimeout as sleep } from "node:timers/promises";
import { RealHaproxy } from "../__tests__/wire/support/daemons";
import { Host } from "../__tests__/wire/support/host";
import { Network } from "../__tests__/wire/support/network";
import { eventually, run } from "../__tests__/wire/support/programs";
import type { Lab } from "../lab";
import { spareAddresses } from "../lab/surroundings/addresses";
import type { Topology } from "../model/topology";

/** Shorter than a real boot, and the harder case: a node is back while HAProxy's checks are still undecided. */
const BOOT_MS = 20_000;
const API_PORT = 6443;

/** With `ask`, the lab's OPNsense passes the plugin's socket actions on to the real program. */
class SteeredHaproxy extends RealHaproxy {
  ask(command: string): Promise<string> {
    return this.send(command);
  }
}

export class RestartWire {
  readonly haproxy: SteeredHaproxy;
  private readonly prefix: string;

  static async start(topology: Topology): Promise<RestartWire> {
    await Network.addSwitches();
    const wire = new RestartWire(topology, await Host.start("router"), await Host.start("nodes"));
    await wire.connect();
    return wire;
  }

  private constructor(
    private readonly topology: Topology,
    private readonly router: Host,
    /** Holds the address of each control-plane node that runs. Without its address, a node is silent. */
    private readonly nodes: Host,
  ) {
    this.haproxy = new SteeredHaproxy(router);
    this.prefix = topology.site.network.cidr.split("/")[1] ?? "";
  }

  /** From now on the addresses come and go with the VMs, and a boot takes its time. */
  async follow(lab: Lab): Promise<void> {
    await this.nodes.listen(API_PORT, (socket, from) => {
      const api = lab.world.network.open(from, socket.localAddress ?? "", API_PORT);
      if (typeof api === "string") socket.destroy();
      else api.accept(socket, from);
    });
    const findIp = (name: string): string => this.topology.masters.find(({ fqdn }) => fqdn === name)?.ip ?? "";
    const boot = async (name: string): Promise<void> => {
      const machine = lab.machines.get(name);
      machine.halted = true;
      await sleep(BOOT_MS);
      await this.setAddress("add", findIp(name));
      machine.halted = false;
    };
    lab.proxmox.on("stop", ({ name }) => void this.setAddress("delete", findIp(name)));
    lab.proxmox.on("start", ({ name }) => void boot(name));
  }

  async untilAllUp(): Promise<void> {
    await eventually("HAProxy to see the control plane", async () => {
      const members = await this.haproxy.members(API_PORT);
      return this.topology.masters.every(({ ip }) => members[ip] === "UP");
    });
  }

  async stop(): Promise<void> {
    await this.haproxy.stop();
    await Promise.all([this.router.stop(), this.nodes.stop()]);
  }

  private async connect(): Promise<void> {
    const { site, apiVip, ingressVip, masters } = this.topology;
    const { deployer, dhcpRange } = spareAddresses(site.network.cidr, [this.topology]);
    await run("ip", "address", "add", `${deployer}/${this.prefix}`, "dev", "lan");
    await Promise.all([this.router.plug("lan"), this.nodes.plug("lan")]);
    for (const ip of [site.network.gateway, apiVip, ingressVip])
      await this.router.configure({ address: `${ip}/${this.prefix}` });
    // Linux drops a network's other addresses with the first one, so that one is no node's.
    for (const ip of [dhcpRange[0], ...masters.map((master) => master.ip)]) await this.setAddress("add", ip);
  }

  private async setAddress(verb: "add" | "delete", ip: string): Promise<void> {
    await this.nodes.run("ip", "address", verb, `${ip}/${this.prefix}`, "dev", "eth0");
  }
}
