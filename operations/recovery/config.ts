/**
 * This module cuts a stack down to what exists. Applying the result records the bundled provider's resources and
 * imports the VMs. Whatever it leaves out, the next deploy creates.
 */
import { SiteError } from "../../model/errors";
import { type Json, isJsonObject } from "../../model/json";
import { bootFiles, bootHost, bootIso } from "../../systems/boot-host/attributes";
import { admission, cluster, node } from "../../systems/okd/attributes";
import { vmHa } from "../../systems/proxmox/attributes";
import type { FoundCluster, FoundNode, FoundVm } from "./proof";
import { VM_TYPE } from "../../systems/proxmox/review";
import { type DeclaredVm, type StackConfig, listBlocks } from "./stack";

export interface FoundHost {
  /** The boot host's resources share this name. */
  readonly key: string;
  readonly vm: DeclaredVm;
  readonly found?: FoundVm;
}

export interface FoundStack {
  readonly clusters: readonly FoundCluster[];
  readonly hosts: readonly FoundHost[];
}

export interface RecoveryConfig {
  readonly config: StackConfig;
  /** These resources are neither the library's nor VMs of the site, so nothing here knows how to find them. */
  readonly foreign: readonly string[];
}

type Blocks = Map<string, Json>;

const isOurs = (address: string): boolean => /^(okdsite_|proxmox_download_file\.)/.test(address);

function refersTo(value: unknown, address: string): boolean {
  const expressions = JSON.stringify(value).match(/\$\{.*?\}/g) ?? [];
  return expressions.some((each) => each.split(/[^\w.-]+/).some((word) => `${word}.`.startsWith(`${address}.`)));
}

/** The next deploy retires a bootstrap node that is still there, as it would have with the lost state. */
function keepBootstrap(blocks: Blocks, { key, found }: FoundNode): void {
  for (const [address, block] of blocks) {
    if (![key, `${key}_iso`].includes(address.split(".")[1] ?? "")) continue;
    if (found) block.count = 1;
    else blocks.delete(address);
  }
}

function keepNode(blocks: Blocks, { key, name, vm, found, hasJoined }: FoundNode): void {
  if (hasJoined) {
    // The node stays without its VM, so that the next plan reports the loss and asks for a new generation.
    if (vm && !found) replaceInstance(blocks, vm);
    return;
  }
  if (!found) for (const address of [`${bootIso.type}.${key}_iso`, `${admission.type}.${key}`]) blocks.delete(address);
  blocks.delete(`${node.type}.${key}`);
  for (const [address, block] of blocks) {
    if (!address.startsWith(`${cluster.type}.`)) continue;
    for (const byName of Object.values(block)) if (isJsonObject(byName)) delete byName[name];
  }
}

function replaceInstance(blocks: Blocks, { address, id = 0 }: DeclaredVm): void {
  for (const [key, block] of blocks) {
    const text = JSON.stringify(block)
      .replaceAll(`\${${address}.id}`, `${id}`)
      .replaceAll(`\${${address}.vm_id}`, `${id}`);
    blocks.set(key, JSON.parse(text) as Json);
  }
}

/** With every change ignored, the import is all that Terraform does to the VM. */
function renderImport(declared: Json, address: string, found: FoundVm): { block: Json; order: Json } {
  const { provider, depends_on } = declared;
  const isCounted = declared.count !== undefined;
  const block = { provider, depends_on, node_name: found.node, lifecycle: { ignore_changes: "all" } };
  return {
    block: { ...block, ...(isCounted && { count: 1 }) },
    order: { to: isCounted ? `${address}[0]` : address, id: `${found.node}/${found.vmid}` },
  };
}

function requireSelfContained(blocks: Blocks, dropped: readonly string[]): void {
  for (const [address, block] of blocks) {
    const source = dropped.find((each) => refersTo(block, each));
    if (!source) continue;
    throw new SiteError(
      `${address} takes a value from ${source}, which a recovery cannot find again.`,
      "Give that value as a plain one or a variable, recover, and then import that resource.",
    );
  }
}

/** `recoverable` lists the resource types that can be recorded. */
export function renderRecoveryConfig(
  stack: StackConfig,
  { clusters, hosts }: FoundStack,
  recoverable: readonly string[],
): RecoveryConfig {
  const all: Blocks = new Map(
    Object.keys(stack.resource ?? {}).flatMap((type) =>
      listBlocks(stack, type).map(([name, block]): [string, Json] => [`${type}.${name}`, structuredClone(block)]),
    ),
  );
  const blocks: Blocks = new Map([...all].filter(([address]) => recoverable.includes(address.split(".")[0] ?? "")));
  const machines = [...clusters.flatMap(({ nodes }) => nodes), ...hosts];
  for (const { key, found } of machines) if (!found) blocks.delete(`${vmHa.type}.${key}`);
  for (const each of clusters.flatMap(({ nodes }) => nodes))
    (each.role === "bootstrap" ? keepBootstrap : keepNode)(blocks, each);
  // The key to a created boot host is lost, so the next deploy builds that host again.
  for (const { key } of hosts) for (const { type } of [bootHost, bootFiles]) blocks.delete(`${type}.${key}`);

  const imports = machines.flatMap(({ vm, found }) => {
    if (!vm || !found) return [];
    const { block, order } = renderImport(all.get(vm.address) ?? {}, vm.address, found);
    blocks.set(vm.address, block);
    return [order];
  });
  const modules = Object.keys(stack.module ?? {}).map((name) => `module.${name}`);
  const dropped = [...[...all.keys()].filter((address) => !blocks.has(address)), ...modules];
  const withoutDropped = (section: unknown): Json =>
    Object.fromEntries(
      Object.entries(section ?? {}).filter(([, each]) => !dropped.some((address) => refersTo(each, address))),
    );
  const resource: Record<string, Record<string, Json>> = {};
  for (const [address, block] of blocks) {
    const [type = "", name = ""] = address.split(".");
    delete block.provisioner;
    if (type !== VM_TYPE) delete block.lifecycle;
    if (Array.isArray(block.depends_on))
      block.depends_on = block.depends_on.filter((each) => !dropped.includes(String(each).replace(/^\$\{|\}$/g, "")));
    (resource[type] ??= {})[name] = block;
  }
  requireSelfContained(blocks, dropped);

  const { terraform, provider, variable, data } = stack;
  const sections = { locals: withoutDropped(stack.locals), output: withoutDropped(stack.output), import: imports };
  const declaredVms = machines.map(({ vm }) => vm?.address);
  return {
    config: {
      ...{ terraform, provider, variable, data, resource },
      ...Object.fromEntries(Object.entries(sections).filter(([, section]) => Object.keys(section).length > 0)),
    },
    foreign: dropped.filter((address) => !isOurs(address) && !declaredVms.includes(address)),
  };
}
