/** Every machine that may become a node: the VMs that Proxmox starts, and the sites' bare metal. */
import type { Node, Topology } from "../../model/topology";
import { isoPath } from "../../systems/boot-host/boot-files";
import type { Host } from "../network/listeners";
import type { Nic, Proxmox, Vm } from "../proxmox";
import { metalHardware, metalPorts, vmHardware } from "./hardware";
import { Link, type Segment, quietly } from "./link";
import { Machine, type MachineSurroundings } from "./machine";

export interface Cabling {
  segmentAt(nic: Nic): Segment | undefined;
  segmentOf(site: Topology): Segment;
}

export class Machines implements Iterable<Machine> {
  /** By VM, or by the MAC of a physical machine. */
  private readonly machines = new Map<Vm | string, Machine>();
  private sites: readonly Topology[] = [];

  constructor(
    private readonly proxmox: Proxmox,
    private readonly cabling: Cabling,
    private readonly around: MachineSurroundings,
  ) {
    proxmox.on("start", (vm) => {
      if (isCloudImage(vm)) return;
      const hardware = (): ReturnType<typeof vmHardware> =>
        vmHardware(vm, proxmox.host(vm.host), (nic) => cabling.segmentAt(nic));
      const machine = this.machines.get(vm) ?? new Machine(vm.name, hardware, around);
      this.machines.set(vm, machine);
      machine.powerOn();
    });
    proxmox.on("stop", (vm) => this.machines.get(vm)?.powerOff());
    proxmox.on("destroy", (vm) => {
      this.machines.get(vm)?.powerOff();
      this.machines.get(vm)?.forget();
      this.machines.delete(vm);
    });
  }

  [Symbol.iterator](): Iterator<Machine> {
    return this.machines.values();
  }

  /** By a node's name, short or full, or by the name of a VM. */
  find(name: string): Machine | undefined {
    const node = this.sites.flatMap(({ nodes }) => nodes).find((each) => each.name === name || each.fqdn === name);
    return [...this].find((machine) => machine.mac === node?.mac) ?? [...this].find((machine) => machine.name === name);
  }

  get(name: string): Machine {
    const machine = this.find(name);
    if (!machine) throw new Error(`No machine named ${name} has been started in the lab.`);
    return machine;
  }

  ofSite(domain: string): Machine[] {
    const macs = this.sites.find((site) => site.domain === domain)?.nodes.map(({ mac }) => mac) ?? [];
    return [...this].filter(({ mac, hostname }) => macs.includes(mac) || hostname?.endsWith(`.${domain}`));
  }

  async setPower(domain: string, on: boolean): Promise<void> {
    const chosen = this.ofSite(domain);
    for (const [key, machine] of this.machines) {
      if (!chosen.includes(machine)) continue;
      if (typeof key !== "string" && key.running !== on) {
        await this.proxmox.call("POST", `/nodes/${key.host}/qemu/${key.id}/status/${on ? "start" : "stop"}`);
      }
      machine[on ? "powerOn" : "powerOff"]();
    }
  }

  hostAt(ip: string): Host | undefined {
    return [...this].find((machine) => machine.ip === ip)?.host;
  }

  /** Racks and powers on new bare metal. A machine that leaves a site keeps running, as nothing can switch it off. */
  setSites(sites: readonly Topology[]): void {
    this.sites = sites;
    for (const site of sites) {
      for (const node of site.nodes.filter(({ vm, mac }) => !vm && !this.machines.has(mac))) this.rack(site, node);
    }
  }

  async advance(): Promise<void> {
    for (const machine of this) await machine.advance();
  }

  private rack(site: Topology, node: Node): void {
    const segment = (): Segment => this.cabling.segmentOf(site);
    const addressing = { ip: node.ip, router: site.site.network.gateway, dnsServers: site.dnsServers };
    const iso = (): Buffer | undefined =>
      quietly(() => new Link(segment(), addressing).download(`${site.bootUrl}/${isoPath(node.name)}`));
    const hardware = metalHardware(node, segment, site.site.dhcp === "none" ? iso : undefined);
    // Whoever edits a machine's network in the site also recables it before its next start.
    const declared = (): Node => this.sites.flatMap(({ nodes }) => nodes).find(({ mac }) => mac === node.mac) ?? node;
    const machine = new Machine(node.fqdn, () => ({ ...hardware, ...metalPorts(declared()) }), this.around, true);
    this.machines.set(node.mac, machine);
    machine.powerOn();
  }
}

export function isCloudImage(vm: Vm): boolean {
  return [...vm.disks.values()].some(({ importedFrom }) => importedFrom !== undefined);
}
