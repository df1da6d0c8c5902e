import { accessCheck } from "../../../../checks/access";
import { CannotTell, type Check, type Checks, fault, faultIf } from "../../../../checks/check";
import { needed } from "../../../../checks/survey";
import { isAtLeast } from "../../../../model/release";
import type { PROXMOX_RULES } from "../../../../model/rules/live-catalog";
import { type Machine, type Node, listMachines } from "../../../../model/topology";
import { AccessError } from "../../../../net/credentials";
import { bridgeMtu, missingBridge, vlanNotOnBridge } from "./bridges";
import { type Guest, otherGuests } from "./guests";
import { haCannotMove, haWithoutQuorum } from "./ha";
import * as hosts from "./hosts";
import { missingPciDevice, pciDeviceTaken } from "./pci";
import { missingPool } from "./pool";
import { missingPrivilege } from "./privileges";
import { get, hostStates, isVirtual, login } from "./questions";
import { contentCheck, fullDatastore, missingDatastore, slowDisk } from "./storage";

const describe = ({ type, vmid, name, node }: Guest): string =>
  `${type === "lxc" ? "container" : "VM"} ${vmid}${name ? ` (${name})` : ""} on ${node}`;

const oldProxmox: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    const { version } = await survey.ask(login);
    if (!isAtLeast(version, 8, 0))
      yield fault("proxmox", `Proxmox VE ${version} is too old: 8.0 or later is needed.`, "Upgrade it.");
    else if (survey.topology.bootVm && !isAtLeast(version, 8, 4)) {
      yield fault(
        "bootHost.ip",
        `Proxmox VE ${version} cannot import the boot host's disk image: that takes 8.4 or later.`,
        "Upgrade it, or give bootHost an existing web server.",
      );
    } else if (!isAtLeast(version, 8, 4)) {
      const node = (await needed(survey, survey.topology.nodes)).find(({ vm, firmware }) => vm && firmware === "uefi");
      if (!node) return;
      // qemu-server 8.3.10 came as an update to 8.3, so a host on 8.3 may or may not have it, and gets a warning.
      yield faultIf(
        !isAtLeast(version, 8, 3),
        `${node.path}.firmware`,
        `UEFI needs an RNG device on ${node.name}, which only root may add before qemu-server 8.3.10, and Proxmox VE is at ${version}.`,
        "Upgrade it to 8.4 or later, or use firmware: bios.",
      );
    }
  },
};

const vmIdTaken: Check = {
  // The plan makes this check, and knows from the state which VMs are the site's.
  gates: ["resource"],
  async *findProblems(survey) {
    const { strangers, undecided } = await survey.ask(otherGuests);
    for (const { vm, name, path } of (await needed(survey, listMachines(survey.topology))).filter(isVirtual)) {
      const other = strangers.find(({ vmid }) => vmid === vm.id);
      if (other)
        yield fault(`${path}.vmId`, `The VM id of ${name} is taken by ${describe(other)}.`, "Set another vmId for it.");
    }
    const [open] = undecided;
    if (open)
      throw new CannotTell(
        `Proxmox ${open.lock === "create" ? "is still creating" : "has no name for"} ${describe(open)}.`,
      );
  },
};

function listPorts({
  name,
  path,
  mac,
  network,
}: Machine & Pick<Node, "network">): Record<"name" | "path" | "mac", string>[] {
  const further = (network?.addresses ?? []).flatMap((address) =>
    address.mac ? [{ name: `${name} on ${address.name}`, path: `${path}.macs.${address.name}`, mac: address.mac }] : [],
  );
  return [{ name, path: `${path}.mac`, mac }, ...further];
}

const macTaken: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    const [{ strangers }, states] = await Promise.all([survey.ask(otherGuests), survey.ask(hostStates)]);
    // A physical machine is skipped, since a VM with its MAC is that machine itself.
    const virtual = (await needed(survey, listMachines(survey.topology))).filter(isVirtual);
    const ports = new Map(virtual.flatMap(listPorts).map((port) => [port.mac, port]));
    // Proxmox has no list of MACs, so each of the others' configurations is read.
    const others = strangers.filter(({ template, node }) => !template && states.get(node) === "online");
    const configs = await Promise.all(
      others.map(({ node, type, vmid }) =>
        get<Record<string, unknown>>(survey, `/nodes/${node}/${type}/${vmid}/config`).catch((error: unknown) => {
          if (error instanceof AccessError && error.kind === "missing") return {};
          throw error;
        }),
      ),
    );
    for (const [index, other] of others.entries()) {
      for (const [key, value] of Object.entries(configs[index] ?? {})) {
        const mac = /^net\d+$/.test(key) ? /(\w\w:){5}\w\w/.exec(String(value))?.[0] : undefined;
        const port = ports.get(mac?.toLowerCase() ?? "");
        if (!port) continue;
        yield fault(
          port.path,
          `The MAC of ${port.name}, ${port.mac}, is taken by ${describe(other)}.`,
          "Remove that guest if it is left from an earlier attempt, or set another mac: it would get the node's address and installer.",
        );
      }
    }
  },
};

export const proxmoxChecks: Checks<typeof PROXMOX_RULES> = {
  "proxmox-unreachable": accessCheck("proxmox", "unreachable", login),
  "proxmox-untrusted": accessCheck("proxmox", "untrusted", login),
  "proxmox-login": accessCheck("proxmox", "login", login),
  "old-proxmox": oldProxmox,
  "missing-privilege": missingPrivilege,
  "missing-host": hosts.missingHost,
  "host-offline": hosts.hostOffline,
  "missing-bridge": missingBridge,
  "vlan-not-on-bridge": vlanNotOnBridge,
  "bridge-mtu": bridgeMtu,
  "missing-datastore": missingDatastore,
  "no-images-content": contentCheck("images", "Disk image"),
  "no-import-content": contentCheck("import", "Import", ({ bootVm }) => bootVm !== undefined),
  "no-iso-content": contentCheck("iso", "ISO image", ({ backends }) => !backends.dhcp),
  "missing-pool": missingPool,
  "missing-pci-device": missingPciDevice,
  "pci-device-taken": pciDeviceTaken,
  "ha-cannot-move": haCannotMove,
  "ha-without-quorum": haWithoutQuorum,
  "no-kvm": hosts.noKvm,
  "old-cpu": hosts.oldCpu,
  "too-few-cpus": hosts.tooFewCpus,
  "low-memory": hosts.lowMemory,
  "full-datastore": fullDatastore,
  "slow-disk": slowDisk,
  "vm-id-taken": vmIdTaken,
  "mac-taken": macTaken,
  "clock-skew": hosts.clockSkew,
};
