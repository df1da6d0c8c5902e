import { Construct } from "constructs";
import { IPXE_ISO_URL } from "../model/sources";
import type { ProxmoxAccess } from "./l1/proxmox-provider";
import { TfBootIso } from "./l1/okdsite";
import { type Ordered, type Presence, addResource } from "./l1/resource";
import { SiteProvider } from "./l1/site-provider";
import { type Egress, egressValues } from "./egress";
import { checkProps } from "./props";

/** iPXE's own ISO, from which boot ISOs are made. */
export interface StockIso {
  readonly url: string;
  readonly sha256?: string;
}

export interface BootIsoProps extends Ordered {
  readonly proxmox?: ProxmoxAccess;
  readonly proxmoxNode: string;
  /** @default "local" */
  readonly datastore?: string;
  /** The file's name, without `.iso`. */
  readonly name: string;
  /** The VM that starts from it. The ISO is ejected there before it is deleted, or that VM would not start again. */
  readonly vmId?: number;
  /** The iPXE script that the ISO runs. */
  readonly script: string;
  /** @default - iPXE's release */
  readonly stockIso?: StockIso;
  readonly egress?: Egress;
  /** @default true */
  readonly present?: Presence;
}

/** A small ISO on Proxmox that starts iPXE with a script, on BIOS and on UEFI. */
export class BootIso extends Construct {
  /** For a VM's `bootIso`. */
  readonly volumeId: string;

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
      egress: egressValues(props.egress),
    };
    const resource = addResource(this, TfBootIso, values, {
      dependsOn: props.dependsOn,
      present: props.present,
    });
    this.node.defaultChild = resource;
    this.volumeId = resource.text("volume_id");
  }
}
