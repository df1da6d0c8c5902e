/** The two resources of bpg/proxmox that this library uses. */
import type { Construct } from "constructs";
import type { Json } from "../../model/json";
import { type Blocks, hasFields } from "./overrides";
import { ensureProxmoxProvider } from "./proxmox-provider";
import { TfResource, type TfResourceOptions, type TfValues } from "./resource";

/** The attributes of a bpg/proxmox resource, as its own manual names them. A block is a list of maps. */
export interface TfProxmoxValues {
  /** The Proxmox host. */
  readonly node_name: string;
  readonly [attribute: string]: unknown;
}

const SINGLE_BLOCKS = [
  ...["agent", "agent.*.wait_for_ip", "amd_sev", "audio_device", "cdrom", "clone", "cpu", "disk.*.speed", "efi_disk"],
  ...["initialization", "initialization.*.dns", "initialization.*.user_account", "memory", "operating_system"],
  ...["initialization.*.ip_config.*.ipv4", "initialization.*.ip_config.*.ipv6"],
  ...["smbios", "startup", "tpm_state", "vga", "watchdog"],
];
const REPEATED_BLOCKS = [
  ...["disk", "hostpci", "initialization.*.ip_config", "network_device", "numa"],
  ...["rng", "serial_device", "usb", "virtiofs"],
];
const VM_BLOCKS: Blocks = Object.fromEntries([
  ...SINGLE_BLOCKS.map((path) => [path, "single"] as const),
  ...REPEATED_BLOCKS.map((path) => [path, "repeated"] as const),
]);

/** `network_device` is an attribute rather than a block, so JSON must give every key. */
const BLANK_NETWORK_DEVICE = {
  bridge: null,
  disconnected: null,
  enabled: null,
  firewall: null,
  mac_address: null,
  model: null,
  mtu: null,
  queues: null,
  rate_limit: null,
  trunks: null,
  vlan_id: null,
};

function completeNetworkDevice(device: unknown): unknown {
  if (!hasFields(device)) return device;
  const given = Object.entries(device).filter(([, value]) => value !== undefined);
  return { ...BLANK_NETWORK_DEVICE, ...Object.fromEntries(given) };
}

function withProvider(scope: Construct, options: TfResourceOptions): TfResourceOptions {
  return { ...options, provider: ensureProxmoxProvider(scope, { provider: options.provider }) };
}

/** `proxmox_virtual_environment_vm` of bpg/proxmox: one VM. */
export class TfProxmoxVm extends TfResource<TfProxmoxValues, "id" | "vm_id"> {
  /** The Terraform resource type. */
  static readonly tfResourceType = "proxmox_virtual_environment_vm";
  /** @internal */
  protected override readonly blocks = VM_BLOCKS;

  /** Declares a VM with exactly these attributes. */
  constructor(scope: Construct, id: string, values: TfValues<TfProxmoxValues>, options: TfResourceOptions = {}) {
    super(scope, id, TfProxmoxVm.tfResourceType, values, withProvider(scope, options));
  }

  protected override synthesizeAttributes(): Json {
    const values = super.synthesizeAttributes();
    const devices = values.network_device;
    return Array.isArray(devices) ? { ...values, network_device: devices.map(completeNetworkDevice) } : values;
  }
}

/** `proxmox_download_file` of bpg/proxmox: a file that Proxmox fetches into a datastore. */
export class TfProxmoxDownloadFile extends TfResource<TfProxmoxValues, "id"> {
  /** The Terraform resource type. */
  static readonly tfResourceType = "proxmox_download_file";

  /** Declares a download with exactly these attributes. */
  constructor(scope: Construct, id: string, values: TfValues<TfProxmoxValues>, options: TfResourceOptions = {}) {
    super(scope, id, TfProxmoxDownloadFile.tfResourceType, values, withProvider(scope, options));
  }
}
