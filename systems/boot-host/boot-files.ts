/** This module renders the files that take a machine from its first packet to its role's Ignition config. */
import { toNetmask } from "../../model/ipv4";
import type { NodeNetwork } from "../../model/node-network";
import type { Role, StaticNetwork } from "../../model/topology";
import { hyphenated, renderNetworkArguments } from "./network/arguments";
import { type MachineNetwork, renderNetworkFiles } from "./network/files";

export const IMAGE_KINDS = ["kernel", "initramfs", "rootfs"] as const;
export type ImageKind = (typeof IMAGE_KINDS)[number];

/** What a boot host must know of a node. */
export interface BootNode {
  /** The short host name. */
  readonly name: string;
  /** The full host name, which the node gives itself. */
  readonly fqdn: string;
  /** It decides which Ignition config the node gets. */
  readonly role: Role;
  /** The node's address in the machine network. */
  readonly ip: string;
  /** The MAC address by which the node finds its boot script. */
  readonly mac: string;
  /** The disk that is wiped and installed to. */
  readonly installDisk: string;
  /** The node's MTU, bond, VLAN and further addresses. @default - one plain port */
  readonly network?: NodeNetwork;
  /** The kernel arguments that the installed system has from its first start. @default - none */
  readonly kernelArguments?: readonly string[];
}

export const imagePath = (kind: string): string => `images/${kind}`;
export const rolePath = (role: Role): string => `${role}.ign`;
export const scriptPath = (mac: string): string => `hosts/${hyphenated(mac)}.ipxe`;
export const wrapperPath = (name: string): string => `nodes/${name}.ign`;
export const isoPath = (name: string): string => `nodes/${name}.iso`;

const lines = (...parts: string[]): string => `${parts.join("\n")}\n`;

/** OPNsense hands out one boot file for all nodes, so this script picks each node's own by its MAC. */
export function renderDispatcher(bootUrl: string): string {
  return lines("#!ipxe", `chain ${bootUrl}/hosts/\${netX/mac:hexhyp}.ipxe`);
}

export function renderNodeScript(node: BootNode, bootUrl: string, network?: StaticNetwork): string {
  const kernelArguments = [
    // UEFI finds the initramfs only by this name.
    "initrd=main",
    `coreos.live.rootfs_url=${bootUrl}/${imagePath("rootfs")}`,
    `coreos.inst.install_dev=${node.installDisk}`,
    `coreos.inst.ignition_url=${bootUrl}/${wrapperPath(node.name)}`,
    ...renderNetworkArguments(node, network),
  ];
  return lines(
    "#!ipxe",
    `kernel ${bootUrl}/${imagePath("kernel")} ${kernelArguments.join(" ")}`,
    `initrd --name main ${bootUrl}/${imagePath("initramfs")}`,
    "boot",
  );
}

/**
 * Renders the script inside a boot ISO. It finds the port with the node's MAC among the first eight, and keeps trying:
 * iPXE gives up sooner than a switch port may start to forward, and UEFI does not come back to a CD that has failed.
 */
export function renderIsoScript(node: BootNode, bootUrl: string, network: StaticNetwork): string {
  const ports = [0, 1, 2, 3, 4, 5, 6, 7].map((index) => `net${index}`);
  const vlan = node.network?.vlan;
  return lines(
    "#!ipxe",
    ...ports.map((port) => `iseq \${${port}/mac} ${node.mac} && set port ${port} ||`),
    "isset ${port} || goto stranger",
    ...(vlan === undefined ? [] : [`vcreate --tag ${vlan} \${port}`, `set port \${port}-${vlan}`]),
    `set \${port}/ip ${node.ip}`,
    `set \${port}/netmask ${toNetmask(network.cidr)}`,
    `set \${port}/gateway ${network.gateway}`,
    `set dns ${network.dnsServers[0] ?? network.gateway}`,
    "ifopen ${port}",
    ":again",
    `chain ${bootUrl}/${scriptPath(node.mac)} ||`,
    "imgfree",
    "sleep 5",
    "goto again",
    ":stranger",
    `echo This ISO is for ${node.name}, but no port has its MAC ${node.mac}.`,
    "sleep 60",
  );
}

export function ignitionFile(path: string, content: string, mode = 0o644): object {
  return { path, mode, overwrite: true, contents: { source: `data:,${encodeURIComponent(content)}` } };
}

export function chronyFile(ntpServers: readonly string[]): object {
  const servers = ntpServers.map((server) => `server ${server} iburst`);
  return ignitionFile(
    "/etc/chrony.conf",
    lines(...servers, "driftfile /var/lib/chrony/drift", "makestep 1.0 3", "rtcsync"),
  );
}

/**
 * The wrapper names the node and merges its role's config, checked by hash. Every supported release reads spec 3.2.0,
 * and also 3.3.0, which kernel arguments need.
 */
export function renderWrapper(
  node: BootNode,
  bootUrl: string,
  roleSha512: string,
  ntpServers: readonly string[],
  machine: MachineNetwork,
): string {
  const merge = [{ source: `${bootUrl}/${rolePath(node.role)}`, verification: { hash: `sha512-${roleSha512}` } }];
  // The other roles get their time servers from a MachineConfig, which bootstrap never applies to itself.
  const chrony = node.role === "bootstrap" && ntpServers.length > 0 ? [chronyFile(ntpServers)] : [];
  const network = renderNetworkFiles(node, machine).map(({ path, content, mode }) => ignitionFile(path, content, mode));
  const files = [ignitionFile("/etc/hostname", `${node.fqdn}\n`), ...chrony, ...network];
  const kernelArguments = node.kernelArguments?.length
    ? { shouldExist: [...new Set(node.kernelArguments)] }
    : undefined;
  const ignition = { version: kernelArguments ? "3.3.0" : "3.2.0", config: { merge } };
  return lines(JSON.stringify({ ignition, kernelArguments, storage: { files } }));
}
