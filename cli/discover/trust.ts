/** No credential is sent to a server until an authority or the user has vouched for its certificate. */
import * as field from "../../model/site/fields";
import { explainFailure } from "../../net/credentials";
import { Untrusted, open } from "../../net/http";
import type { Ask } from "../dialogue";

export interface Server {
  readonly title: string;
  readonly endpoint: URL;
  /** The user finds the true fingerprint here. */
  readonly shownAt: string;
}

export type Verdict =
  | { readonly kind: "verified"; readonly fingerprint?: undefined }
  | { readonly kind: "confirmed" | "unconfirmed"; readonly fingerprint: string };

export interface Witness {
  /** The user has vouched for these fingerprints on the command line. They are in plain, lower-case hex. */
  readonly trusted: readonly string[];
  readonly ask?: Ask;
}

const HANDSHAKE_MS = 10_000;
const ANSWER = field.text((value) => !/^(y(es)?|no?)$/i.test(value) && ["value-type", "is no answer", "Type y or n."]);

/** Returns the fingerprint of a certificate that `ca` does not vouch for. Without `ca`, the system's authorities decide. */
export async function findUntrusted({ title, endpoint }: Server, ca?: string): Promise<string | undefined> {
  try {
    (await open(endpoint, { trust: { ca } }, HANDSHAKE_MS)).destroy();
    return undefined;
  } catch (error) {
    if (error instanceof Untrusted) return error.fingerprint;
    throw explainFailure(error, title, endpoint, String);
  }
}

export async function examineCertificate(server: Server, { trusted, ask }: Witness): Promise<Verdict> {
  const fingerprint = await findUntrusted(server);
  if (!fingerprint) return { kind: "verified" };
  if (trusted.includes(field.hexDigest(64).parse(fingerprint))) return { kind: "confirmed", fingerprint };
  console.log(`\n${server.title} at ${server.endpoint.origin} shows a certificate with this SHA-256 fingerprint:`);
  console.log(`  ${fingerprint.slice(0, 48)}\n  ${fingerprint.slice(48)}\nCompare it with ${server.shownAt}.`);
  const answer = await ask?.("Is it the same? y or n", ANSWER, "n");
  return { kind: /^y/i.test(answer ?? "") ? "confirmed" : "unconfirmed", fingerprint };
}

export const describeUnconfirmed = ({ title }: Server, fingerprint: string): string =>
  `${title} was not read, because nobody has confirmed its certificate. If the fingerprint is right, delete the new file and run again with --trust ${fingerprint}`;
