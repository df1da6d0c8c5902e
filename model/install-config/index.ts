/** This folder applies each release's own rules for install-config.yaml on the platforms none and external. */
import { type Json, listPrefixes } from "../json";
import { validateCapabilities } from "./capabilities";
import { validateMirrors, validateProxy } from "./egress";
import type { Fault } from "./faults";
import { validateFeatures } from "./features";
import type { InstallConfig } from "./fields";
import { validateKeys } from "./keys";
import { validateNetworking } from "./networks";
import { validatePlatform } from "./platform";
import { validatePools } from "./pools";
import { readInstallConfig } from "./read";

export type { Fault } from "./faults";

const RULES: readonly ((config: InstallConfig, release: string) => Iterable<Fault>)[] = [
  validatePlatform,
  validatePools,
  validateNetworking,
  validateProxy,
  validateMirrors,
  validateKeys,
  validateCapabilities,
  validateFeatures,
];

/**
 * Finds what the installer of a release would refuse or ignore in a whole install-config.yaml. Names and the pull
 * secret are not checked.
 */
export function validateInstallConfig(written: Json, release: string): Fault[] {
  const { config, faults } = readInstallConfig(written, release);
  // A value that could not be read is absent from `config`, which must not be reported as a second fault.
  const unread = new Set(faults.flatMap(({ verdict, path }) => (verdict === "refused" ? listPrefixes(path) : [])));
  const found = RULES.flatMap((rule) => [...rule(config, release)]).filter(({ path }) => !unread.has(path));
  const byPath = new Map<string, Fault>();
  for (const fault of found) if (!byPath.has(fault.path)) byPath.set(fault.path, fault);
  return [...faults, ...byPath.values()];
}
