import { Fn, Token } from "cdktf";
import type { Construct } from "constructs";
import type { Config } from "../model/attributes";
import type { vmHa } from "../systems/proxmox/attributes";
import { TfVmHa } from "./l1/okdsite";
import type { TfProxmoxVm } from "./l1/proxmox";
import type { ProxmoxAccess } from "./l1/proxmox-provider";
import { type Presence, addResource } from "./l1/resource";
import { SiteProvider } from "./l1/site-provider";
import { readHardware } from "./vm-hardware";

interface HaProps {
  readonly proxmox?: ProxmoxAccess;
  readonly bootIso?: string;
  readonly present?: Presence;
}

type Drives = Record<string, { readonly datastore: string }>;

const datastoreOfVolume = (volumeId: string): string =>
  Token.isUnresolved(volumeId) ? Token.asString(Fn.element(Fn.split(":", volumeId), 0)) : volumeId.replace(/:.*/, "");

/** Puts a VM under Proxmox HA. Its needs are read at synthesis, when every override is known. */
export function addHaEntry(scope: Construct, vm: TfProxmoxVm, { proxmox = {}, bootIso, present }: HaProps): TfVmHa {
  const connection = SiteProvider.of(scope).proxmox(proxmox, scope);
  const render = (): Config<typeof vmHa.attributes> => {
    const values = vm.renderValues();
    const { drives, datastore, pci_mappings } = readHardware(vm, values);
    const disks = drives ? Object.values(drives as Drives).map((drive) => drive.datastore) : [datastore];
    return {
      proxmox: connection,
      name: values.name as string,
      vm_id: (values.vm_id as number | undefined) ?? vm.output("vm_id"),
      instance: vm.output("id"),
      proxmox_node: values.node_name as string,
      datastores: [...new Set([...disks, ...(bootIso ? [datastoreOfVolume(bootIso)] : [])])],
      pci_mappings,
      stays_off: values.started === false || undefined,
    };
  };
  return addResource(scope, TfVmHa, render, { present });
}
