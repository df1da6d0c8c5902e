import { applyPending } from "./configure";
import { ApiError } from "./errors";
import { bridgeMtu, CPU_TYPE_FLAGS, findVolume, type Host } from "./host";
import { requireDevices } from "./mappings";
import type { Call } from "./router";
import type { Vm } from "./vm";

type Place = Pick<Call, "host" | "world">;

/** What QEMU prints before it gives up. */
export function qemuComplaint(host: Host, vm: Vm): string | undefined {
  const nic = vm.nics.find(({ bridge }) => bridge && !host.bridges.some(({ name }) => name === bridge));
  if (nic) return `bridge '${nic.bridge}' does not exist`;
  const flag = CPU_TYPE_FLAGS[vm.cpuType]?.find((needed) => !host.cpuFlags.includes(needed));
  if (flag) return `kvm: warning: host doesn't support requested feature: ${flag}`;
  if (vm.memoryBytes > host.memoryBytes) return "kvm: cannot set up guest memory 'pc.ram': Cannot allocate memory";
  return undefined;
}

function checkMtus(host: Host, vm: Vm): void {
  for (const { device, bridge, mtu } of vm.nics) {
    if (mtu === undefined || !host.bridges.some(({ name }) => name === bridge)) continue;
    if (mtu < 576) throw new ApiError(`netdev ${device}: MTU '${mtu}' is smaller than the IP minimum MTU '576'`);
    if (mtu > bridgeMtu(host, bridge))
      throw new ApiError(`netdev ${device}: MTU '${mtu}' is bigger than the bridge MTU '${bridgeMtu(host, bridge)}'`);
  }
}

export function start({ host, world }: Place, vm: Vm, log: (line: string) => void): void {
  if (vm.config.lock) throw new ApiError(`VM is locked (${vm.config.lock})`);
  if (vm.running) throw new ApiError(`VM ${vm.id} already running`);
  applyPending(host, vm);
  if (!host.cpuFlags.some((flag) => flag === "vmx" || flag === "svm")) {
    throw new ApiError(
      "KVM virtualisation configured, but not available. Either disable in VM configuration or enable in BIOS.",
    );
  }
  if (vm.vcpus > host.cpus) throw new ApiError(`MAX ${host.cpus} vcpus allowed per VM on this node`);
  for (const [device, { file, iothread }] of vm.drives) {
    if (file?.includes(":") && !findVolume(host, file)) throw new ApiError(`volume '${file}' does not exist`);
    if (iothread === "1" && device.startsWith("scsi") && vm.config.scsihw !== "virtio-scsi-single") {
      log("WARN: iothread is only valid with virtio disk or virtio-scsi-single controller, ignoring");
    }
  }
  if (vm.firmware === "uefi" && !vm.config.efidisk0) log("WARN: no efidisk configured! Using temporary efivars disk.");
  requireDevices(world, vm);
  checkMtus(host, vm);
  const complaint = qemuComplaint(host, vm);
  if (complaint) {
    log(complaint);
    throw new ApiError("start failed: QEMU exited with code 1");
  }
  vm.running = true;
  vm.pid += 1;
  vm.startedAt = world.clock.now().getTime();
  world.emit("start", vm);
}

export function stop({ host, world }: Place, vm: Vm): void {
  if (!vm.running) return;
  vm.running = false;
  applyPending(host, vm);
  world.emit("stop", vm);
}
