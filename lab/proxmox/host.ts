import { ETHERNET_MTU } from "../../model/node-network";
import { ApiError } from "./errors";
import { GIB, TIB } from "./property-string";

/** A VM's disk, or a file in a directory storage. */
export interface Volume {
  readonly volid: string;
  readonly content: string;
  readonly format: string;
  sizeBytes: number;
  /** The VM that a disk belongs to. */
  readonly vmId?: number;
  /** A file's bytes. */
  readonly data?: Buffer;
  /** The image that a disk was filled from. */
  readonly importedFrom?: string;
  /** For whoever plays the guest: what is on the disk. It is lost with the disk. */
  installed?: unknown;
  /** The disk whose data a move has copied into this one. */
  copyOf?: Volume;
}

export interface Storage {
  /** `lvm` reserves a disk's whole size; the others are thin. */
  type: "dir" | "lvm" | "lvmthin" | "zfspool" | "rbd";
  content: string[];
  totalBytes: number;
  /** Taken by things that the lab does not model. */
  usedBytes: number;
  enabled: boolean;
  /** By volume id. */
  readonly volumes: Map<string, Volume>;
}

export interface PhysicalDisk {
  devpath: string;
  type: "nvme" | "ssd" | "hdd" | "usb" | "unknown";
  /** The storages that lie on it. */
  storages: string[];
}

export interface Host {
  readonly name: string;
  online: boolean;
  cpus: number;
  cpuFlags: string[];
  memoryBytes: number;
  /** Taken by the host itself, beside its running VMs. */
  usedMemoryBytes: number;
  clockOffsetMs: number;
  /** From its resolv.conf. A VM that has none of its own gets this one. */
  searchDomain: string;
  /** `vlans` is as in /etc/network/interfaces, and by default 2-4094. */
  bridges: { name: string; vlanAware: boolean; vlans?: string; mtu?: number; address?: string }[];
  physicalDisks: PhysicalDisk[];
  readonly storages: Map<string, Storage>;
}

const V2_FLAGS = ["cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"];
const V3_FLAGS = [...V2_FLAGS, "aes", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"];

/** What the host's CPU must have for a VM of each generic type to start. */
export const CPU_TYPE_FLAGS: Readonly<Record<string, readonly string[]>> = {
  "x86-64-v2": V2_FLAGS,
  "x86-64-v2-AES": [...V2_FLAGS, "aes"],
  "x86-64-v3": V3_FLAGS,
  "x86-64-v4": [...V3_FLAGS, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"],
};

function createStorage(type: Storage["type"], content: string[]): Storage {
  return { type, content, totalBytes: 256 * TIB, usedBytes: 4 * GIB, enabled: true, volumes: new Map() };
}

/** A datastore's type follows its name, as it does on most installations. Ceph is shared between the hosts. */
export function createHosts(
  names: readonly string[],
  datastores: readonly string[],
  bridges: readonly string[],
): Map<string, Host> {
  const images = ["images", "rootdir"];
  const shared = new Map(
    datastores.filter((id) => /ceph|rbd/.test(id)).map((id) => [id, createStorage("rbd", images)]),
  );
  const createHost = (name: string): Host => {
    const local = createStorage("dir", ["iso", "vztmpl", "import"]);
    const storages = new Map([["local", local]]);
    for (const id of new Set(datastores)) {
      if (id === "local") local.content.push(...images);
      else storages.set(id, shared.get(id) ?? createStorage(id.includes("zfs") ? "zfspool" : "lvmthin", [...images]));
    }
    return {
      name,
      online: true,
      cpus: 4096,
      cpuFlags: ["fpu", "cx8", "cmov", "mmx", "fxsr", "sse", "sse2", "syscall", "lm", "vmx", ...V3_FLAGS],
      memoryBytes: 32 * TIB,
      usedMemoryBytes: 2 * GIB,
      clockOffsetMs: 0,
      searchDomain: `${name}.internal`,
      bridges: [...new Set(bridges)].map((bridge) => ({ name: bridge, vlanAware: true })),
      physicalDisks: [
        { devpath: "/dev/nvme0n1", type: "nvme", storages: [...storages.keys()].filter((id) => !shared.has(id)) },
      ],
      storages,
    };
  };
  return new Map(names.map((name) => [name, createHost(name)]));
}

export const bridgeMtu = ({ bridges }: Host, bridge?: string): number =>
  bridges.find(({ name }) => name === bridge)?.mtu ?? ETHERNET_MTU;

export function storageOf(host: Host, id: string): Storage {
  const storage = host.storages.get(id);
  if (!storage) throw new ApiError(`storage '${id}' does not exist`);
  if (!storage.enabled) throw new ApiError(`storage '${id}' is disabled`);
  return storage;
}

export const isShared = ({ type }: Storage): boolean => type === "rbd";

export const storageIdOf = (volid: string): string => volid.split(":")[0] ?? "";

export function findVolume(host: Host, volid = ""): Volume | undefined {
  return host.storages.get(storageIdOf(volid))?.volumes.get(volid);
}

export function freeVolume(host: Host, volid = ""): void {
  host.storages.get(storageIdOf(volid))?.volumes.delete(volid);
}

export function usedBytesOf(storage: Storage): number {
  const reserved = [...storage.volumes.values()].filter(({ data }) => data ?? storage.type === "lvm");
  return reserved.reduce((sum, { sizeBytes }) => sum + sizeBytes, storage.usedBytes);
}
