import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { AnyAuthMethod, ParsedKey, ServerHostKeyAlgorithm } from "ssh2";
import { errorMessage, SiteError } from "../../model/errors";
import { ssh2 } from "./library";

export interface KeyPair {
  /** The key is in OpenSSH's format, with no passphrase. */
  readonly privateKey: string;
  /** The key is a line for authorized_keys. */
  readonly publicKey: string;
}

function parseKey(text: string | Buffer): ParsedKey | undefined {
  // An OpenSSH file that holds no key parses to nothing.
  const key = ssh2().utils.parseKey(text) as ParsedKey | Error | undefined;
  return key instanceof Error ? undefined : key;
}

function parsePrivateKey(text: string | Buffer): ParsedKey | undefined {
  const key = parseKey(text);
  return key?.isPrivateKey() ? key : undefined;
}

/** Generates an ed25519 key pair. */
export function generateKeyPair(): KeyPair {
  for (;;) {
    const pair = ssh2().utils.generateKeyPairSync("ed25519");
    // ssh2 drops a public key's leading zero byte, which spoils one pair in 256.
    if (parsePrivateKey(pair.private) && parseKey(pair.public)) {
      return { privateKey: pair.private, publicKey: pair.public };
    }
  }
}

export function fingerprintOfBlob(blob: Buffer): string {
  return `SHA256:${createHash("sha256").update(blob).digest("base64").replace(/=+$/, "")}`;
}

/** Returns the `SHA256:...` form of a public key or of a fingerprint. */
export function keyFingerprint(key: string): string {
  const text = key.trim();
  if (/^SHA256:[A-Za-z0-9+/]{43}=?$/.test(text)) return text.replace(/=$/, "");
  const parsed = parseKey(text);
  if (parsed) return fingerprintOfBlob(parsed.getPublicSSH());
  throw new SiteError(
    "The pinned SSH host key is neither a SHA256 fingerprint nor a public key line.",
    "Run `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` on the host and copy the part that starts with SHA256:.",
  );
}

/** A server has a key of each type. A pinned public key says which one to ask for; a fingerprint does not. */
export function algorithmsFor(pin: string | undefined): ServerHostKeyAlgorithm[] | undefined {
  const type = pin && parseKey(pin.trim())?.type;
  if (!type) return undefined;
  return type === "ssh-rsa" ? ["rsa-sha2-512", "rsa-sha2-256"] : [type];
}

export interface Identity {
  readonly user: string;
  /** This is the text of a private key. */
  readonly privateKey?: string;
  /** This file is used when there is no `privateKey`. With neither, the SSH agent is tried, then ~/.ssh/id_*. */
  readonly keyFile?: string;
}

export interface Credential {
  readonly label: string;
  readonly method: AnyAuthMethod;
}

export async function credentialsFor({ user: username, privateKey, keyFile }: Identity): Promise<Credential[]> {
  const credential = (label: string, key: ParsedKey): Credential => ({
    label,
    method: { type: "publickey", username, key },
  });
  if (privateKey) return [credential("the given key", usableKey(privateKey, "The given SSH key"))];
  if (keyFile) return [credential(keyFile, usableKey(await readKeyFile(keyFile), keyFile))];

  const agent = process.env.SSH_AUTH_SOCK;
  const found: Credential[] = agent ? [{ label: "the SSH agent", method: { type: "agent", username, agent } }] : [];
  const folder = join(home(), ".ssh");
  const names = await readdir(folder).catch(() => []);
  for (const name of names.filter((each) => each.startsWith("id_")).sort()) {
    const key = parsePrivateKey(await readFile(join(folder, name)).catch(() => ""));
    if (key) found.push(credential(`~/.ssh/${name}`, key));
  }
  return found;
}

function home(): string {
  return process.env.HOME ?? homedir();
}

async function readKeyFile(path: string): Promise<Buffer> {
  try {
    return await readFile(path.startsWith("~/") ? join(home(), path.slice(2)) : path);
  } catch (error) {
    throw new SiteError(
      `Cannot read the SSH key ${path}: ${errorMessage(error)}.`,
      "Name a private key file that you own.",
    );
  }
}

function usableKey(text: string | Buffer, name: string): ParsedKey {
  const key = parsePrivateKey(text);
  if (key) return key;
  throw new SiteError(
    `${name} is not a private key, or has a passphrase.`,
    "Name the private half of the key. To use a key with a passphrase, load it with ssh-add and name no key.",
  );
}
