/** A Proxmox cluster that fits the sites. */
import { groupBy } from "../../model/review/values";
import { ETHERNET_MTU } from "../../model/node-network";
import { type Topology, type Vm, listMachines } from "../../model/topology";
import type { Host, Proxmox, Storage } from "../proxmox";
import { bridgeMtu, createHosts, isShared } from "../proxmox/host";
import { listBridges } from "./bridges";

export const FOREIGN_VM_ID = 9001;

export class Hypervisor {
  /** What was provided once is not provided again, so that a fault outlasts an edit of the site. */
  private readonly provided = new Set<string>();
  /** A host that joins later sees the same volumes on these. */
  private readonly shared = new Map<string, Storage>();

  constructor(private readonly proxmox: Proxmox) {}

  fit(sites: readonly Topology[]): void {
    const settings = sites.flatMap(({ site }) => site.proxmox ?? []);
    const vms = sites.flatMap(listMachines).flatMap(({ vm }) => vm ?? []);
    const named = [...settings.map(({ node }) => node), ...vms.map(({ proxmoxNode }) => proxmoxNode)];
    // A host that the sites have left stays in the cluster, and gets what is added to all hosts.
    const names = [...new Set([...this.proxmox.hosts.keys(), ...named])];
    const datastores = [...settings, ...vms].map(({ datastore }) => datastore);
    // A local datastore of a pool or a node exists only on the hosts that run its VMs.
    const isOn = (host: string, id: string): boolean =>
      !vms.some(({ datastore }) => datastore === id) ||
      settings.some(({ datastore, imageDatastore }) => [datastore, imageDatastore, "local"].includes(id)) ||
      vms.some(({ datastore, proxmoxNode }) => datastore === id && proxmoxNode === host);
    const fresh = createHosts(names.length > 0 ? names : ["pve"], datastores, []);
    for (const [name, wanted] of fresh) {
      for (const { imageDatastore } of settings) {
        const [files, known] = [wanted.storages.get("local"), wanted.storages.get(imageDatastore)];
        if (files && !known) wanted.storages.set(imageDatastore, { ...structuredClone(files), volumes: new Map() });
        if (files && known) known.content = [...new Set([...known.content, "iso", "import"])];
      }
      const host: Host = this.proxmox.hosts.get(name) ?? { ...wanted, bridges: [], storages: new Map() };
      this.proxmox.hosts.set(name, host);
      for (const bridge of listBridges(sites)) {
        const known = host.bridges.find((each) => each.name === bridge.name);
        const isNewMtu = this.isNew(`${name} bridge ${bridge.name} ${bridge.mtu}`);
        if (this.isNew(`${name} bridge ${bridge.name}`)) host.bridges.push(bridge);
        else if (known && isNewMtu) known.mtu = Math.max(bridgeMtu(host, bridge.name), bridge.mtu ?? ETHERNET_MTU);
      }
      for (const [id, storage] of wanted.storages) {
        if (isShared(storage) && !this.shared.has(id)) this.shared.set(id, storage);
        if ((isShared(storage) || isOn(name, id)) && this.isNew(`${name} storage ${id}`))
          host.storages.set(id, this.shared.get(id) ?? storage);
      }
    }
    this.providePools(settings);
    this.provideDevices(vms);
  }

  /** The token gets the privileges that the manual names for a pool and for HA. */
  private providePools(settings: readonly { pool?: string; ha: boolean }[]): void {
    const { pools, privileges } = this.proxmox;
    for (const { pool, ha } of settings) {
      if (ha && this.isNew("HA")) privileges["/"] = [...(privileges["/"] ?? []), "Sys.Console"];
      if (pool === undefined || !this.isNew(`pool ${pool}`)) continue;
      pools.add(pool);
      privileges[`/pool/${pool}`] = ["Pool.Allocate", "Pool.Audit"];
    }
  }

  private provideDevices(vms: readonly Vm[]): void {
    const wanted = vms.flatMap(({ proxmoxNode, pciDevices }) =>
      pciDevices.map((name) => ({ host: proxmoxNode, name })),
    );
    for (const [key, alike] of groupBy(wanted, ({ host, name }) => `${host} device ${name}`)) {
      for (const { host, name } of alike.filter((_, count) => this.isNew(`${key} ${count}`)))
        this.proxmox.mappings.set(name, [...(this.proxmox.mappings.get(name) ?? []), { host }]);
    }
  }

  /** Adds someone else's VM, which is not running. */
  async addForeignVm(vmid: number, name: string, mac: string): Promise<void> {
    const [host] = this.proxmox.hosts.values();
    const net0 = `virtio=${mac},bridge=${host?.bridges[0]?.name ?? "vmbr0"}`;
    await this.proxmox.call("POST", `/nodes/${host?.name}/qemu`, { vmid, name, memory: 2048, net0 });
    this.proxmox.samples.take();
  }

  private isNew(key: string): boolean {
    return !this.provided.has(key) && this.provided.add(key).has(key);
  }
}
