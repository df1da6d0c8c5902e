import { Construct } from "constructs";
import { IPXE_ISO_URL } from "../model/sources";
import { type Egress, renderEgress } from "./egress";
import { TfBootIso } from "./l1/okdsite";
import type { ProxmoxAccess } from "./l1/proxmox-provider";
import { type Ordered, type Presence, addResource } from "./l1/resource";
import { SiteProvider } from "./l1/site-provider";
import { checkProps } from "./props";

/** iPXE's own ISO, from which boot ISOs are made. */
export interface StockIso {
  /** Where the image is downloaded from. */
  readonly url: string;
  /** The checksum of the image. @default - the image is not verified */
  readonly sha256?: string;
}

/** What a `BootIso` holds, and where it is stored. */
export interface BootIsoProps extends Ordered {
  /** How to reach Proxmox. @default - the stack's own Proxmox provider, else $PROXMOX_VE_ENDPOINT */
  readonly proxmox?: ProxmoxAccess;
  /** The Proxmox host that the ISO is uploaded to. */
  readonly proxmoxNode: string;
  /** The storage that holds the ISO. @default "local" */
  readonly datastore?: string;
  /** The file's name, without `.iso`. */
  readonly name: string;
  /** The VM that starts from it. The ISO is ejected there before it is deleted, or that VM would not start again. */
  readonly vmId?: number;
  /** The iPXE script that the ISO runs. */
  readonly script: string;
  /** The image that the ISO is made from. @default - iPXE's release */
  readonly stockIso?: StockIso;
  /** The way out for the download of that image. @default - the shell's proxy variables */
  readonly egress?: Egress;
  /** Whether the ISO exists. @default true */
  readonly present?: Presence;
}

/** A small ISO on Proxmox that starts iPXE with a script, on BIOS and on UEFI. */
export class BootIso extends Construct {
  /** The ISO's volume id, to give to a VM as `bootIso`. */
  readonly volumeId: string;

  /** Declares the ISO. It is built and uploaded when applying. */
  constructor(scope: Construct, id: string, props: BootIsoProps) {
    super(scope, id);
    checkProps(this, { name: ["name", props.name], vmId: ["vmId", props.vmId] });
    const values = {
      proxmox: SiteProvider.of(this).proxmox(props.proxmox ?? {}, this),
      proxmox_node: props.proxmoxNode,
      datastore: props.datastore ?? "local",
      file_name: `${props.name}.iso`,
      vm_id: props.vmId,
      stock: props.stockIso ?? { url: IPXE_ISO_URL },
      script: props.script,
      egress: renderEgress(props.egress),
    };
    const resource = addResource(this, TfBootIso, values, {
      dependsOn: props.dependsOn,
      present: props.present,
    });
    this.node.defaultChild = resource;
    this.volumeId = resource.text("volume_id");
  }
}
