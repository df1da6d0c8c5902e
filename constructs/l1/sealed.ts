/** A secret's token opens the stored text where it is used, since only the bundled provider can read a sealed one. */
import { spawnSync } from "node:child_process";
import { Fn, Lazy, Token, ref } from "cdktf";
import { UNSEAL_FUNCTION, canCallFunctions, withoutPassphrases } from "../../model/passphrase";
import { PROVIDER_NAME } from "../../model/provider";
import { SiteProvider } from "./site-provider";

/** The map holds the token of the stored text for each token that `unsealed` has made. */
const storedTokens = new Map<string, string>();
const engineVersions = new Map<string, string>();

/** Returns an empty text on a machine that only synthesizes, and has no engine. */
function readEngineVersion(): string {
  const engine = process.env.TERRAFORM_BINARY_NAME || "terraform";
  if (!engineVersions.has(engine)) {
    const env = { ...withoutPassphrases(process.env), CHECKPOINT_DISABLE: "1" };
    const { stdout } = spawnSync(engine, ["version"], { env, encoding: "utf8", timeout: 30_000 });
    engineVersions.set(engine, /^\w+ v(\S+)/m.exec(String(stdout))?.[1] ?? "");
  }
  return engineVersions.get(engine) ?? "";
}

/** Turns the single token of a stored secret, sealed or not, into a sensitive token of the secret itself. */
export function unsealed(stored: string): string {
  const opened = Token.asString(Fn.sensitive(ref(`provider::${PROVIDER_NAME}::${UNSEAL_FUNCTION}(${stored})`)));
  const token = Lazy.stringValue({
    produce({ scope }) {
      // An older engine cannot parse the call. The provider seals nothing there, so the stored text is the secret.
      if (!canCallFunctions(readEngineVersion())) return stored;
      SiteProvider.of(scope);
      return opened;
    },
  });
  storedTokens.set(token, stored);
  return token;
}

/**
 * Returns a secret of this library, such as `site.kubeconfig`, as the state stores it: sealed under
 * `OKD_SITE_PASSPHRASE`, and in the clear without it. Use it for an output. Any other text is returned as it is.
 */
export function keepSealed(secret: string): string {
  return storedTokens.get(secret) ?? secret;
}
