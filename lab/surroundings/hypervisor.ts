/** A Proxmox cluster that fits the sites. */
import { type Topology, listMachines } from "../../model/topology";
import type { Host, Proxmox } from "../proxmox";
import { createHosts } from "../proxmox/host";

export const FOREIGN_VM_ID = 9001;

export class Hypervisor {
  /** What was provided once is not provided again, so that a fault outlasts an edit of the site. */
  private readonly provided = new Set<string>();

  constructor(private readonly proxmox: Proxmox) {}

  fit(sites: readonly Topology[]): void {
    const settings = sites.flatMap(({ site }) => site.proxmox ?? []);
    const placed = sites.flatMap(listMachines).flatMap(({ vm }) => vm?.proxmoxNode ?? []);
    const names = [...new Set([...settings.map(({ node }) => node), ...placed])];
    const datastores = settings.map(({ datastore }) => datastore);
    const fresh = createHosts(
      names.length > 0 ? names : ["pve"],
      datastores,
      settings.map(({ bridge }) => bridge),
    );
    for (const [name, wanted] of fresh) {
      for (const { imageDatastore } of settings) {
        const [files, known] = [wanted.storages.get("local"), wanted.storages.get(imageDatastore)];
        if (files && !known) wanted.storages.set(imageDatastore, { ...structuredClone(files), volumes: new Map() });
        if (files && known) known.content = [...new Set([...known.content, "iso", "import"])];
      }
      const host: Host = this.proxmox.hosts.get(name) ?? { ...wanted, bridges: [], storages: new Map() };
      this.proxmox.hosts.set(name, host);
      for (const bridge of wanted.bridges) if (this.isNew(`${name} bridge ${bridge.name}`)) host.bridges.push(bridge);
      for (const [id, storage] of wanted.storages)
        if (this.isNew(`${name} storage ${id}`)) host.storages.set(id, storage);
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
