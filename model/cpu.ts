const TYPES: readonly (readonly [RegExp, number])[] = [
  [/^(kvm(32|64)|qemu(32|64)|486|pentium|athlon|phenom|core2?duo|Conroe|Penryn|Opteron_G[123])/i, 1],
  [/^(x86-64-v2|Nehalem|Westmere|SandyBridge|IvyBridge|Denverton|Snowridge|Opteron_G[45])/i, 2],
];

/** Returns the x86-64 level of a Proxmox CPU type that is known to be below v3, and undefined for any other type. */
export function cpuLevelOfType(type: string): number | undefined {
  return TYPES.find(([pattern]) => pattern.test(type))?.[1];
}
