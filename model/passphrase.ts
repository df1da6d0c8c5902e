/** This module knows the variables that seal the state, and the engines that can work with a sealed one. */
import { SiteError } from "./errors";

export const PASSPHRASE = "OKD_SITE_PASSPHRASE";
export const OLD_PASSPHRASE = "OKD_SITE_OLD_PASSPHRASE";
/** The provider's function of this name opens a sealed text. */
export const UNSEAL_FUNCTION = "unseal";

type Environment = Readonly<Record<string, string | undefined>>;

export interface Passphrases {
  /** This one seals and opens. Without it, secrets are stored in the clear. */
  readonly current?: string;
  /** This one only opens. */
  readonly old?: string;
}

export function readPassphrases(env: Environment): Passphrases {
  // A file saved on Windows adds a carriage return, and systems differ in how they compose an accented letter.
  const [current, old] = [PASSPHRASE, OLD_PASSPHRASE].map((name) => env[name]?.trim().normalize("NFC") || undefined);
  // A CI system gives an empty value for a secret that it does not have.
  if (old && !current && env[PASSPHRASE] !== undefined) {
    throw new SiteError(
      `${OLD_PASSPHRASE} is set, but ${PASSPHRASE} is empty.`,
      `Give it the new passphrase. To store the secrets in the clear again, run \`unset ${PASSPHRASE}\`.`,
    );
  }
  return { current, old };
}

/** Returns the environment for a child process that opens no secret. */
export function withoutPassphrases(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => name !== PASSPHRASE && name !== OLD_PASSPHRASE));
}

/** These commands hand no resource to a provider, so they open no secret. */
const BLIND_COMMANDS: readonly string[] = ["init", "show", "state", "taint", "untaint"];

/** Returns the environment for the engine, when it runs with these arguments. */
export function engineEnvironment([command = ""]: readonly string[], env: Environment): Environment {
  return BLIND_COMMANDS.includes(command) ? withoutPassphrases(env) : env;
}

/** Terraform and OpenTofu can both call a provider's function from 1.8 on. An unreadable version counts as new. */
export function canCallFunctions(engineVersion: string): boolean {
  return !/^v?(0\.|1\.[0-7]\.)/.test(engineVersion);
}
