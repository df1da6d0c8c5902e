/** This module adds to a recovered state what an import of bpg/proxmox leaves out, so that no plan changes a VM for it. */
import { type Json, valueAt } from "../../model/json";
import { member } from "../../systems/proxmox/vm-changes";
import type { FoundStack } from "./config";
import type { FoundVm } from "./proof";
import { VM_TYPE } from "../../systems/proxmox/review";
import type { StackConfig } from "./stack";

interface StoredResource {
  readonly type: string;
  readonly name: string;
  readonly instances: { status?: string; attributes: Json }[];
}

/** bpg/proxmox keeps these settings to itself, so Proxmox cannot tell them. */
const OWN_SETTINGS = ["reboot_after_update", "stop_on_destroy", "migrate"];

/** A refresh reads these blocks only if the state has them. It then corrects their values. */
function listUnreadBlocks(declared: Json, { config }: FoundVm): Json {
  const slot = String(valueAt(declared, "cdrom.0.interface"));
  const iso = member(config[slot], "file", true);
  return {
    ...(valueAt(declared, "agent.0.enabled") === false && { agent: [{ enabled: false }] }),
    ...(iso && { cdrom: [{ interface: slot, file_id: iso }] }),
  };
}

function keepDeclaredDisks(imported: unknown, declared: unknown): unknown {
  if (!Array.isArray(imported) || !Array.isArray(declared)) return imported;
  const slots = declared.map((disk) => valueAt(disk, "interface"));
  return imported.filter((disk) => slots.includes(valueAt(disk, "interface")));
}

export function completeImportedVms(state: unknown, stack: StackConfig, { clusters, hosts }: FoundStack): void {
  const resources = valueAt(state, "resources") as StoredResource[];
  for (const machine of [...clusters.flatMap(({ nodes }) => nodes), ...hosts]) {
    const stored = resources.find(({ type, name }) => `${type}.${name}` === machine.vm?.address);
    const [instance] = stored?.instances ?? [];
    if (!stored || !instance || !machine.found) continue;
    const declared = stack.resource?.[VM_TYPE]?.[stored.name] ?? {};
    const { attributes } = instance;
    for (const key of OWN_SETTINGS) if (typeof declared[key] === "boolean") attributes[key] = declared[key];
    for (const [key, blocks] of Object.entries(listUnreadBlocks(declared, machine.found)))
      if (!valueAt(attributes, [key, 0])) attributes[key] = blocks;
    // An import also reads a disk that was added by hand, which the next deploy would then unplug.
    attributes.disk = keepDeclaredDisks(attributes.disk, declared.disk);
    // The key to a created boot host is lost, and Terraform replaces a tainted VM.
    if (hosts.some((host) => host === machine)) instance.status = "tainted";
  }
}
