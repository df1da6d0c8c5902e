import { bool, computed, list, map, number, object, optional, required, string } from "../../model/attributes";

/** The way out to the Internet. */
export const egressAttributes = {
  http_proxy: optional(string),
  https_proxy: optional(string),
  no_proxy: optional(list(string)),
  trust_bundle_file: optional(string),
};

export const egress = optional(object(egressAttributes));

export const hardwareAttributes = {
  cores: required(number),
  cpu_type: required(string),
  memory_mib: required(number),
  firmware: required(string),
  boot_order: required(list(string)),
  datastore: required(string),
  /** The system disk, then the data disks. */
  disks_gib: required(list(number)),
  bridge: required(string),
  vlan: optional(number),
  mac: optional(string),
  /** Every drive by its slot. It is set only where an override has made `disks_gib` and `datastore` too little to say. */
  drives: optional(map(object({ datastore: required(string), size_gib: optional(number) }))),
  sockets: optional(number),
  numa: optional(bool),
  /** The slots of passed-through devices, such as hostpci0. */
  pci_slots: optional(list(string)),
};

/** Where a VM is to be found, whether or not the state knows of it. */
export const vmLocationAttributes = {
  id: required(number),
  name: required(string),
  /** A key of the provider's `proxmox` map. */
  proxmox: required(string),
  /** The VM's Terraform address. */
  address: required(string),
};

/** The VM that a resource follows. */
export const vmAttributes = {
  ...vmLocationAttributes,
  /** The VM resource's id, which is unknown exactly when the plan creates or replaces that VM. */
  instance: required(string),
  proxmox_node: required(string),
  hardware: required(object(hardwareAttributes)),
};

export const sshAttributes = {
  host: required(string, { replaces: true }),
  port: required(number, { replaces: true }),
  user: required(string),
  key_file: optional(string),
  private_key: optional(string, { sensitive: true }),
};

export const sshKey = {
  type: "okdsite_ssh_key",
  version: 1,
  attributes: {
    /** The settings that cloud-init reads only once. A change makes a new key, and with it a new VM. */
    keepers: required(list(string), { replaces: true }),
    public_key: computed(string),
    private_key: computed(string, { sensitive: true }),
  },
};

export const bootHost = {
  type: "okdsite_boot_host",
  version: 1,
  attributes: {
    ...sshAttributes,
    expected_host_key: optional(string, { replaces: true }),
    vm: optional(object(vmAttributes)),
    set_up: optional(
      object({ bootstrap_ip: optional(string), tftp: required(bool), ntp_servers: optional(list(string)), egress }),
    ),
    /** Public keys that may log in to a host with `set_up`. */
    authorized_keys: optional(list(string)),
    wait_minutes: optional(number),
    host_key: computed(string),
    drift: computed(map(string)),
  },
};

const download = object({ url: required(string), sha256: optional(string) });

export const bootFiles = {
  type: "okdsite_boot_files",
  version: 1,
  attributes: {
    ...sshAttributes,
    host_key: required(string),
    root: required(string, { replaces: true }),
    /** The server goes away with the site, so files on it need not be removed. */
    disposable: required(bool),
    egress,
    files: required(
      map(
        object({
          content: optional(string),
          secret_content: optional(string, { sensitive: true }),
          download: optional(download),
          /** With `download`: the file is a boot ISO made from that stock image, and runs this script. */
          iso_script: optional(string),
          present: optional(bool),
        }),
      ),
    ),
    /** The SHA-256 of files whose content does not follow from the configuration alone. */
    built: computed(map(string)),
    drift: computed(map(string)),
  },
};

export const bootIso = {
  type: "okdsite_boot_iso",
  version: 1,
  attributes: {
    proxmox: required(string),
    proxmox_node: required(string, { replaces: true }),
    datastore: required(string, { replaces: true }),
    file_name: required(string, { replaces: true }),
    stock: required(download),
    script: required(string),
    egress,
    /** The VM that has it in a drive. */
    vm_id: optional(number),
    volume_id: computed(string),
  },
};
