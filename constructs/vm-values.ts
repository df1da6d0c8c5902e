/** Renders a VM's props as the attributes of bpg/proxmox. */
import { Fn, Token } from "cdktf";
import type { TfProxmoxValues } from "./l1/proxmox";
import type { ClusterVmProps } from "./vm-props";

const CDROM = "ide2";

/** Proxmox reports a MAC in upper case. */
export function renderMac(mac?: string): string | undefined {
  return mac === undefined || Token.isUnresolved(mac) ? mac : mac.toUpperCase();
}

/** Renders tags as Proxmox stores them. Any other spelling would be a change in every plan. */
function renderTags(tags: readonly string[]): string[] {
  if (Token.isUnresolved(tags)) return Fn.distinct(Fn.compact(Fn.split(";", Fn.lower(Fn.join(";", tags as string[])))));
  return [...new Set(tags.map((tag) => (Token.isUnresolved(tag) ? Fn.lower(tag) : tag.toLowerCase())))].sort();
}

/** bpg/proxmox sends the text as it is, but compares Proxmox's copy with the trimmed one. */
function renderNotes(text: string): string {
  return Token.isUnresolved(text) ? Fn.trimspace(text) : text.trim().replaceAll("\r\n", "\n");
}

/** Renders keys as Proxmox gives them back: one a line, without the line break that a .pub file ends in. */
function renderSshKeys(keys: readonly string[]): string[] {
  if (Token.isUnresolved(keys)) return Fn.compact(Fn.split("\\n", Fn.join("\\n", keys as string[])));
  return keys.flatMap((key) => (Token.isUnresolved(key) ? Fn.trimspace(key) : (key.match(/\S([^\n]*\S)?/g) ?? [])));
}

export function renderVm(props: ClusterVmProps): TfProxmoxValues {
  const { datastore, bootIso, cloudImage } = props;
  const sizes = [props.diskGiB ?? 120, ...(props.dataDisksGiB ?? [])];
  return {
    name: props.name,
    description: props.description && renderNotes(props.description),
    tags: props.tags && renderTags(props.tags),
    node_name: props.proxmoxNode,
    migrate: true,
    vm_id: props.vmId,
    pool_id: props.pool,
    started: true,
    on_boot: true,
    bios: props.firmware === "uefi" ? "ovmf" : "seabios",
    machine: "q35",
    scsi_hardware: "virtio-scsi-single",
    // The disk comes first, or every restart would install again.
    boot_order: cloudImage ? ["scsi0"] : ["scsi0", bootIso ? CDROM : "net0"],
    reboot_after_update: false,
    stop_on_destroy: true,
    // With the agent on, every refresh waits a quarter of an hour for a guest that has none.
    agent: [{ enabled: false }],
    cpu: [{ type: props.cpuType ?? "host", cores: props.cores ?? 4 }],
    memory: [{ dedicated: props.memoryMiB ?? 16_384, floating: 0 }],
    operating_system: [{ type: "l26" }],
    disk: sizes.map((size, index) => ({
      interface: `scsi${index}`,
      datastore_id: datastore,
      size,
      iothread: true,
      discard: "on",
      import_from: index === 0 ? cloudImage?.image : undefined,
    })),
    network_device: [props, ...(props.furtherPorts ?? [])].map(({ bridge, mac, vlan, mtu }) => ({
      bridge,
      mac_address: renderMac(mac),
      model: "virtio",
      vlan_id: vlan,
      mtu,
    })),
    ...(props.pciDevices?.length && {
      // bpg/proxmox switches a device's ROM off unless told, where Proxmox leaves it on.
      hostpci: props.pciDevices.map((mapping, slot) => ({
        device: `hostpci${slot}`,
        mapping,
        pcie: true,
        rombar: true,
      })),
    }),
    ...(props.firmware === "uefi" && {
      efi_disk: [{ datastore_id: datastore, type: "4m", pre_enrolled_keys: false }],
      rng: [{ source: "/dev/urandom" }],
    }),
    ...(bootIso && { cdrom: [{ file_id: bootIso, interface: CDROM }] }),
    ...(cloudImage && {
      // Debian's cloud kernel panics on a grown disk without a serial port, and has no driver for q35's IDE.
      serial_device: [{ device: "socket" }],
      initialization: [
        {
          datastore_id: datastore,
          interface: `scsi${sizes.length}`,
          // The upgrade would run before a proxy is set up.
          upgrade: false,
          dns: [{ servers: [...cloudImage.dnsServers] }],
          ip_config: [{ ipv4: [{ address: cloudImage.address, gateway: cloudImage.gateway }] }],
          user_account: [{ username: cloudImage.user, keys: renderSshKeys(cloudImage.sshKeys) }],
        },
      ],
    }),
  };
}
