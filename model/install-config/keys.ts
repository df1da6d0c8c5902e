/** These rules check the SSH keys, FIPS and the trust bundle. */
import { X509Certificate } from "node:crypto";
import { isAtLeast } from "../release";
import { isAuthorizedKey } from "../site/fields";
import { type Fault, refused } from "./faults";
import type { InstallConfig } from "./fields";

const PEM_BLOCK = /^-----BEGIN ([^\n-]+)-----[ \t]*\r?\n([^-]*)^-----END \1-----[ \t]*(?:\r?\n|$)/gm;

/** Returns the key on a line of authorized_keys, without the options before it. */
function findKey(line: string): string | undefined {
  const key = /^(?:(?!#)(?:[^\s"]|"[^"]*")+[ \t]+)??((?:ssh|ecdsa|sk)-\S+[ \t]+AAAA.*)$/.exec(line.trim())?.[1];
  return key && isAuthorizedKey(key) ? key : undefined;
}

export function* validateKeys(
  { sshKey, fips, additionalTrustBundle }: InstallConfig,
  release: string,
): Generator<Fault> {
  const keys = (sshKey ?? "").split("\n").filter(Boolean).map(findKey);
  const first = keys.find(Boolean);
  if (sshKey && !first) yield refused("sshKey", "holds no SSH public key.", "Paste the whole line from a .pub file.");
  else if (keys.includes(undefined) && isAtLeast(release, 4, 21))
    yield refused(
      "sshKey",
      "has a line that is not an SSH public key, which is refused from release 4.21.",
      "Remove that line, also if it is a comment.",
    );

  if (fips && isAtLeast(release, 4, 16))
    yield refused("fips", "needs a FIPS build of the installer from release 4.16, and OKD's is not one.", "Remove it.");
  else if (fips && first && !/^(ssh-rsa|ecdsa-sha2-nistp\d{3})\s/.test(first))
    yield refused("fips", "rules out a key in sshKey that is neither RSA nor ECDSA.", "Use an RSA or ECDSA key.");

  if (additionalTrustBundle) yield* validateBundle(additionalTrustBundle, "additionalTrustBundle");
}

function isCertificate(base64: string): boolean {
  const bytes = Buffer.from(base64, "base64");
  try {
    return new X509Certificate(bytes).raw.length === bytes.length;
  } catch {
    return false;
  }
}

export const listPemBlocks = (text: string): RegExpExecArray[] => [...text.matchAll(PEM_BLOCK)];

/** The installer skips text before a certificate, but nothing after the last one. */
export function validateBundle(bundle: string, path: string): Fault[] {
  const blocks = listPemBlocks(bundle);
  const last = blocks.at(-1);
  if (!last)
    return [refused(path, "holds no certificate.", "Give certificates in PEM form, with no space before a line.")];
  if (!blocks.every(([, , body = ""]) => isCertificate(body)))
    return [refused(path, "holds a block that is not a plain certificate.", "Keep only the CERTIFICATE blocks.")];
  const rest = bundle.slice(last.index + last[0].length);
  if (rest === "") return [];
  const message = `has ${rest.trim() ? "text" : "an empty line"} after its last certificate, which the installer refuses.`;
  return [refused(path, message, "Remove everything after the last END CERTIFICATE line.")];
}
