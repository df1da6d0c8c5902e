/** This module seals the provider's secrets with the environment's passphrase. */
import type { Declaration } from "../model/attributes";
import { SiteError } from "../model/errors";
import { PASSPHRASE, canCallFunctions } from "../model/passphrase";
import { loadKeyring } from "../project/keyring";
import { findResealing } from "../project/resealing";
import { readSealedResources } from "../project/stacks";
import type { Sealing, StartContext } from "./protocol/types";

export const passphraseSealing: Sealing = {
  open: (text) => loadKeyring().open(text),
  seal: (secret) => loadKeyring().seal(secret),
  reseal: (text) => loadKeyring().reseal(text),
};

/** Refuses a passphrase before any resource is touched. The apply of a saved plan would otherwise stop halfway. */
export async function checkPassphrase(
  declarations: readonly Declaration[],
  { engineVersion, warn }: StartContext,
): Promise<void> {
  if (loadKeyring().wanted !== "clear" && !canCallFunctions(engineVersion)) {
    throw new SiteError(
      `A sealed state needs Terraform or OpenTofu 1.8 or later, and this is ${engineVersion}.`,
      `Upgrade it, or unset ${PASSPHRASE}.`,
    );
  }
  // A state that cannot be read from here is still checked, as Terraform hands over each resource.
  const resealing = findResealing(await readSealedResources(process.cwd()).catch(() => []), declarations);
  if (resealing) warn(resealing.summary, resealing.detail);
}
