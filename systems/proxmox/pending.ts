/** The changes that Proxmox keeps for a running VM until its next start. */
import { type VmConfig, member } from "./vm-changes";

/** A row of a VM's `pending`. */
export interface PendingOption {
  readonly key: string;
  /** What the VM runs with. */
  readonly value?: string | number;
  readonly pending?: string | number;
  readonly delete?: number;
}

export interface VmSize {
  readonly cores: number;
  readonly sockets: number;
  readonly memory_mib: number;
}

const SIZE_LABELS = { cores: "cores", sockets: "sockets", memory_mib: "memoryMiB" } as const;
const SIZE_OPTIONS = ["cores", "sockets", "memory"];

/** The configuration of the next start. */
export function mergePending(options: readonly PendingOption[]): VmConfig {
  return Object.fromEntries(options.map((row) => [row.key, row.delete ? undefined : (row.pending ?? row.value)]));
}

const readSize = ({ cores = 1, sockets = 1, memory }: VmConfig): VmSize => ({
  cores: Number(cores),
  sockets: Number(sockets),
  memory_mib: Number(member(memory, "current", true) ?? 512),
});

export const readRunningSize = (options: readonly PendingOption[]): VmSize =>
  readSize(Object.fromEntries(options.map(({ key, value }) => [key, value])));

/** Such as "cores 4 → 8". The sizes may be those of a plan, and so unknown. */
export function describeResize(now: Record<keyof VmSize, unknown>, next: Record<keyof VmSize, unknown>): string[] {
  return (Object.keys(SIZE_LABELS) as (keyof VmSize)[])
    .filter((key) => now[key] !== next[key])
    .map((key) => `${SIZE_LABELS[key]} ${String(now[key])} → ${String(next[key])}`);
}

export const listPendingResize = (options: readonly PendingOption[]): string[] =>
  describeResize(readRunningSize(options), readSize(mergePending(options)));

/** The resize with its values, and every other change by its option's name. */
export function listPendingChanges(options: readonly PendingOption[]): string[] {
  const next = mergePending(options);
  const others = options.filter(({ key, value }) => !SIZE_OPTIONS.includes(key) && String(value) !== String(next[key]));
  return [...listPendingResize(options), ...others.map(({ key }) => key)];
}
