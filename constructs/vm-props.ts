import type { VmPort } from "../model/node-network";
import type { ProxmoxAccess } from "./l1/proxmox-provider";
import type { Ordered, Presence } from "./l1/resource";

/** Where a VM lives. */
export interface VmPlacement {
  /** How to reach Proxmox. @default - the stack's own Proxmox provider, else $PROXMOX_VE_ENDPOINT */
  readonly proxmox?: ProxmoxAccess;
  /** The Proxmox host. A change migrates the VM, with its disks. */
  readonly proxmoxNode: string;
  /** The storage that holds the VM's disks. */
  readonly datastore: string;
  /** The bridge that the VM's network port is on. */
  readonly bridge: string;
  /** The VLAN tag on that bridge. @default - untagged */
  readonly vlan?: number;
  /** That port's MTU, which may not exceed the bridge's. @default - the bridge's own from Proxmox VE 9, else 1500 */
  readonly mtu?: number;
  /** The VM's id on Proxmox. A change replaces the VM. @default - the next free id */
  readonly vmId?: number;
  /** An existing resource pool that the VM is put in. @default - none */
  readonly pool?: string;
  /** Lets Proxmox HA restart the VM on another host, if one has its storage and its devices. @default false */
  readonly ha?: boolean;
}

/** What a VM is made of. */
export interface VmHardware {
  /** The number of virtual CPUs. @default 4 */
  readonly cores?: number;
  /** The memory in MiB. It is never ballooned, since etcd cannot give memory back. @default 16384 */
  readonly memoryMiB?: number;
  /** The size of the system disk in GiB. It can grow, but never shrink. @default 120 */
  readonly diskGiB?: number;
  /** Sizes of extra, empty disks. Append only: a disk is known by its position. */
  readonly dataDisksGiB?: readonly number[];
  /** PCI devices to pass through, by the names of their resource mappings. @default - none */
  readonly pciDevices?: readonly string[];
  /** Network ports after the first. Append only: a port is known by its position. @default - none */
  readonly furtherPorts?: readonly VmPort[];
  /** The CPU type. Proxmox's own default is too old for OKD's node OS. @default "host" */
  readonly cpuType?: string;
  /** How the VM boots. UEFI comes without Secure Boot, and with the RNG that its network boot needs. @default "bios" */
  readonly firmware?: "bios" | "uefi";
}

/** A disk image, and what cloud-init sets up in it. */
export interface CloudImage {
  /** The volume id of a disk image, such as `local:import/debian.qcow2`. */
  readonly image: string;
  /** The VM's static address with its prefix length, such as `192.168.50.5/24`. */
  readonly address: string;
  /** The VM's router. */
  readonly gateway: string;
  /** The VM's resolvers. */
  readonly dnsServers: readonly string[];
  /** The account that cloud-init creates. */
  readonly user: string;
  /** The public keys that may log in to that account. */
  readonly sshKeys: readonly string[];
}

/** A VM's place, its hardware and what it starts from. */
export interface ClusterVmProps extends VmPlacement, VmHardware, Ordered {
  /** The VM's name on Proxmox, in the form of a host name. */
  readonly name: string;
  /** The MAC address of its network port. @default - chosen by Proxmox */
  readonly mac?: string;
  /** The text that Proxmox shows as the VM's notes. */
  readonly description?: string;
  /** The VM's tags. Proxmox keeps them in lower case. */
  readonly tags?: readonly string[];
  /** The volume id of an ISO to start from while the disk is empty. @default - the network */
  readonly bootIso?: string;
  /** Starts from a cloud image instead of an empty disk. */
  readonly cloudImage?: CloudImage;
  /**
   * Lets the bundled provider check each change and move the VM, as it does for a node. Disks then move while the VM
   * runs, and one that was added by hand is not unplugged unseen.
   * @default - true with `ha` or `pciDevices`, which bpg/proxmox alone cannot move
   */
  readonly guarded?: boolean;
  /** Whether the VM exists. @default true */
  readonly present?: Presence;
  /** The VM is replaced when one of these Terraform references changes. */
  readonly replaceTriggeredBy?: readonly string[];
}
