/** The one derivation from a site's node list to its machines. Services follow from it in services.ts. */
import { type Backends, resolveBackends } from "./backends";
import { sha256 } from "./hash";
import type { NodeSettings, Site } from "./site/schema";

/** A node's part in the cluster. A `master` is a control-plane node. */
export type Role = "bootstrap" | "master" | "worker";
export type Firmware = "bios" | "uefi";

export interface Size {
  readonly cores: number;
  readonly memoryMiB: number;
  readonly diskGiB: number;
}

export interface Vm extends Size {
  readonly id: number;
  readonly proxmoxNode: string;
  readonly dataDisksGiB: readonly number[];
}

export interface Machine {
  readonly name: string;
  readonly fqdn: string;
  /** Its key in the site file. */
  readonly path: string;
  readonly ip: string;
  readonly mac: string;
  /** Absent for bare metal. */
  readonly vm?: Vm;
}

export interface Node extends Machine {
  readonly role: Role;
  readonly firmware: Firmware;
  readonly installDisk: string;
  readonly generation: number;
  /** As written. */
  readonly settings: NodeSettings;
}

export interface Topology {
  readonly site: Site;
  /** NAME.BASEDOMAIN */
  readonly domain: string;
  readonly backends: Backends;
  readonly apiVip: string;
  readonly ingressVip: string;
  readonly dnsServers: readonly string[];
  readonly mastersSchedulable: boolean;
  /** Bootstrap, then the control plane, then the workers, each by name. */
  readonly nodes: readonly Node[];
  readonly masters: readonly Node[];
  readonly workers: readonly Node[];
  /** The boot host, when the site creates it. */
  readonly bootVm?: Machine & { readonly vm: Vm };
  /** Where the boot files are served, without a trailing slash. */
  readonly bootUrl: string;
  /** Whether some node's firmware must fetch iPXE by TFTP first. Only Proxmox's BIOS ROM is iPXE already. */
  readonly chainloads: boolean;
  /** Who serves iPXE to those nodes. */
  readonly tftpServer?: string;
}

export const BOOT_HOST_SIZE: Size = { cores: 1, memoryMiB: 1024, diskGiB: 16 };

/** OKD's sizes. They do not depend on the workers, so that adding the first one resizes no other VM. */
function defaultSize(role: Role, isSingleMaster: boolean): Size {
  if (role === "worker") return { cores: 4, memoryMiB: 8192, diskGiB: 120 };
  return { cores: role === "master" && isSingleMaster ? 8 : 4, memoryMiB: 16_384, diskGiB: 120 };
}

/** Hashed from the full name, so that neither the other nodes nor another site can shift it. */
export function deriveIdentity(fqdn: string): { mac: string; vmId: number } {
  const digest = sha256(fqdn);
  return {
    // 02 marks a locally administered unicast address.
    mac: `02${digest.slice(0, 10).replace(/../g, ":$&")}`,
    vmId: 100_000_000 + (parseInt(digest.slice(10, 22), 16) % 900_000_000),
  };
}

export function deriveTopology(site: Site): Topology {
  const domain = `${site.name}.${site.baseDomain}`;
  const isSingleMaster = Object.keys(site.controlPlane.nodes).length === 1;

  const machine = (name: string, path: string, settings: NodeSettings, size: Size): Machine & { vm: Vm } => {
    const fqdn = `${name}.${domain}`;
    const derived = deriveIdentity(fqdn);
    const vm = {
      id: settings.vmId ?? derived.vmId,
      proxmoxNode: settings.proxmoxNode ?? site.proxmox?.node ?? "",
      dataDisksGiB: settings.dataDisksGiB ?? [],
      ...resolveSize(settings, size),
    };
    return { name, fqdn, path, ip: settings.ip, mac: settings.mac ?? derived.mac, vm };
  };
  const node = (role: Role, name: string, path: string, settings: NodeSettings, pool: Partial<Size>): Node => ({
    ...machine(name, path, settings, resolveSize(pool, defaultSize(role, isSingleMaster))),
    ...(settings.bareMetal && { vm: undefined }),
    role,
    settings,
    firmware: settings.firmware ?? (settings.bareMetal ? "uefi" : (site.proxmox?.firmware ?? "bios")),
    installDisk: settings.installDisk ?? defaultInstallDisk(settings),
    generation: settings.generation ?? 1,
  });
  const pool = (role: Role, key: "controlPlane" | "workers"): Node[] =>
    Object.entries(site[key].nodes)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, settings]) => node(role, name, `${key}.nodes.${name}`, settings, site[key]));

  const masters = pool("master", "controlPlane");
  const workers = pool("worker", "workers");
  const nodes = [node("bootstrap", "bootstrap", "bootstrap", site.bootstrap, {}), ...masters, ...workers];
  const { ip, url, tftpServer } = site.bootHost;
  const backends = resolveBackends(site);
  const chainloads = backends.dhcp !== undefined && nodes.some(needsChainloading);
  return {
    site,
    domain,
    backends,
    apiVip: site.network.apiVip,
    ingressVip: site.network.ingressVip ?? site.network.apiVip,
    dnsServers: site.network.dnsServers?.length ? site.network.dnsServers : [site.network.gateway],
    mastersSchedulable: schedulingFor(site, workers.length).mastersSchedulable,
    nodes,
    masters,
    workers,
    bootVm: ip === undefined ? undefined : machine("boot-host", "bootHost", { ...site.bootHost, ip }, BOOT_HOST_SIZE),
    bootUrl: url ?? `http://${ip}`,
    chainloads,
    tftpServer: chainloads ? (tftpServer ?? ip) : undefined,
  };
}

export interface Scheduling {
  readonly mastersSchedulable: boolean;
  /** The value is a default for a new cluster, and an installed one stays as it is. */
  readonly isOnlyForInstall: boolean;
}

/**
 * OKD's monitoring needs two nodes that run ordinary pods, and the installer pins the router to a single control-plane
 * node. A cluster with one worker may also be an installed one that has lost the others.
 */
export function schedulingFor({ controlPlane }: Site, workerCount: number): Scheduling {
  const isSingleMaster = Object.keys(controlPlane.nodes).length === 1;
  return {
    mastersSchedulable: controlPlane.schedulable ?? (isSingleMaster || workerCount < 2),
    isOnlyForInstall: controlPlane.schedulable === undefined && !isSingleMaster && workerCount === 1,
  };
}

/** Linux names a VM's disks in the order in which they answer, so beside a data disk /dev/sda may be either. */
export function defaultInstallDisk({ dataDisksGiB }: { readonly dataDisksGiB?: readonly number[] } = {}): string {
  return dataDisksGiB?.length ? "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi0" : "/dev/sda";
}

export function needsChainloading(node: Node): boolean {
  return node.vm === undefined || node.firmware === "uefi";
}

/** The nodes and the created boot host. */
export function listMachines({ nodes, bootVm }: Topology): Machine[] {
  return bootVm ? [bootVm, ...nodes] : [...nodes];
}

export function deriveStaticNetwork({ site, backends, dnsServers }: Topology): StaticNetwork | undefined {
  return backends.dhcp ? undefined : { cidr: site.network.cidr, gateway: site.network.gateway, dnsServers };
}

export function clusterUrls(domain: string): { apiUrl: string; consoleUrl: string } {
  return { apiUrl: `https://api.${domain}:6443`, consoleUrl: `https://console-openshift-console.apps.${domain}` };
}

function resolveSize(given: Partial<Size>, fallback: Size): Size {
  return {
    cores: given.cores ?? fallback.cores,
    memoryMiB: given.memoryMiB ?? fallback.memoryMiB,
    diskGiB: given.diskGiB ?? fallback.diskGiB,
  };
}

/** What a node must be told on a network without DHCP. */
export interface StaticNetwork {
  /** The machine network, which gives the node's netmask. */
  readonly cidr: string;
  /** The node's router. */
  readonly gateway: string;
  /** The node's resolvers. */
  readonly dnsServers: readonly string[];
}
