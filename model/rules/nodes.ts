import { type Finding, error, warning } from "../findings";
import { isAtLeast } from "../release";
import { quoted } from "../site/secrets";
import {
  type Node,
  type Size,
  type Topology,
  listMachines,
  countWorkers,
  defaultInstallDisk,
  findSettingPath,
} from "../topology";
import { repeats } from "./repeats";
import { listServers } from "./servers";

const RESERVED_NAMES = new Set(["api", "api-int", "apps", "localhost", "boot-host"]);
const VM_KEYS = [
  "vmId",
  "proxmoxNode",
  "cores",
  "memoryMiB",
  "diskGiB",
  "datastore",
  "dataDisksGiB",
  "pciDevices",
] as const;
const PARTITION = /^\/dev\/([shv]d[a-z]+\d+|(nvme\d+n|mmcblk)\d+p\d+|disk\/.*-part\d+)$/;

export function* nodeRules(topology: Topology): Generator<Finding> {
  yield* nameRules(topology);
  yield* countRules(topology);
  const machines = listMachines(topology);
  for (const [machine, earlier] of repeats(machines, ({ mac }) => mac)) {
    if (machine.name === earlier.name) continue;
    yield error(
      "mac-duplicate",
      `${machine.path}.mac`,
      `${machine.mac} is also the MAC of ${earlier.name}.`,
      "Give each machine its own.",
    );
  }
  for (const [machine, earlier] of repeats(machines, ({ vm }) => vm?.id)) {
    if (machine.name === earlier.name) continue;
    yield error(
      "vm-id-duplicate",
      `${machine.path}.vmId`,
      `${machine.vm?.id} is also the VM id of ${earlier.name}.`,
      "Set another vmId on the newer one.",
    );
  }
  yield* sizeRules(topology);
  for (const node of topology.nodes) yield* node.vm ? vmRules(node) : bareMetalRules(node);
}

function* nameRules({ site, domain, nodes }: Topology): Generator<Finding> {
  if (site.name.length > 54)
    yield error(
      "name-length",
      "name",
      `${quoted(site.name)} has ${site.name.length} characters.`,
      "Shorten it: the installer accepts at most 54.",
    );
  if (/(^|\.)local$/.test(site.baseDomain)) {
    yield warning(
      "domain-local",
      "baseDomain",
      `${site.baseDomain} ends in .local, which some clients resolve by mDNS only.`,
      "Prefer a domain that you own, or one under .internal.",
    );
  }
  for (const { path, host } of listServers(site).filter((server) => `.${server.host}`.endsWith(`.apps.${domain}`))) {
    yield error(
      "name-under-apps",
      path,
      `${host} lies under *.apps.${domain}, which resolves to the cluster's routers.`,
      "Give the server a name outside it, or use its address.",
    );
  }
  for (const { name, fqdn, path } of nodes) {
    if (RESERVED_NAMES.has(name))
      yield error("name-reserved", path, `${name} is a name that the site uses itself.`, "Rename the node.");
    if (fqdn.length > 63 && site.name.length <= 54)
      yield error(
        "name-length",
        path,
        `${fqdn} has ${fqdn.length} characters, and a node's name may have 63.`,
        `Shorten ${name} or ${domain}.`,
      );
  }
  for (const [node, earlier] of repeats(nodes, ({ name }) => name)) {
    yield error(
      "name-duplicate",
      node.path,
      `${node.name} is also the name of ${earlier.path}.`,
      "Rename one of them.",
    );
  }
}

function* countRules({ masters, workers, mastersSchedulable }: Topology): Generator<Finding> {
  if (masters.length === 0) {
    yield error("control-plane-count", "controlPlane.nodes", "has no node.", "List one node, or three.");
  } else if (masters.length % 2 === 0) {
    yield warning(
      "control-plane-count",
      "controlPlane.nodes",
      `has ${masters.length} nodes, and etcd survives no more failures than with ${masters.length - 1}.`,
      "Use one node, or three.",
    );
  }
  if (mastersSchedulable) return;
  const fix = "Add workers, or set controlPlane.schedulable to true.";
  const { all, untainted } = countWorkers(workers);
  const worker = untainted < all ? "worker without a taint" : "worker";
  if (untainted === 0) {
    yield error(
      "no-router-node",
      "controlPlane.schedulable",
      `is false and there is no ${worker}, so ${workers.some(({ ingress }) => ingress) ? "OKD's monitoring" : "routers"} cannot run.`,
      fix,
    );
  } else if (masters.length === 1) {
    yield error(
      "no-router-node",
      "controlPlane.schedulable",
      "is false, and the installer pins the router to a single control-plane node.",
      "Leave it out, or use three control-plane nodes.",
    );
  } else if (untainted === 1) {
    yield error(
      "one-router-node",
      "controlPlane.schedulable",
      `is false and there is one ${worker}. OKD spreads its monitoring over two nodes, so the install would never finish.`,
      "Add a second worker, or leave controlPlane.schedulable out. An installed cluster then keeps its setting.",
    );
  }
}

function minimumSize({ role }: Node, { site, masters }: Topology): Size {
  if (role === "worker") return { cores: 2, memoryMiB: 8192, diskGiB: 100 };
  return role === "master" && masters.length === 1
    ? { cores: isAtLeast(site.release, 4, 22) ? 4 : 8, memoryMiB: 16_384, diskGiB: 120 }
    : { cores: 4, memoryMiB: 16_384, diskGiB: 100 };
}

function* sizeRules(topology: Topology): Generator<Finding> {
  // A size that a whole pool sets is reported once, not for each of its nodes.
  const reported = new Set<string>();
  for (const node of topology.nodes) {
    const minimum = minimumSize(node, topology);
    for (const key of ["cores", "memoryMiB", "diskGiB"] as const) {
      if (!node.vm || node.vm[key] >= minimum[key]) continue;
      const path = findSettingPath(node, key);
      if (reported.has(path)) continue;
      reported.add(path);
      yield warning(
        "node-size",
        path,
        `${node.vm[key]} is below OKD's minimum of ${minimum[key]}.`,
        "Raise it, or expect a slow or failing install.",
      );
    }
  }
}

function* vmRules(node: Node): Generator<Finding> {
  if (
    node.installDisk !== defaultInstallDisk(node.vm) &&
    (!node.installDisk.startsWith("/dev/disk/") || PARTITION.test(node.installDisk))
  ) {
    yield error(
      "install-disk",
      `${node.path}.installDisk`,
      `${node.installDisk} is not a VM's system disk${node.installDisk === "/dev/sda" ? " on every boot, once it has data disks" : ""}.`,
      "Leave installDisk out.",
    );
  }
}

function* bareMetalRules({ path, settings }: Node): Generator<Finding> {
  if (!settings.mac)
    yield error(
      "bare-metal",
      `${path}.mac`,
      "is missing, and a physical machine's cannot be derived.",
      "Give the MAC of the port that it boots from.",
    );
  if (!settings.installDisk?.startsWith("/dev/")) {
    yield error(
      "bare-metal",
      `${path}.installDisk`,
      "must name the disk to wipe; it is never guessed on a physical machine.",
      "Give a device such as /dev/nvme0n1 or /dev/disk/by-id/...",
    );
  }
  if (PARTITION.test(settings.installDisk ?? ""))
    yield error(
      "install-disk",
      `${path}.installDisk`,
      `${settings.installDisk} is a partition.`,
      "Name the whole disk.",
    );
  if (/^\/dev\/[sh]d[a-z]+$/.test(settings.installDisk ?? ""))
    yield warning(
      "install-disk",
      `${path}.installDisk`,
      `${settings.installDisk} can be another disk at each start on a machine with several, and that disk is wiped.`,
      "Give the disk's path under /dev/disk/by-id. For a machine with one disk, add install-disk to skipChecks.",
    );
  for (const key of VM_KEYS.filter((each) => settings[each] !== undefined)) {
    yield warning("ignored-key", `${path}.${key}`, "has no effect on a physical machine.", "Remove it.");
  }
}
