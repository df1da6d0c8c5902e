/** Only this module derives a site's machines from its node list. services.ts derives the services from them. */
import { type Backends, resolveBackends } from "./backends";
import { sha256 } from "./hash";
import { type NodeNetwork, type VmPort, deriveNodeNetwork } from "./node-network";
import type { NodeSettings, PoolSettings, Site } from "./site/schema";
import { type Taint, mergeTaints, parseTaints, repelsPods, roleLabel } from "./taints";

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
  readonly datastore: string;
  readonly dataDisksGiB: readonly number[];
  /** These are names of Proxmox's resource mappings. */
  readonly pciDevices: readonly string[];
  /** The ports are in the order of the node's further addresses. */
  readonly furtherPorts: readonly VmPort[];
}

export interface Machine {
  readonly name: string;
  readonly fqdn: string;
  /** The path is the machine's dotted key in the site file. */
  readonly path: string;
  readonly ip: string;
  readonly mac: string;
  /** A physical machine has no VM. */
  readonly vm?: Vm;
}

export interface Node extends Machine {
  readonly role: Role;
  /** The pool is the node's name under `pools`. Other nodes have none. */
  readonly pool?: string;
  /** The labels, taints and kernel arguments include those of the node's pool, and the pool's role label. */
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly Taint[];
  readonly kernelArguments: readonly string[];
  /** The network is absent for a node with one plain port. */
  readonly network?: NodeNetwork;
  /** The node's pool has `ingress`. */
  readonly ingress: boolean;
  readonly firmware: Firmware;
  readonly installDisk: string;
  readonly generation: number;
  /** The settings are those that the site gives for this node, before any default is derived. */
  readonly settings: NodeSettings;
}

export interface Topology {
  readonly site: Site;
  /** The domain is NAME.BASEDOMAIN. */
  readonly domain: string;
  readonly backends: Backends;
  readonly apiVip: string;
  readonly ingressVip: string;
  readonly dnsServers: readonly string[];
  readonly mastersSchedulable: boolean;
  /** The bootstrap node comes first, then the control plane, then the workers. Both are sorted by name. */
  readonly nodes: readonly Node[];
  readonly masters: readonly Node[];
  /** These are the workers of all pools. */
  readonly workers: readonly Node[];
  /** This is the boot host's VM. It is absent when the site uses an existing server. */
  readonly bootVm?: Machine & { readonly vm: Vm };
  /** The boot files are served under this URL, which has no trailing slash. */
  readonly bootUrl: string;
  /** The flag is true if some node must fetch iPXE by TFTP first. Only Proxmox's BIOS ROM is iPXE already. */
  readonly chainloads: boolean;
  /** This server offers iPXE to the nodes that must fetch it by TFTP. */
  readonly tftpServer?: string;
}

export const BOOT_HOST_SIZE: Size = { cores: 1, memoryMiB: 1024, diskGiB: 16 };

/** The defaults are OKD's sizes. They ignore the workers, so that adding the first one resizes no other VM. */
export function defaultSize(role: Role, isSingleMaster: boolean): Size {
  if (role === "worker") return { cores: 4, memoryMiB: 8192, diskGiB: 120 };
  return { cores: role === "master" && isSingleMaster ? 8 : 4, memoryMiB: 16_384, diskGiB: 120 };
}

/** The MAC and the VM id are hashed from the full name, so that neither other nodes nor another site can shift them. */
export function deriveIdentity(fqdn: string): { mac: string; vmId: number } {
  const digest = sha256(fqdn);
  return {
    // 02 marks a locally administered unicast address.
    mac: `02${digest.slice(0, 10).replace(/../g, ":$&")}`,
    vmId: 100_000_000 + (parseInt(digest.slice(10, 22), 16) % 900_000_000),
  };
}

/** A node takes these settings from its pool. */
type Shared = Omit<PoolSettings, "nodes"> & { readonly ingress?: boolean };

export interface NodePool {
  readonly role: Role;
  /** Only a pool under `pools` has a name. */
  readonly name?: string;
  /** The path is the pool's dotted key in the site file. */
  readonly path: string;
  readonly settings: PoolSettings;
}

/** Lists the control plane, `workers`, and then the further pools. */
export function listNodePools({ controlPlane, workers, pools = {} }: Site): NodePool[] {
  return [
    { role: "master", path: "controlPlane", settings: controlPlane },
    { role: "worker", path: "workers", settings: workers },
    ...Object.entries(pools).map(([name, settings]): NodePool => ({
      role: "worker",
      name,
      path: `pools.${name}`,
      settings,
    })),
  ];
}

/** Returns the key that gives a node's setting: its own if it has one, or else its pool's. */
export function findSettingPath({ path, settings }: Node, key: keyof Shared & keyof NodeSettings): string {
  return `${settings[key] === undefined ? path.replace(/\.nodes\.[^.]+$/, "") : path}.${key}`;
}

export function deriveTopology(site: Site): Topology {
  const domain = `${site.name}.${site.baseDomain}`;
  const isSingleMaster = Object.keys(site.controlPlane.nodes).length === 1;

  const machine = (
    name: string,
    path: string,
    settings: NodeSettings,
    size: Size,
    shared: Shared = {},
  ): Machine & { vm: Vm } => {
    const fqdn = `${name}.${domain}`;
    const derived = deriveIdentity(fqdn);
    const vm = {
      id: settings.vmId ?? derived.vmId,
      proxmoxNode: settings.proxmoxNode ?? site.proxmox?.node ?? "",
      datastore: settings.datastore ?? shared.datastore ?? site.proxmox?.datastore ?? "",
      dataDisksGiB: settings.dataDisksGiB ?? shared.dataDisksGiB ?? [],
      pciDevices: settings.pciDevices ?? shared.pciDevices ?? [],
      furtherPorts: [],
      ...resolveSize(settings, resolveSize(shared, size)),
    };
    return { name, fqdn, path, ip: settings.ip, mac: settings.mac ?? derived.mac, vm };
  };
  const node = (
    role: Role,
    name: string,
    path: string,
    settings: NodeSettings,
    shared: Shared,
    pool?: string,
  ): Node => {
    const made = machine(name, path, settings, defaultSize(role, isSingleMaster), shared);
    const deriveMac = (further: string): string => deriveIdentity(`${made.fqdn}/${further}`).mac;
    const { network, furtherPorts } = deriveNodeNetwork(site, settings, deriveMac);
    const vm = settings.bareMetal ? undefined : { ...made.vm, furtherPorts };
    return {
      ...made,
      vm,
      network,
      role,
      pool,
      labels: { ...(pool && { [roleLabel(pool)]: "" }), ...shared.labels, ...settings.labels },
      taints: mergeTaints(parseTaints([...(shared.taints ?? []), ...(settings.taints ?? [])])),
      kernelArguments: [...new Set([...(shared.kernelArguments ?? []), ...(settings.kernelArguments ?? [])])],
      ingress: shared.ingress ?? false,
      settings,
      firmware: settings.firmware ?? (settings.bareMetal ? "uefi" : (site.proxmox?.firmware ?? "bios")),
      installDisk: settings.installDisk ?? defaultInstallDisk(vm),
      generation: settings.generation ?? 1,
    };
  };
  const members = listNodePools(site)
    .flatMap(({ role, name: pool, path, settings: shared }) =>
      Object.entries(shared.nodes).map(([name, own]) => node(role, name, `${path}.nodes.${name}`, own, shared, pool)),
    )
    .sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));

  const masters = members.filter(({ role }) => role === "master");
  const workers = members.filter(({ role }) => role === "worker");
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
    mastersSchedulable: schedulingFor(site, countWorkers(workers)).mastersSchedulable,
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
  /** If this is true, `mastersSchedulable` is only a default for a new cluster, and an installed one stays as it is. */
  readonly isOnlyForInstall: boolean;
}

export interface WorkerCount {
  readonly all: number;
  /** These workers have no taint that keeps an ordinary pod away. */
  readonly untainted: number;
}

export function countWorkers(workers: readonly Node[]): WorkerCount {
  return { all: workers.length, untainted: workers.filter(({ taints }) => !repelsPods(taints)).length };
}

/**
 * OKD's monitoring needs two nodes that run ordinary pods, and the installer pins the router to a single control-plane
 * node. A cluster with one worker may also be an installed one that has lost or tainted the others.
 */
export function schedulingFor({ controlPlane }: Site, { all, untainted }: WorkerCount): Scheduling {
  const isSingleMaster = Object.keys(controlPlane.nodes).length === 1;
  return {
    mastersSchedulable: controlPlane.schedulable ?? (isSingleMaster || untainted < 2),
    isOnlyForInstall: controlPlane.schedulable === undefined && !isSingleMaster && all > 0 && untainted < 2,
  };
}

/** Linux names a VM's disks in the order in which they answer, so beside a data disk /dev/sda may be either. */
export function defaultInstallDisk({ dataDisksGiB }: { readonly dataDisksGiB?: readonly number[] } = {}): string {
  return dataDisksGiB?.length ? "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi0" : "/dev/sda";
}

export function needsChainloading(node: Node): boolean {
  return node.vm === undefined || node.firmware === "uefi";
}

/** Lists the nodes, and the boot host if the site creates it. */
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
