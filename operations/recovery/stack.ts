/** This module reads from a synthesized stack which clusters, nodes and VMs it declares. */
import { SiteError } from "../../model/errors";
import { type Json, valueAt } from "../../model/json";
import { admission, installation } from "../../systems/okd/attributes";
import { bootHost } from "../../systems/boot-host/attributes";

/** This is the content of cdk.tf.json. */
export interface StackConfig extends Json {
  resource?: Record<string, Record<string, Json>>;
}

export interface DeclaredVm {
  /** This is the resource's address, without an index. */
  readonly address: string;
  readonly name: string;
  /** The id is absent where Proxmox picks it, or only Terraform knows it. */
  readonly id?: number;
  readonly mac?: string;
  /** This is a key of the provider's `proxmox` map. */
  readonly proxmox: string;
}

export interface DeclaredNode {
  /** The node's own resources share this name. */
  readonly key: string;
  readonly name: string;
  readonly role: string;
  readonly ip?: string;
  readonly vm?: DeclaredVm;
}

export interface DeclaredCluster {
  readonly domain: string;
  readonly apiAddress: string;
  readonly nodes: readonly DeclaredNode[];
}

export const listBlocks = (config: StackConfig, type: string): [string, Json][] =>
  Object.entries(config.resource?.[type] ?? {});

/** Returns undefined for an expression, whose value only Terraform knows. */
const plain = (value: unknown): string | undefined =>
  typeof value === "string" && !value.includes("${") ? value : undefined;

function findVm(config: StackConfig, follower: unknown): DeclaredVm | undefined {
  const address = plain(valueAt(follower, "vm.address"))?.replace(/\[0\]$/, "");
  if (!address) return undefined;
  const block = valueAt(config.resource, address);
  const id = valueAt(block, "vm_id");
  return {
    address,
    name: String(valueAt(block, "name")),
    id: typeof id === "number" ? id : undefined,
    mac: plain(valueAt(block, "network_device.0.mac_address")),
    proxmox: String(valueAt(follower, "vm.proxmox")),
  };
}

export function listClusters(config: StackConfig): DeclaredCluster[] {
  return listBlocks(config, installation.type).map(([key, block]) => {
    const domain = String(valueAt(block, "identity.domain"));
    const apiAddress = plain(block.api_address);
    if (!apiAddress)
      throw new SiteError(`Only Terraform knows the API address of ${domain}.`, "Give it as a plain value to recover.");
    const nodes = listBlocks(config, admission.type)
      .filter(([, each]) => each.cluster === key)
      .map(([name, each]) => ({
        key: name,
        name: String(each.name),
        role: String(each.role),
        ip: plain(each.ip),
        vm: findVm(config, config.resource?.okdsite_node?.[name]),
      }));
    return { domain, apiAddress, nodes };
  });
}

/** Lists the boot hosts that the stack creates, each with the name that its resources share. */
export function listCreatedHosts(config: StackConfig): { key: string; vm: DeclaredVm }[] {
  return listBlocks(config, bootHost.type).flatMap(([key, block]) => {
    const vm = findVm(config, block);
    return vm ? [{ key, vm }] : [];
  });
}
