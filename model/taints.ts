/** Labels, taints and kernel arguments, in the forms that a node accepts. */
export const TAINT_EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"] as const;

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: (typeof TAINT_EFFECTS)[number];
}

const NAME = "[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?";
const DNS_LABEL = "[a-z0-9]([a-z0-9-]*[a-z0-9])?";
const KEY_PATTERN = new RegExp(`^((?=[^/]{1,253}/)${DNS_LABEL}(\\.${DNS_LABEL})*/)?${NAME}$`);

export const LABEL_VALUE_PATTERN = new RegExp(`^(${NAME})?$`);

/** A taint's key has the same form. */
export function isLabelKey(key: string): boolean {
  return KEY_PATTERN.test(key);
}

export const KERNEL_ARGUMENT_PATTERN = /^\w[\w.-]*(=[\w.,:=/@+!^*-]*)?$/;

export function isTaint(text: string): boolean {
  const taint = parseTaint(text);
  return taint !== undefined && isLabelKey(taint.key) && LABEL_VALUE_PATTERN.test(taint.value ?? "");
}

export function roleLabel(pool: string): string {
  return `node-role.kubernetes.io/${pool}`;
}

/** Reads `KEY[=VALUE]:EFFECT`, and returns undefined for any other text. */
export function parseTaint(text: string): Taint | undefined {
  const [, key, value, written] = /^([^=:]+)(?:=([^=:]*))?:(\w+)$/.exec(text) ?? [];
  const effect = TAINT_EFFECTS.find((each) => each === written);
  return key && effect ? { key, ...(value ? { value } : {}), effect } : undefined;
}

export function parseTaints(texts: readonly string[]): Taint[] {
  return texts.flatMap((text) => parseTaint(text) ?? []);
}

export function renderTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ""}:${effect}`;
}

/** A Node holds at most one taint for each key and effect. */
export function identifyTaint({ key, effect }: Taint): string {
  return `${key}:${effect}`;
}

/** A later taint takes the place of an earlier one with its key and effect. */
export function mergeTaints(taints: readonly Taint[]): Taint[] {
  return [...new Map(taints.map((taint) => [identifyTaint(taint), taint])).values()];
}

/** Tells whether the taints keep a pod without tolerations off a node. */
export function repelsPods(taints: readonly Taint[]): boolean {
  return taints.some(({ effect }) => effect !== "PreferNoSchedule");
}
