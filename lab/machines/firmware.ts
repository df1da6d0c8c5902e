/** From power-on to a loaded kernel. */
import type { Firmware } from "../../model/topology";
import { embeddedScript } from "../boot-host/iso";
import { Ipxe, type Loaded } from "./ipxe";
import type { Segment } from "./link";
import { Stall } from "./stall";

export interface Disk {
  /** Such as /dev/sda. */
  readonly device: string;
  /** Its lasting name under /dev/disk. */
  readonly link?: string;
  /** Keeps what is installed for as long as the disk exists. */
  readonly medium: { installed?: unknown };
}

/** What a node's disk holds. */
export interface Installed {
  readonly build: string;
  /** The kernel's network arguments, which the installed system keeps. */
  readonly networkArgs: readonly string[];
  /** The config that was embedded for the first boot. */
  readonly ignition: string;
  /** What Ignition wrote. Absent until the first boot has succeeded. */
  files?: Record<string, string>;
}

export type BootDevice =
  | { readonly kind: "disk"; readonly disk: Disk }
  | { readonly kind: "cdrom"; readonly image: () => Buffer | undefined }
  | { readonly kind: "network" };

export interface Hardware {
  /** The UUID in the firmware's tables. The lab's physical machines have none. */
  readonly systemUuid?: string;
  /** Of the port that it boots from. */
  readonly mac: string;
  /** All its ports. A VM's port starts with the MTU that Proxmox gives it, and takes no larger one. */
  readonly ports: readonly { readonly mac: string; readonly mtu?: number }[];
  /** The switch carries the machine network with this tag. The firmware's own network boot is set to it. */
  readonly vlan?: number;
  /** The switch has joined the machine's ports by LACP. It lets a single port through only until Linux starts. */
  readonly hasLacp?: boolean;
  /** Undefined when the port leads to no machine network. */
  readonly segment: () => Segment | undefined;
  readonly firmware: Firmware;
  /** Whether the port's ROM is iPXE already. */
  readonly hasIpxeRom: boolean;
  readonly hasEntropy: boolean;
  readonly secureBoot: boolean;
  readonly cpuLevel: number;
  readonly memoryMiB: number;
  readonly clockOffsetMs: number;
  readonly disks: readonly Disk[];
  readonly bootOrder: readonly BootDevice[];
}

export function segmentOf(hardware: Hardware): Segment {
  const segment = hardware.segment();
  if (!segment) throw new Stall("its bridge and VLAN lead to no machine network");
  return segment;
}

/** Tries each boot device in turn. */
export function boot(hardware: Hardware): Loaded | Installed {
  if (hardware.secureBoot) throw new Stall("Secure Boot refuses the boot loader: the EFI disk has pre-enrolled keys");
  let failure: Stall | undefined;
  for (const device of hardware.bootOrder) {
    try {
      const started = bootFrom(device, hardware);
      if (started) return started;
    } catch (error) {
      if (!(error instanceof Stall)) throw error;
      failure ??= error;
    }
  }
  throw failure ?? new Stall("no bootable device");
}

function bootFrom(device: BootDevice, hardware: Hardware): Loaded | Installed | undefined {
  if (device.kind === "disk") return device.disk.medium.installed as Installed | undefined;
  const { mac, firmware, hasIpxeRom, hasEntropy } = hardware;
  const architecture = firmware === "uefi" ? 7 : 0;
  const segment = segmentOf(hardware);
  const ipxe = new Ipxe(segment, mac, architecture, device.kind === "cdrom" ? hardware.vlan : undefined);
  if (device.kind === "cdrom") {
    const image = device.image();
    const script = image && embeddedScript(image, firmware);
    if (!script) throw new Stall("there is no bootable CD");
    return ipxe.run(script);
  }
  if (hasIpxeRom) return ipxe.autoboot();

  if (!hasEntropy) throw new Stall("UEFI offers no network boot without an RNG device");
  const offer = segment.offer({ mac, architecture });
  if (!offer?.bootFile) throw new Stall(offer ? "DHCP offered no boot file" : "no DHCP offer");
  const { bootFile, nextServer = segment.gateway } = offer;
  if (!segment.tftp(nextServer, bootFile)) throw new Stall(`PXE: TFTP of ${bootFile} from ${nextServer} failed`);
  if (bootFile.endsWith(".efi") !== (firmware === "uefi")) throw new Stall(`PXE: ${firmware} cannot run ${bootFile}`);
  return ipxe.autoboot();
}
