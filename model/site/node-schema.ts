/** The keys of a node, and of the pools that hold nodes. */
import * as z from "zod";
import * as field from "./fields";
import { nodeNetworkKeys } from "./network-schema";
import { kernelArgumentList, labelValue, taint } from "./node-fields";

type OptionalNumber = z.ZodOptional<z.ZodType<number, number>>;

const sizes = (
  cores: string,
  memory: string,
  disk: string,
): Record<"cores" | "memoryMiB" | "diskGiB", OptionalNumber> => ({
  cores: field.whole(1, 1024).optional().describe(`Virtual CPUs. Default: ${cores}.`),
  memoryMiB: field.whole(512, 16_777_216).optional().describe(`Memory in MiB. Default: ${memory}.`),
  diskGiB: field.whole(8, 1_048_576).optional().describe(`Size of the system disk in GiB. Default: ${disk}.`),
});

export const placement = {
  mac: field.mac.optional().describe("MAC address. Default: derived from the full name."),
  vmId: field.vmId.optional().describe("Proxmox VM id. Default: derived from the full name."),
  proxmoxNode: field.identifier.optional().describe("The Proxmox host that runs the VM. Default: proxmox.node."),
};

const datastore = field.identifier.optional();
const dataDisksGiB = field.listOf(field.whole(1, 1_048_576)).optional();
const pciDevices = field.listOf(field.identifier).optional();
const labels = z.record(z.string(), labelValue).optional();
const taints = field.listOf(taint).optional();
const kernelArguments = kernelArgumentList.optional();

const nodeDetails = z.strictObject({
  ip: field.address.describe("The node's address in the machine network."),
  ...placement,
  ...sizes("its pool's; 4 for bootstrap", "its pool's; 16384 for bootstrap", "its pool's; 120 for bootstrap"),
  datastore: datastore.describe("Storage for the VM's disks. Default: its pool's, else proxmox.datastore."),
  dataDisksGiB: dataDisksGiB.describe("Sizes of extra, empty disks. Default: its pool's."),
  pciDevices: pciDevices.describe("Proxmox's resource mappings of PCI devices to pass through. Default: its pool's."),
  labels: labels.describe("Labels of the Node, in addition to its pool's."),
  taints: taints.describe("Taints of the Node as KEY[=VALUE]:EFFECT, in addition to its pool's."),
  kernelArguments: kernelArguments.describe("Kernel arguments of the installed system, after its pool's."),
  ...nodeNetworkKeys,
  bareMetal: field.flag.optional().describe("A physical machine: no VM is made. Needs mac and installDisk."),
  installDisk: field.absolutePath
    .optional()
    .describe("The disk that is wiped and installed to. Default: a VM's first disk."),
  firmware: field.firmware
    .optional()
    .describe("How the machine boots. Default: proxmox.firmware for a VM, uefi for bare metal."),
  generation: field
    .whole(1, 1_000_000)
    .optional()
    .describe("Raise it to wipe and rebuild the node, data disks included. Default: 1."),
});

export const node = z.preprocess(
  (value: string | z.input<typeof nodeDetails>) =>
    typeof value === "string" || typeof value === "number" ? { ip: value } : value,
  nodeDetails,
);
const nodes = z.record(z.string(), node).describe("The nodes by name: an address, or details.");

const sharedByPool = {
  datastore: datastore.describe("Storage for the VMs' disks. Default: proxmox.datastore."),
  dataDisksGiB: dataDisksGiB.describe("Sizes of each VM's extra, empty disks."),
  pciDevices: pciDevices.describe("Proxmox's resource mappings of PCI devices to pass through to each VM."),
  labels: labels.describe("Labels of each Node."),
  taints: taints.describe("Taints of each Node, as KEY[=VALUE]:EFFECT."),
  kernelArguments: kernelArguments.describe("Kernel arguments of each installed system."),
};

export const controlPlane = z.strictObject({
  nodes,
  ...sizes("4, or 8 for a single node", "16384", "120"),
  ...sharedByPool,
  schedulable: field.flag
    .optional()
    .describe("Runs ordinary pods too. Default: true with fewer than two untainted workers, or with a single node."),
});

export const workers = z.strictObject({ nodes: nodes.default({}), ...sizes("4", "8192", "120"), ...sharedByPool });

export const pools = z.record(
  z.string(),
  workers.extend({
    ingress: field.flag.default(false).describe("The routers run here, and only here do ports 80 and 443 lead."),
  }),
);
