import { Fn, type IResolvable, type ITerraformDependable, Lazy, Token } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import type { Json } from "../model/json";
import type { VmPort } from "../model/node-network";
import type { vmAttributes, vmLocationAttributes } from "../systems/boot-host/attributes";
import { constructError } from "./errors";
import { literal } from "./l1/literal";
import { TfVmGuard, type TfVmHa } from "./l1/okdsite";
import { type TfProxmoxValues, TfProxmoxVm } from "./l1/proxmox";
import { type ProxmoxAccess, ensureProxmoxProvider } from "./l1/proxmox-provider";
import { type Ordered, type Presence, addResource } from "./l1/resource";
import { SiteProvider } from "./l1/site-provider";
import { checkFurtherPorts } from "./node-network";
import { checkProps } from "./props";
import { addHaEntry } from "./vm-ha";
import { readHardware } from "./vm-hardware";
import { handOverMoves } from "./vm-moves";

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

type VmLocation = Config<typeof vmLocationAttributes>;

const CDROM = "ide2";
const SCSI_SLOTS = 31;
const PCI_SLOTS = 16;

/**
 * A Proxmox VM that installs itself: its empty disk falls through to the network or an ISO. A change never restarts
 * it, because Terraform would restart a whole control plane at once.
 */
export class ClusterVm extends Construct implements ITerraformDependable {
  /** @internal */
  readonly resource: TfProxmoxVm;
  /** @internal */
  readonly ha?: TfVmHa;

  /** Declares the VM. It is started as soon as it is created. */
  constructor(
    scope: Construct,
    id: string,
    private readonly props: ClusterVmProps,
  ) {
    super(scope, id);
    const { name, mac, cores, memoryMiB, diskGiB, dataDisksGiB, vmId, vlan, tags } = props;
    checkProps(this, {
      name: ["domain", name],
      firmware: ["firmware", props.firmware],
      mac: ["mac", mac],
      cores: ["count", cores],
      memoryMiB: ["count", memoryMiB],
      diskGiB: ["count", diskGiB],
      dataDisksGiB: ["count", dataDisksGiB],
      vmId: ["vmId", vmId],
      vlan: ["vlan", vlan],
      mtu: ["mtu", props.mtu],
      tags: ["tag", tags],
      pool: ["resourcePool", props.pool],
      pciDevices: ["name", props.pciDevices],
    });
    checkFurtherPorts(this, props.furtherPorts);
    if (dataDisksGiB && Token.isUnresolved(dataDisksGiB))
      throw constructError(this, "dataDisksGiB is a token.", "Give a plain list, whose sizes may be tokens.");
    const room = SCSI_SLOTS - (props.cloudImage ? 2 : 1);
    if ((dataDisksGiB?.length ?? 0) > room)
      throw constructError(this, `dataDisksGiB has more than ${room} disks.`, "Use fewer, larger disks.");
    if (props.pciDevices && (Token.isUnresolved(props.pciDevices) || props.pciDevices.length > PCI_SLOTS))
      throw constructError(
        this,
        `pciDevices is not a list of at most ${PCI_SLOTS} names.`,
        "Give a plain, shorter list.",
      );
    const { dependsOn, present, replaceTriggeredBy } = props;
    // bpg/proxmox cannot take these off a VM: it would plan the removal for ever, or attach the host's own CD drive.
    const leftovers = [...(props.bootIso ? [] : ["cdrom"]), ...(props.firmware === "uefi" ? [] : ["efi_disk", "rng"])];
    this.resource = addResource(this, TfProxmoxVm, renderVm(props), {
      provider: ensureProxmoxProvider(this, props.proxmox ?? {}),
      dependsOn,
      present,
      replaceTriggeredBy,
      ignoreChanges: leftovers.length > 0 ? leftovers : undefined,
    });
    this.node.defaultChild = this.resource;
    if (props.ha) this.ha = addHaEntry(this, this.resource, props);
    if (props.guarded ?? isBeyondBpg(props))
      addResource(this, TfVmGuard, { vm: this.handOver() }, { present, dependsOn: this.ha && [this.ha] });
  }

  /** The VM's id on Proxmox. It is a token where Proxmox picks it. */
  get vmId(): number {
    return this.props.vmId ?? Token.asNumber(this.resource.output("vm_id"));
  }

  /** Lets other resources name this construct in `dependsOn`. */
  get fqn(): string {
    return this.resource.fqn;
  }

  /** @internal Tells a resource that precedes this VM where to find it. It resolves to nothing when Proxmox picks the VM's id. */
  location(): IResolvable {
    return this.deriveFromValues((values, location) => (values.vm_id === undefined ? undefined : location));
  }

  /** @internal Describes this VM to the one resource that moves it. bpg/proxmox also ignores the paths in `ignored`. */
  handOver(ignored: readonly string[] = []): IResolvable {
    handOverMoves(this.resource, ignored);
    return this.reference();
  }

  /** @internal Describes this VM to a resource that follows it. */
  reference(): IResolvable {
    const instance = this.resource.output("id");
    return this.deriveFromValues((values, location): Config<typeof vmAttributes> => {
      const hardware = readHardware(this.resource, values);
      // The VM has its MAC in upper case, and stored states have it as it was given.
      const mac = hardware.mac === renderMac(this.props.mac) ? this.props.mac : hardware.mac;
      return {
        ...location,
        instance,
        proxmox_node: values.node_name as string,
        hardware: { ...hardware, mac },
        ha: this.props.ha || undefined,
        stays_off: values.started === false || undefined,
      };
    });
  }

  /** Runs `derive` at synthesis, when every override is known. */
  private deriveFromValues(derive: (values: Json, location: VmLocation) => unknown): IResolvable {
    const proxmox = literal(SiteProvider.of(this).proxmox(this.props.proxmox ?? {}, this));
    const chosenId = this.resource.output("vm_id");
    return Lazy.anyValue({
      produce: () => {
        const values = this.resource.renderValues();
        const id = (values.vm_id as number | undefined) ?? chosenId;
        return derive(values, { id, name: values.name as string, proxmox, address: this.resource.instanceAddress });
      },
    });
  }
}

const isBeyondBpg = ({ ha, pciDevices = [] }: ClusterVmProps): boolean => ha === true || pciDevices.length > 0;

/** Proxmox reports a MAC in upper case. */
function renderMac(mac?: string): string | undefined {
  return mac === undefined || Token.isUnresolved(mac) ? mac : mac.toUpperCase();
}

/** Renders tags as Proxmox stores them. Any other spelling would be a change in every plan. */
function renderTags(tags: readonly string[]): string[] {
  if (Token.isUnresolved(tags)) return Fn.distinct(Fn.compact(Fn.split(";", Fn.lower(Fn.join(";", tags as string[])))));
  return [...new Set(tags.map((tag) => (Token.isUnresolved(tag) ? Fn.lower(tag) : tag.toLowerCase())))].sort();
}

/** bpg/proxmox sends the text as it is, but compares Proxmox's copy with the trimmed one. */
function renderNotes(text: string): string {
  return Token.isUnresolved(text) ? Fn.trimspace(text) : text.trim().replaceAll("\r\n", "\n");
}

/** Renders keys as Proxmox gives them back: one a line, without the line break that a .pub file ends in. */
function renderSshKeys(keys: readonly string[]): string[] {
  if (Token.isUnresolved(keys)) return Fn.compact(Fn.split("\\n", Fn.join("\\n", keys as string[])));
  return keys.flatMap((key) => (Token.isUnresolved(key) ? Fn.trimspace(key) : (key.match(/\S([^\n]*\S)?/g) ?? [])));
}

function renderVm(props: ClusterVmProps): TfProxmoxValues {
  const { datastore, bootIso, cloudImage } = props;
  const sizes = [props.diskGiB ?? 120, ...(props.dataDisksGiB ?? [])];
  return {
    name: props.name,
    description: props.description && renderNotes(props.description),
    tags: props.tags && renderTags(props.tags),
    node_name: props.proxmoxNode,
    migrate: true,
    vm_id: props.vmId,
    pool_id: props.pool,
    started: true,
    on_boot: true,
    bios: props.firmware === "uefi" ? "ovmf" : "seabios",
    machine: "q35",
    scsi_hardware: "virtio-scsi-single",
    // The disk comes first, or every restart would install again.
    boot_order: cloudImage ? ["scsi0"] : ["scsi0", bootIso ? CDROM : "net0"],
    reboot_after_update: false,
    stop_on_destroy: true,
    // With the agent on, every refresh waits a quarter of an hour for a guest that has none.
    agent: [{ enabled: false }],
    cpu: [{ type: props.cpuType ?? "host", cores: props.cores ?? 4 }],
    memory: [{ dedicated: props.memoryMiB ?? 16_384, floating: 0 }],
    operating_system: [{ type: "l26" }],
    disk: sizes.map((size, index) => ({
      interface: `scsi${index}`,
      datastore_id: datastore,
      size,
      iothread: true,
      discard: "on",
      import_from: index === 0 ? cloudImage?.image : undefined,
    })),
    network_device: [props, ...(props.furtherPorts ?? [])].map(({ bridge, mac, vlan, mtu }) => ({
      bridge,
      mac_address: renderMac(mac),
      model: "virtio",
      vlan_id: vlan,
      mtu,
    })),
    ...(props.pciDevices?.length && {
      // bpg/proxmox switches a device's ROM off unless told, where Proxmox leaves it on.
      hostpci: props.pciDevices.map((mapping, slot) => ({
        device: `hostpci${slot}`,
        mapping,
        pcie: true,
        rombar: true,
      })),
    }),
    ...(props.firmware === "uefi" && {
      efi_disk: [{ datastore_id: datastore, type: "4m", pre_enrolled_keys: false }],
      rng: [{ source: "/dev/urandom" }],
    }),
    ...(bootIso && { cdrom: [{ file_id: bootIso, interface: CDROM }] }),
    ...(cloudImage && {
      // Debian's cloud kernel panics on a grown disk without a serial port, and has no driver for q35's IDE.
      serial_device: [{ device: "socket" }],
      initialization: [
        {
          datastore_id: datastore,
          interface: `scsi${sizes.length}`,
          // The upgrade would run before a proxy is set up.
          upgrade: false,
          dns: [{ servers: [...cloudImage.dnsServers] }],
          ip_config: [{ ipv4: [{ address: cloudImage.address, gateway: cloudImage.gateway }] }],
          user_account: [{ username: cloudImage.user, keys: renderSshKeys(cloudImage.sshKeys) }],
        },
      ],
    }),
  };
}
