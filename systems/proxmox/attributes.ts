import { bool, computed, list, number, object, optional, required, string } from "../../model/attributes";
import { moveAttributes, vmAttributes } from "../boot-host/attributes";

/** This resource follows a VM that is neither a node nor a boot host. It checks the VM's changes, and moves it. */
export const vmGuard = {
  type: "okdsite_vm_guard",
  version: 1,
  attributes: { vm: required(object(vmAttributes)), ...moveAttributes },
};

export const vmHa = {
  type: "okdsite_vm_ha",
  version: 1,
  attributes: {
    /** This is a key of the provider's `proxmox` map. */
    proxmox: required(string),
    name: required(string),
    vm_id: required(number, { replaces: true }),
    /** This is the VM resource's id. Proxmox deletes the entry with its VM, so a new VM needs a new one. */
    instance: required(string, { replaces: true }),
    proxmox_node: required(string),
    /** These hold the VM's disks and its ISO. It starts on no host that lacks one of them. */
    datastores: required(list(string)),
    pci_mappings: optional(list(string)),
    stays_off: optional(bool),
    /** The flag is false for a VM that no other host could run. */
    managed: computed(bool),
  },
};
