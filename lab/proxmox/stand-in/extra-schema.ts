/** The rest of the real provider's schema for a VM. The library sets none of it, but an override may. */
import {
  type Attribute,
  type Attributes,
  bool,
  list,
  number,
  optional,
  required,
  string,
} from "../../../model/attributes";
import { blocks } from "./vm-schema";

const each = (type: Attribute["type"], names: string): Attributes =>
  Object.fromEntries(names.split(" ").map((name) => [name, optional(type)]));
const strings = (names: string): Attributes => each(string, names);
const numbers = (names: string): Attributes => each(number, names);
const flags = (names: string): Attributes => each(bool, names);

export const EXTRA_ATTRIBUTES: Attributes = {
  ...strings("hook_script_file_id hotplug keyboard_layout kvm_arguments"),
  ...flags("acpi delete_unreferenced_disks_on_destroy protection purge_on_destroy reboot tablet_device template"),
  ...numbers("timeout_clone timeout_create timeout_migrate timeout_move_disk timeout_reboot"),
  ...numbers("timeout_shutdown_vm timeout_start_vm timeout_stop_vm"),
  mac_addresses: optional(list(string)),
  agent: blocks({ ...strings("timeout type"), ...flags("trim"), wait_for_ip: blocks(flags("disabled ipv4 ipv6")) }),
  amd_sev: blocks({ ...strings("type"), ...flags("allow_smt kernel_hashes no_debug no_key_sharing") }),
  audio_device: blocks({ ...strings("device driver"), ...flags("enabled") }),
  cdrom: blocks(flags("enabled")),
  clone: blocks({
    vm_id: required(number),
    ...strings("datastore_id node_name"),
    ...flags("full"),
    ...numbers("retries"),
  }),
  cpu: blocks({
    ...strings("affinity architecture"),
    ...numbers("hotplugged limit sockets units"),
    ...flags("numa"),
    flags: optional(list(string)),
  }),
  disk: blocks({
    ...strings("aio cache file_format file_id path_in_datastore"),
    ...flags("backup replicate"),
    ...numbers("queues"),
    speed: blocks({
      ...numbers("iops_read iops_read_burstable iops_write iops_write_burstable"),
      ...numbers("read read_burstable write write_burstable"),
    }),
  }),
  efi_disk: blocks(strings("file_format")),
  hostpci: blocks({ device: required(string), ...strings("id mapping mdev rom_file"), ...flags("pcie rombar xvga") }),
  initialization: blocks({
    ...strings("file_format type meta_data_file_id network_data_file_id user_data_file_id vendor_data_file_id"),
    dns: blocks(strings("domain")),
    ip_config: blocks({ ipv6: blocks(strings("address gateway")) }),
    user_account: blocks({ password: optional(string, { sensitive: true }) }),
  }),
  memory: blocks({ ...strings("hugepages"), ...flags("keep_hugepages"), ...numbers("shared") }),
  numa: blocks({
    device: required(string),
    cpus: required(string),
    memory: required(number),
    ...strings("hostnodes policy"),
  }),
  rng: blocks(numbers("max_bytes period")),
  smbios: blocks(strings("family manufacturer product serial sku uuid version")),
  startup: blocks(numbers("down_delay order up_delay")),
  tpm_state: blocks(strings("datastore_id version")),
  usb: blocks({ ...strings("host mapping"), ...flags("usb3") }),
  vga: blocks({ ...strings("clipboard type"), ...numbers("memory") }),
  virtiofs: blocks({ mapping: required(string), ...strings("cache"), ...flags("direct_io expose_acl expose_xattr") }),
  watchdog: blocks({ ...strings("action model"), ...flags("enabled") }),
};

/** The attributes inside a block. Undefined for anything else. */
export function findMembers(attribute: Attribute | undefined): Attributes | undefined {
  const type = attribute?.mode === "required" ? attribute.type : undefined;
  return type?.kind === "list" && type.of.kind === "object" ? type.of.attributes : undefined;
}

/** Joins two schemas, and the members of each block that both have. */
export function mergeAttributes(base: Attributes, extra: Attributes): Attributes {
  const merged = Object.entries(extra).map(([name, attribute]): [string, Attribute] => {
    const [known, added] = [findMembers(base[name]), findMembers(attribute)];
    return [name, known && added ? blocks(mergeAttributes(known, added)) : attribute];
  });
  return { ...base, ...Object.fromEntries(merged) };
}
