/** This module tells whether the next deploy changes how a state's secrets are stored. */
import type { Declaration } from "../model/attributes";
import { OLD_PASSPHRASE, PASSPHRASE } from "../model/passphrase";
import { mapSecrets } from "../model/secret-attributes";
import { type Protection, loadKeyring } from "./keyring";
import { type Stored, listStates } from "./stacks";

export interface Resealing {
  readonly summary: string;
  readonly detail: string;
}

const COPIES =
  "the state's .backup file, saved plans, your own copies, a remote backend's earlier versions, and the states of other stacks until their next deploy";

/** Takes the resources as they are stored. Throws if a secret does not open, and returns undefined if none changes. */
export function findResealing(stored: readonly Stored[], declarations: readonly Declaration[]): Resealing | undefined {
  const keyring = loadKeyring();
  const found = new Set<Protection>();
  for (const declaration of declarations)
    for (const state of listStates(stored, declaration))
      mapSecrets(declaration.attributes, state, (text) => found.add(keyring.inspect(text).protection));
  found.delete(keyring.wanted);
  if (found.size === 0) return undefined;
  if (keyring.wanted === "clear") {
    return {
      summary: "This deploy stores the state's secrets in the clear",
      detail: `${OLD_PASSPHRASE} is set without ${PASSPHRASE}, which removes the seal. Whoever reads the state is then cluster admin.`,
    };
  }
  if (found.has("clear")) {
    return {
      summary: "This deploy seals the state's secrets, but older copies stay readable",
      detail: `They are ${COPIES}. Delete those that you can once the deploy has ended. Backups of etcd, such as those in okd-backups, are never sealed. Keep ${PASSPHRASE} safe: every later command needs it.`,
    };
  }
  return {
    summary: "This deploy seals the state's secrets with the new passphrase, but the old one still opens older copies",
    detail: `They are ${COPIES}. Unset ${OLD_PASSPHRASE} once every stack is deployed.`,
  };
}
