import {
  bool,
  computed,
  computedOrNull,
  list,
  map,
  number,
  object,
  optional,
  required,
  string,
} from "../../model/attributes";

/** These attributes describe the way out to the Internet. */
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
  /** The system disk comes first, then the data disks. */
  disks_gib: required(list(number)),
  bridge: required(string),
  vlan: optional(number),
  mac: optional(string),
  mtu: optional(number),
  further_ports: optional(list(object({ bridge: required(string), vlan: optional(number), mtu: optional(number) }))),
  /**
   * The map holds every drive by its slot. It is set only when `disks_gib` and `datastore` cannot describe an override.
   */
  drives: optional(map(object({ datastore: required(string), size_gib: optional(number) }))),
  sockets: optional(number),
  numa: optional(bool),
  /** Passed-through devices use these slots, such as hostpci0. */
  pci_slots: optional(list(string)),
  /** These are the resource mappings of those devices that have one. */
  pci_mappings: optional(list(string)),
};

/** These attributes locate a VM, whether or not the state knows of it. */
export const vmLocationAttributes = {
  id: required(number),
  name: required(string),
  /** This is a key of the provider's `proxmox` map. */
  proxmox: required(string),
  /** This is the VM's Terraform address. */
  address: required(string),
};

/** These attributes describe the VM that a resource follows. */
export const vmAttributes = {
  ...vmLocationAttributes,
  /** This is the VM resource's id, which is unknown exactly when the plan creates or replaces that VM. */
  instance: required(string),
  proxmox_node: required(string),
  hardware: required(object(hardwareAttributes)),
  /** With Proxmox HA, the VM may run on any host. */
  ha: optional(bool),
  /** This is set only when an override keeps the VM powered off. */
  stays_off: optional(bool),
};

/** A resource that follows a VM moves it, and tells of that through these attributes. */
export const moveAttributes = {
  /** The last refresh found the VM on this other host, these disks on other datastores, or a move that is unfinished. */
  misplaced: computedOrNull(
    object({ host: optional(string), disks: required(map(string)), unfinished: required(bool) }),
  ),
  /** This is unknown in a plan that shuts the VM down to move it, and null at all other times. The review reads it. */
  cold_move: computedOrNull(bool),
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
    /** cloud-init reads these settings only once. A change therefore makes a new key, and with it a new VM. */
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
    ...moveAttributes,
    set_up: optional(
      object({ bootstrap_ip: optional(string), tftp: required(bool), ntp_servers: optional(list(string)), egress }),
    ),
    /** These public keys may log in to a host that has `set_up`. */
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
          /**
           * With this and `download`, the file is a boot ISO that is made from the stock image and runs this script.
           */
          iso_script: optional(string),
          present: optional(bool),
        }),
      ),
    ),
    /** The map holds the SHA-256 of each file whose content does not follow from the configuration alone. */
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
    /** This VM has the ISO in a drive. */
    vm_id: optional(number),
    volume_id: computed(string),
  },
};
