/** The live system: it finds its root file system, and writes the node's disk. */
import { sha256 } from "../../model/hash";
import { cpuLevelOfBuild, headerOf } from "../installer/release";
import type { Hardware, Installed } from "./firmware";
import { connect } from "./interfaces";
import type { Loaded } from "./ipxe";
import { readArguments, valuesOf } from "./profiles";
import { Stall } from "./stall";

const LIVE_MEMORY_MIB = 2048;

export function install(hardware: Hardware, { kernel, args, initrds }: Loaded): void {
  const halt = (reason: string): never => {
    throw new Stall(reason, true);
  };
  const required = (name: string): string => valuesOf(args, name).at(-1) ?? halt(`the kernel has no ${name} argument`);
  const { kind, build } = headerOf(kernel) ?? halt("the kernel is damaged");
  if (kind !== "kernel") halt("the kernel is damaged");
  const level = cpuLevelOfBuild(build);
  if (hardware.cpuLevel < level) halt(`Fatal glibc error: CPU does not support x86-64-v${level}`);

  // UEFI's loader passes on only the initrd that the command line names.
  const initrd =
    hardware.firmware === "uefi" ? initrds.get(valuesOf(args, "initrd")[0] ?? "") : [...initrds.values()][0];
  const initramfs = initrd && headerOf(initrd);
  if (initramfs?.kind !== "initramfs") halt("Kernel panic: unable to mount root fs, for want of an initramfs");
  if (initramfs?.build !== build) halt("the kernel and the initramfs are of different builds");
  if (hardware.memoryMiB < LIVE_MEMORY_MIB) halt("out of memory while unpacking the rootfs");

  const { link } = connect(hardware, readArguments(args));
  const rootfsUrl = required("coreos.live.rootfs_url");
  link.download(rootfsUrl, {}, "HEAD");
  if (sha256(link.download(rootfsUrl)) !== initramfs?.rootfsSha256)
    halt("the rootfs does not match the initramfs's hash");

  const device = required("coreos.inst.install_dev");
  const disk =
    hardware.disks.find((each) => [each.device, each.link].includes(device)) ??
    halt(`there is no disk ${device} to install to`);
  const ignition = link.download(required("coreos.inst.ignition_url")).toString();
  const networkArgs = args.filter((arg) => /^(ip|nameserver|ifname|bond|vlan)=/.test(arg));
  disk.medium.installed = { build, networkArgs, ignition } satisfies Installed;
}
