/** Takes a VM's place out of bpg/proxmox's hands, for a VM that the bundled provider moves. */
import { Lazy, Token } from "cdktf";
import type { TfProxmoxVm } from "./l1/proxmox";

function listPlacePaths(vm: TfProxmoxVm): string[] {
  const values = vm.renderValues();
  const count = (block: string): number => (Array.isArray(values[block]) ? values[block].length : 0);
  const datastores = ["disk", "efi_disk", "initialization"].flatMap((block) =>
    Array.from({ length: count(block) }, (_, at) => `${block}[${at}].datastore_id`),
  );
  // An image counts only for a new VM, and `migrate` only where an override has replaced this list.
  return ["node_name", "migrate", ...datastores, ...(count("initialization") > 0 ? ["disk[0].import_from"] : [])];
}

/** A VM that is created or replaced still gets the declared values. `more` are further paths to ignore. */
export function handOverMoves(vm: TfProxmoxVm, more: readonly string[]): void {
  const own = vm.lifecycle?.ignoreChanges;
  const produce = (): string[] => [...(Array.isArray(own) ? own : []), ...listPlacePaths(vm), ...more];
  vm.lifecycle = { ...vm.lifecycle, ignoreChanges: Token.asList(Lazy.anyValue({ produce })) };
}
