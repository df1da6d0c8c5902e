import { isDeepStrictEqual } from "node:util";
import { storageIdOf } from "../host";
import { isDrive, isNic } from "../options";
import {
  GIB,
  parseDrive,
  parseNic,
  parseProperties,
  parseSize,
  printDrive,
  printNic,
  printProperties,
  type Properties,
  splitList,
} from "../property-string";
import { isCloudInitVolume } from "../vm";
import { addExtraOptions, readExtraAttributes } from "./extra-options";
import { DEFAULTS, type VmState } from "./vm-schema";

// The two directions between the resource's attributes and a VM's Proxmox options.

type NetworkDevice = NonNullable<VmState["network_device"]>[number];

const flag = (value: boolean | null | undefined): string => (value ? "1" : "0");
const text = (value: string | number | null | undefined): string | undefined => (value ? String(value) : undefined);
const numbered = <T>(prefix: string, items: readonly T[], print: (item: T) => string): Properties =>
  Object.fromEntries(items.map((item, index) => [`${prefix}${index}`, print(item)]));

function printDevice(nic: NetworkDevice): string {
  return printNic({
    model: nic.model ?? "virtio",
    macaddr: text(nic.mac_address?.toUpperCase()),
    bridge: nic.bridge ?? "vmbr0",
    firewall: flag(nic.firewall),
    link_down: nic.disconnected ? "1" : undefined,
    mtu: text(nic.mtu),
    queues: text(nic.queues),
    rate: text(nic.rate_limit),
    tag: text(nic.vlan_id),
    trunks: text(nic.trunks),
  });
}

function diskOption(disk: VmState["disk"][number]): [string, string] {
  const drive = {
    file: `${disk.datastore_id}:${disk.import_from ? 0 : disk.size}`,
    "import-from": text(disk.import_from),
    iothread: /^(scsi|virtio)/.test(disk.interface) ? flag(disk.iothread) : undefined,
    ssd: disk.interface.startsWith("virtio") ? undefined : flag(disk.ssd),
    discard: disk.discard,
    serial: text(disk.serial),
  };
  return [disk.interface, printDrive(drive)];
}

function cloudInitOptions([init]: VmState["initialization"]): Properties {
  if (!init) return {};
  const [account] = init.user_account;
  return {
    [init.interface ?? "ide2"]: `${init.datastore_id}:cloudinit,media=cdrom`,
    ciupgrade: flag(init.upgrade),
    ciuser: text(account?.username),
    sshkeys: text(encodeURIComponent(account?.keys?.join("\n") ?? "")),
    nameserver: text(init.dns[0]?.servers?.join(" ")),
    ...numbered("ipconfig", init.ip_config, ({ ipv4: [v4] }) =>
      printProperties({ ip: text(v4?.address), gw: text(v4?.gateway) }),
    ),
  };
}

/** The options that create this VM. */
export function optionsOf(vm: VmState): Properties {
  const {
    cpu: [cpu = DEFAULTS.cpu],
    memory: [memory = DEFAULTS.memory],
    efi_disk: [efi],
    rng: [rng],
  } = vm;
  return addExtraOptions(vm, {
    name: text(vm.name),
    description: text(vm.description),
    tags: text(vm.tags?.toSorted().join(";")),
    onboot: flag(vm.on_boot),
    bios: vm.bios,
    machine: text(vm.machine),
    scsihw: vm.scsi_hardware,
    boot: vm.boot_order.length > 0 ? `order=${vm.boot_order.join(";")}` : undefined,
    agent: `enabled=${flag(vm.agent[0]?.enabled)}`,
    cpu: `cputype=${cpu.type}`,
    cores: String(cpu.cores),
    memory: String(memory.dedicated),
    balloon: String(memory.floating),
    ostype: (vm.operating_system[0] ?? DEFAULTS.operating_system).type,
    efidisk0: efi && `${efi.datastore_id}:1,efitype=${efi.type},pre-enrolled-keys=${flag(efi.pre_enrolled_keys)}`,
    rng0: rng && `source=${rng.source}`,
    ...Object.fromEntries(vm.disk.map(diskOption)),
    ...Object.fromEntries(vm.cdrom.map((cd) => [cd.interface, `${cd.file_id || "cdrom"},media=cdrom`])),
    ...numbered("serial", vm.serial_device, ({ device }) => device),
    ...numbered("net", vm.network_device ?? [], printDevice),
    ...cloudInitOptions(vm.initialization),
  });
}

function readDevice(option: string | undefined, prior: NetworkDevice | undefined): NetworkDevice {
  const nic = parseNic(option);
  const count = (value?: string): number | null => (value ? Number(value) : null);
  const found: NetworkDevice = {
    model: nic.model ?? null,
    mac_address: prior?.mac_address === null ? null : (nic.macaddr?.toUpperCase() ?? null),
    bridge: nic.bridge ?? null,
    enabled: null,
    firewall: nic.firewall === "1" || null,
    disconnected: nic.link_down === "1" || null,
    mtu: count(nic.mtu),
    queues: count(nic.queues),
    rate_limit: count(nic.rate),
    vlan_id: count(nic.tag),
    trunks: nic.trunks ?? null,
  };
  return prior && printDevice(prior) === printDevice(found) ? prior : found;
}

function readCloudInit(
  config: Properties,
  [device, { file = "" }]: [string, Properties],
  prior: VmState,
): VmState["initialization"][number] {
  const { ciuser, sshkeys, nameserver } = config;
  const found = {
    datastore_id: storageIdOf(file),
    interface: device,
    upgrade: config.ciupgrade !== "0",
    dns: nameserver ? [{ servers: splitList(nameserver) }] : [],
    ip_config: valuesOf(config, (key) => key.startsWith("ipconfig")).map((option) => {
      const { ip = null, gw = null } = parseProperties(option);
      return { ipv4: [{ address: ip, gateway: gw }] };
    }),
    user_account:
      ciuser || sshkeys
        ? [{ username: ciuser ?? null, keys: sshkeys ? decodeURIComponent(sshkeys).trim().split("\n") : null }]
        : [],
  };
  const [known] = prior.initialization;
  return known && isDeepStrictEqual(cloudInitOptions([known]), cloudInitOptions([found])) ? known : found;
}

const byNumber = (a: string, b: string): number => a.localeCompare(b, "en", { numeric: true });

function valuesOf(config: Properties, wanted: (key: string) => boolean): string[] {
  return Object.keys(config)
    .filter(wanted)
    .sort(byNumber)
    .map((key) => config[key] ?? "");
}

function readDrives(
  config: Properties,
  prior: VmState,
): Pick<VmState, "disk" | "cdrom" | "efi_disk" | "initialization"> {
  const rank = (device: string): number => prior.disk.findIndex((disk) => disk.interface === device) >>> 0;
  const drives = Object.keys(config)
    .filter((key) => isDrive(key) && key !== "efidisk0")
    .sort((a, b) => rank(a) - rank(b) || byNumber(a, b))
    .map((device): [string, Properties] => [device, parseDrive(config[device])]);
  const cds = drives.filter(([, { media }]) => media === "cdrom");
  return {
    disk: drives
      .filter((drive) => !cds.includes(drive))
      // The real provider reads only the disks that the state has, so a plan never shows one that was added by hand.
      .filter(([device]) => prior.disk.length === 0 || prior.disk.some((disk) => disk.interface === device))
      .map(([device, { file = "", size = "0", iothread, ssd, discard = "ignore", serial = null }]) => ({
        interface: device,
        datastore_id: storageIdOf(file),
        size: Math.floor(parseSize(size) / GIB),
        iothread: iothread === "1",
        ssd: ssd === "1",
        discard,
        serial,
        import_from: prior.disk[rank(device)]?.import_from ?? null,
      })),
    // As in the real provider, only a CD drive that the state already has is read back.
    cdrom: cds
      .filter(([device]) => device === prior.cdrom[0]?.interface)
      .map(([device, { file = null }]) => ({ interface: device, file_id: file })),
    efi_disk: valuesOf(config, (key) => key === "efidisk0")
      .map(parseDrive)
      .map(({ file = "", efitype = "2m", "pre-enrolled-keys": keys }) => ({
        datastore_id: storageIdOf(file),
        type: efitype,
        pre_enrolled_keys: keys === "1",
      })),
    initialization: cds
      .filter(([, { file }]) => isCloudInitVolume(file))
      .map((drive) => readCloudInit(config, drive, prior)),
  };
}

/** The real provider trims the wanted text but not Proxmox's, so one with leading space never settles. */
function readDescription(found: string | undefined, prior: string | null): string | null {
  return (found ?? "") === (prior ?? "").trim() ? prior : (found?.trim() ?? null);
}

/** The attributes of an existing VM. Where two spellings mean the same, the prior one stays. */
export function stateOf(config: Properties, prior: VmState): VmState {
  const block = <K extends "agent" | "cpu" | "memory" | "operating_system">(
    name: K,
    found: (typeof DEFAULTS)[K],
  ): (typeof DEFAULTS)[K][] =>
    isDeepStrictEqual(prior[name], []) && isDeepStrictEqual(found, DEFAULTS[name]) ? [] : [found];
  const before = optionsOf(prior);
  const nics = valuesOf(config, isNic).map((option, index) => readDevice(option, prior.network_device?.[index]));
  const found = {
    ...prior,
    ...readDrives(config, prior),
    name: config.name ?? null,
    description: readDescription(config.description, prior.description),
    tags: config.tags === before.tags ? prior.tags : splitList(config.tags),
    on_boot: config.onboot === "1",
    bios: config.bios ?? DEFAULTS.bios,
    machine: config.machine ?? null,
    scsi_hardware: config.scsihw ?? DEFAULTS.scsi_hardware,
    boot_order: splitList(parseProperties(config.boot).order),
    agent: block("agent", { enabled: parseProperties(config.agent, "enabled").enabled === "1" }),
    cpu: block("cpu", {
      type: parseProperties(config.cpu, "cputype").cputype ?? DEFAULTS.cpu.type,
      cores: Number(config.cores ?? 1),
    }),
    memory: block("memory", { dedicated: Number(config.memory ?? 512), floating: Number(config.balloon ?? 0) }),
    operating_system: block("operating_system", { type: config.ostype ?? "other" }),
    rng: valuesOf(config, (key) => key === "rng0").map((option) => ({
      source: parseProperties(option, "source").source ?? "",
    })),
    serial_device: valuesOf(config, (key) => /^serial\d$/.test(key)).map((device) => ({ device })),
    network_device: nics.length > 0 || prior.network_device ? nics : null,
  };
  return readExtraAttributes(found, prior, config);
}
