import { isIP } from "node:net";
import {
  anything,
  atMost,
  boolean,
  type Format,
  integer,
  listOf,
  matching,
  oneOf,
  properties,
  type Shape,
} from "./formats";
import { NIC_MODELS, parseNic } from "./property-string";

/** One option of a VM's configuration. */
export interface Option {
  readonly format: Format;
  /** Any one of these lets a token set it. None: only root may. */
  readonly privileges: readonly string[];
  /** Takes effect on a running VM. */
  readonly live?: boolean;
  /** The API gives it back as a number. */
  readonly numeric?: boolean;
}

const LABEL = "[a-z0-9]([a-z0-9-]*[a-z0-9])?";
const dnsName = matching(
  new RegExp(`^(${LABEL}\\.)*${LABEL}$`, "i"),
  "invalid format - value does not look like a valid DNS name\n",
);
const address: Format = (value) =>
  isIP(value) ? undefined : "invalid format - value does not look like a valid address\n";
const mac = matching(/^[\da-f][02468ace](:[\da-f]{2}){5}$/i, "value does not look like a valid unicast MAC address");
const tag = matching(/^\w[\w+.-]*$/, "invalid format - invalid characters in tag\n");
const ipv4Config = matching(
  /^(dhcp|(\d{1,3}\.){3}\d{1,3}\/\d{1,2})$/,
  "value does not look like a valid ipv4 network configuration",
);
const ON_OFF = matching(/^(0|1|on|off|yes|no|true|false)$/i, "type check ('boolean') failed");

const VOLUME: Shape = {
  file: anything,
  "format?": oneOf("raw", "qcow2", "vmdk"),
  "size?": matching(/^\d+(\.\d+)?[KMGT]?$/),
  "import-from?": anything,
};
const DRIVE: Shape = {
  ...VOLUME,
  "media?": oneOf("disk", "cdrom"),
  "aio?": oneOf("native", "threads", "io_uring"),
  "backup?": ON_OFF,
  "cache?": oneOf("none", "writethrough", "writeback", "unsafe", "directsync"),
  "discard?": oneOf("ignore", "on"),
  "replicate?": ON_OFF,
  "serial?": atMost(60),
};
const NIC: Shape = {
  model: oneOf(...NIC_MODELS),
  "macaddr?": mac,
  "bridge?": matching(/^[\w.-]+$/),
  "firewall?": ON_OFF,
  "link_down?": ON_OFF,
  "mtu?": integer(1, 65520),
  "queues?": integer(0, 64),
  "rate?": matching(/^\d+(\.\d+)?$/),
  "tag?": integer(1, 4094),
  "trunks?": matching(/^\d+(-\d+)?(;\d+(-\d+)?)*$/),
};
const PCI_DEVICE: Shape = {
  "host?": anything,
  "mapping?": matching(/^[a-z][\w-]+$/i),
  "mdev?": anything,
  "pcie?": ON_OFF,
  "rombar?": ON_OFF,
  "romfile?": anything,
  "x-vga?": ON_OFF,
};

const option = (format: Format, area: string, traits: Partial<Option> = {}): Option => ({
  format,
  privileges: area
    .split("|")
    .filter(Boolean)
    .map((name) => `VM.Config.${name}`),
  ...traits,
});
const numeric = { numeric: true };
const live = { live: true };
const drive = (shape: Shape): Option => option(properties(shape, "file"), "Disk|CDROM");
const cloudInit = (format: Format, traits = {}): Option => option(format, "Cloudinit|Network", { ...live, ...traits });
const numbered = (prefix: string, count: number, each: Option): Record<string, Option> =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index}`, each]));

export const OPTIONS: Readonly<Record<string, Option>> = {
  name: option(dnsName, "Options", live),
  description: option(atMost(8192), "Options", live),
  tags: option(listOf(tag), "Options", live),
  onboot: option(boolean, "Options", { ...live, ...numeric }),
  protection: option(boolean, "Options", { ...live, ...numeric }),
  startup: option(
    properties({ "order?": integer(0), "up?": integer(0), "down?": integer(0) }, "order"),
    "Options",
    live,
  ),
  template: option(boolean, "Options", numeric),
  agent: option(
    properties({ enabled: ON_OFF, "fstrim_cloned_disks?": ON_OFF, "type?": oneOf("virtio", "isa") }, "enabled"),
    "Options",
  ),
  bios: option(oneOf("seabios", "ovmf"), "Options"),
  keyboard: option(matching(/^[a-z]{2}(-[a-z]{2})?$/), "Options"),
  ostype: option(matching(/^(other|l24|l26|solaris|w\w+)$/), "Options"),
  cores: option(integer(1), "CPU", numeric),
  sockets: option(integer(1), "CPU", numeric),
  vcpus: option(integer(1), "CPU", numeric),
  numa: option(boolean, "CPU", numeric),
  cpulimit: option(matching(/^\d+(\.\d+)?$/), "CPU", live),
  cpuunits: option(integer(1, 262144), "CPU", { ...live, ...numeric }),
  cpu: option(properties({ "cputype?": anything, "flags?": anything, "hidden?": ON_OFF }, "cputype"), "CPU"),
  memory: option(properties({ current: integer(16) }, "current"), "Memory"),
  balloon: option(integer(0), "Memory", numeric),
  shares: option(integer(0, 50000), "Memory", { ...live, ...numeric }),
  acpi: option(boolean, "HWType", numeric),
  tablet: option(boolean, "HWType", { ...live, ...numeric }),
  hotplug: option(anything, "HWType"),
  machine: option(
    properties({ type: matching(/^(pc|q35|pc(-i440fx|-q35)?-\d+(\.\d+)+(\+pve\d+)?)$/) }, "type"),
    "HWType",
  ),
  scsihw: option(oneOf("lsi", "lsi53c810", "virtio-scsi-pci", "virtio-scsi-single", "megasas", "pvscsi"), "HWType"),
  smbios1: option(anything, "HWType"),
  vga: option(anything, "HWType"),
  rng0: option(
    properties(
      { source: oneOf("/dev/urandom", "/dev/random", "/dev/hwrng"), "max_bytes?": integer(0), "period?": integer(0) },
      "source",
    ),
    "HWType",
  ),
  ...numbered("hostpci", 16, option(properties(PCI_DEVICE, "host"), "HWType")),
  ...numbered(
    "usb",
    14,
    option(properties({ "host?": anything, "mapping?": anything, "usb3?": ON_OFF }, "host"), "HWType"),
  ),
  ...numbered("numa", 8, option(anything, "CPU")),
  ...numbered("virtiofs", 10, option(anything, "Disk")),
  audio0: option(anything, "HWType"),
  watchdog: option(anything, "HWType"),
  ...numbered("serial", 4, option(matching(/^(socket|\/dev\/.+)$/), "HWType")),
  boot: option(properties({ "order?": listOf(matching(/^(ide|sata|scsi|virtio|net|usb|hostpci)\d+$/)) }), "Disk"),
  efidisk0: drive({ ...VOLUME, "efitype?": oneOf("2m", "4m"), "pre-enrolled-keys?": ON_OFF }),
  ...numbered("ide", 4, drive({ ...DRIVE, "ssd?": ON_OFF })),
  ...numbered("sata", 6, drive({ ...DRIVE, "ssd?": ON_OFF })),
  ...numbered("scsi", 31, drive({ ...DRIVE, "ssd?": ON_OFF, "iothread?": ON_OFF, "queues?": integer(2) })),
  ...numbered("virtio", 16, drive({ ...DRIVE, "iothread?": ON_OFF })),
  ...numbered("unused", 256, option(anything, "Disk", live)),
  ...numbered("net", 32, option(properties(NIC, parseNic), "Network", live)),
  citype: cloudInit(oneOf("configdrive2", "nocloud", "opennebula")),
  ciuser: cloudInit(anything),
  cipassword: cloudInit(anything),
  cicustom: cloudInit(anything),
  ciupgrade: cloudInit(boolean, numeric),
  nameserver: cloudInit(listOf(address)),
  searchdomain: cloudInit(anything),
  sshkeys: cloudInit(matching(/^[-%\w.!~*'()]*$/, "invalid format - invalid urlencoded string\n")),
  ...numbered(
    "ipconfig",
    32,
    cloudInit(properties({ "ip?": ipv4Config, "gw?": address, "ip6?": anything, "gw6?": address })),
  ),
  args: option(anything, ""),
  affinity: option(anything, ""),
  hookscript: option(anything, "", live),
  hugepages: option(anything, ""),
  keephugepages: option(boolean, "", numeric),
  ivshmem: option(anything, ""),
  arch: option(oneOf("x86_64", "aarch64"), ""),
  "amd-sev": option(anything, ""),
};

/** Every option as an optional parameter. */
export const OPTION_SHAPE: Shape = Object.fromEntries(
  Object.entries(OPTIONS).map(([key, { format }]) => [`${key}?`, format]),
);

export const isDrive = (key: string): boolean => /^(ide|sata|scsi|virtio|efidisk)\d+$/.test(key);
export const isNic = (key: string): boolean => /^net\d+$/.test(key);
