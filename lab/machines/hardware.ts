/** What a Proxmox VM and a site's physical machine are made of. */
import { cpuLevelOfType } from "../../model/cpu";
import { listFurtherMacs } from "../../model/node-network";
import type { Node } from "../../model/topology";
import type { Host, Nic, Vm } from "../proxmox";
import { CPU_TYPE_FLAGS, bridgeMtu } from "../proxmox/host";
import type { BootDevice, Disk, Hardware } from "./firmware";
import type { Segment } from "./link";

function cpuLevelOf(type: string, { cpuFlags }: Host): number {
  const has = (level: number): boolean =>
    CPU_TYPE_FLAGS[`x86-64-v${level}`]?.every((flag) => cpuFlags.includes(flag)) ?? false;
  return Math.min(cpuLevelOfType(type) ?? 3, [3, 2].find(has) ?? 1);
}

export function vmHardware(vm: Vm, host: Host, segmentAt: (nic: Nic) => Segment | undefined): Hardware {
  const nic = vm.nics.find(({ device }) => vm.bootOrder.includes(device)) ?? vm.nics[0];
  const counts = { sd: 0, vd: 0 };
  const disks = new Map<string, Disk>();
  // Linux names disks in the order in which they answer. Here the last is always the quickest.
  for (const [slot, medium] of [...vm.disks].sort(([a], [b]) => b.localeCompare(a, "en", { numeric: true }))) {
    const family = slot.startsWith("virtio") ? "vd" : "sd";
    const device = `/dev/${family}${String.fromCharCode(97 + counts[family]++)}`;
    disks.set(slot, { device, link: `/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-${slot}`, medium });
  }
  const deviceAt = (slot: string): BootDevice[] => {
    const disk = disks.get(slot);
    if (disk) return [{ kind: "disk", disk }];
    if (vm.cdroms.has(slot)) return [{ kind: "cdrom", image: () => vm.cdroms.get(slot)?.data }];
    return slot === nic?.device ? [{ kind: "network" }] : [];
  };
  return {
    mac: nic?.mac ?? "",
    ports: vm.nics.map(({ mac, mtu, bridge }) => ({ mac, mtu: mtu ?? bridgeMtu(host, bridge) })),
    segment: () => (nic?.connected ? segmentAt(nic) : undefined),
    systemUuid: /uuid=([^,]+)/.exec(vm.config.smbios1 ?? "")?.[1],
    firmware: vm.firmware,
    hasIpxeRom: vm.firmware === "bios",
    hasEntropy: vm.config.rng0 !== undefined,
    secureBoot: vm.secureBoot,
    cpuLevel: cpuLevelOf(vm.cpuType, host),
    memoryMiB: vm.memoryBytes / 2 ** 20,
    clockOffsetMs: host.clockOffsetMs,
    disks: [...disks.values()],
    bootOrder: vm.bootOrder.flatMap(deviceAt),
  };
}

/** The machine's ports, and the switch behind them, are as the site describes them. */
export function metalPorts(node: Node): Pick<Hardware, "ports" | "vlan" | "hasLacp"> {
  return {
    ports: [node.mac, ...listFurtherMacs(node)].map((mac) => ({ mac })),
    vlan: node.network?.vlan,
    hasLacp: node.network?.bond?.mode === "802.3ad",
  };
}

/** `iso` gives what its management controller has mounted, on a network without DHCP. */
export function metalHardware(node: Node, segment: Hardware["segment"], iso?: () => Buffer | undefined): Hardware {
  const disk = { device: node.installDisk, medium: {} };
  return {
    mac: node.mac,
    ...metalPorts(node),
    segment,
    firmware: node.firmware,
    hasIpxeRom: false,
    hasEntropy: true,
    secureBoot: false,
    cpuLevel: 3,
    memoryMiB: 65_536,
    clockOffsetMs: 0,
    disks: [disk],
    bootOrder: [{ kind: "disk", disk }, iso ? { kind: "cdrom", image: iso } : { kind: "network" }],
  };
}
