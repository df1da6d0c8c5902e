/** Compares a node's kernel arguments with the site's. */

export interface KernelFacts {
  readonly wanted: readonly string[];
  /** The site gave these earlier, and nobody else needs them. */
  readonly dropped: readonly string[];
  readonly running: readonly string[];
  /** The node has these after its next start. */
  readonly next: readonly string[];
}

/** Words the way from `found` to what the site asks for, as in "+iommu=pt -nosmt". It is empty if they agree. */
export function describeKernelChange(
  { wanted, dropped }: Pick<KernelFacts, "wanted" | "dropped">,
  found: readonly string[],
): string {
  return [
    ...wanted.filter((each) => !found.includes(each)).map((each) => `+${each}`),
    ...dropped.filter((each) => found.includes(each)).map((each) => `-${each}`),
  ].join(" ");
}

export const isStaged = (facts: KernelFacts): boolean => describeKernelChange(facts, facts.next) === "";
export const needsRestart = (facts: KernelFacts): boolean => describeKernelChange(facts, facts.running) !== "";

/** All of ours are deleted and appended again, as the machine config daemon does with its own. That keeps their order. */
export function renderKargsOptions({ wanted, dropped, next }: KernelFacts): string[] {
  return [
    ...next.filter((each) => wanted.includes(each) || dropped.includes(each)).map((each) => `--delete=${each}`),
    ...wanted.map((each) => `--append=${each}`),
  ];
}
