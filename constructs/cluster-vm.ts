import { type IResolvable, type ITerraformDependable, Lazy, Token } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import type { Json } from "../model/json";
import type { vmAttributes, vmLocationAttributes } from "../systems/boot-host/attributes";
import { constructError } from "./errors";
import { literal } from "./l1/literal";
import { TfVmGuard, type TfVmHa } from "./l1/okdsite";
import { TfProxmoxVm } from "./l1/proxmox";
import { ensureProxmoxProvider } from "./l1/proxmox-provider";
import { addResource } from "./l1/resource";
import { SiteProvider } from "./l1/site-provider";
import { checkFurtherPorts } from "./node-network";
import { checkProps } from "./props";
import { addHaEntry } from "./vm-ha";
import { readHardware } from "./vm-hardware";
import { handOverMoves } from "./vm-moves";
import type { ClusterVmProps } from "./vm-props";
import { renderMac, renderVm } from "./vm-values";

type VmLocation = Config<typeof vmLocationAttributes>;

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
