import {
  type Attribute,
  type Attributes,
  bool,
  computed,
  either,
  list,
  number,
  object,
  optional,
  required,
  type State,
  string,
} from "../../../model/attributes";

type Blocks<A extends Attributes> = Attribute<{ kind: "list"; of: { kind: "object"; attributes: A } }, "required">;
export const blocks = <A extends Attributes>(members: A): Blocks<A> => required(list(object(members)));

export const attributes = {
  id: computed(string),
  node_name: required(string, { replaces: true }),
  vm_id: either(number, { replaces: true }),
  name: optional(string),
  description: optional(string),
  tags: optional(list(string)),
  started: either(bool),
  on_boot: either(bool),
  bios: either(string),
  machine: optional(string),
  scsi_hardware: either(string),
  boot_order: either(list(string)),
  reboot_after_update: either(bool),
  stop_on_destroy: either(bool),
  agent: blocks({ enabled: either(bool) }),
  cpu: blocks({ type: either(string), cores: either(number) }),
  memory: blocks({ dedicated: either(number), floating: either(number) }),
  operating_system: blocks({ type: either(string) }),
  disk: blocks({
    interface: required(string),
    datastore_id: either(string),
    size: either(number),
    iothread: either(bool),
    ssd: either(bool),
    discard: either(string),
    import_from: optional(string),
    serial: optional(string),
  }),
  efi_disk: blocks({ datastore_id: either(string), type: either(string), pre_enrolled_keys: either(bool) }),
  rng: blocks({ source: required(string) }),
  cdrom: blocks({ file_id: optional(string), interface: either(string) }),
  serial_device: blocks({ device: either(string) }),
  network_device: optional(
    list(
      object({
        bridge: optional(string),
        disconnected: optional(bool),
        enabled: optional(bool),
        firewall: optional(bool),
        mac_address: optional(string),
        model: optional(string),
        mtu: optional(number),
        queues: optional(number),
        rate_limit: optional(number),
        trunks: optional(string),
        vlan_id: optional(number),
      }),
    ),
  ),
  initialization: blocks({
    datastore_id: either(string),
    interface: optional(string),
    upgrade: either(bool),
    dns: blocks({ servers: optional(list(string)) }),
    ip_config: blocks({ ipv4: blocks({ address: optional(string), gateway: optional(string) }) }),
    user_account: blocks({ username: optional(string), keys: optional(list(string)) }),
  }),
};

export type VmState = State<typeof attributes>;

/** The real provider's defaults; for a block, those of its members. */
export const DEFAULTS = {
  started: true,
  on_boot: true,
  bios: "seabios",
  scsi_hardware: "virtio-scsi-pci",
  reboot_after_update: true,
  stop_on_destroy: false,
  agent: { enabled: false },
  cpu: { type: "qemu64", cores: 1 },
  memory: { dedicated: 512, floating: 0 },
  operating_system: { type: "other" },
  disk: { datastore_id: "local-lvm", size: 8, iothread: false, ssd: false, discard: "ignore" },
  efi_disk: { datastore_id: "local-lvm", type: "2m", pre_enrolled_keys: false },
  rng: {},
  cdrom: { interface: "ide3" },
  serial_device: { device: "socket" },
  initialization: { datastore_id: "local-lvm", upgrade: true },
};
