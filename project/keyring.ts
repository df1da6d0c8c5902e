/** This module seals and opens one text. docs/sealed-state.md describes the stored format. */
import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from "node:crypto";
import { SiteError } from "../model/errors";
import { OLD_PASSPHRASE, PASSPHRASE, type Passphrases, readPassphrases } from "../model/passphrase";

const PREFIX = "okd-site-sealed:";
/** The version fixes every constant below. Stored texts must keep opening, so a change needs a new version. */
const VERSION = "v1";
const CIPHER = "aes-256-gcm";
const SCRYPT = { N: 2 ** 17, r: 8, p: 1, maxmem: 256 * 2 ** 20 };
const BYTES = { key: 32, salt: 16, nonce: 12, tag: 16 };
const FORMAT = new RegExp(`^${PREFIX}${VERSION}:([\\w-]{22}):([\\w-]{16}):([\\w-]*):([\\w-]{22})$`);

const encode = (bytes: Buffer): string => bytes.toString("base64url");
const decode = (text: string): Buffer => Buffer.from(text, "base64url");
const renderHeader = (salt: string): string => `${PREFIX}${VERSION}:${salt}`;

export const isSealed = (text: string): boolean => text.startsWith(PREFIX);

/** A secret can be stored in the clear, or sealed with one of the two passphrases. */
export type Protection = "clear" | keyof Passphrases;

interface Opened {
  readonly secret: string;
  readonly protection: Protection;
}

export class Keyring {
  private readonly keys = new Map<string, Buffer>();
  /** A new text takes the salt of the first one that opened, so that a whole state needs one run of scrypt. */
  private salt?: string;

  constructor(private readonly passphrases: Passphrases) {}

  /** Every secret gets this protection at the next deploy. */
  get wanted(): Protection {
    return this.passphrases.current ? "current" : "clear";
  }

  /** Without a passphrase, the secret is returned as it is. */
  seal(secret: string): string {
    const { current } = this.passphrases;
    if (!current) return secret;
    const salt = (this.salt ??= encode(randomBytes(BYTES.salt)));
    const nonce = randomBytes(BYTES.nonce);
    const cipher = createCipheriv(CIPHER, this.deriveKey(current, salt), nonce, { authTagLength: BYTES.tag });
    cipher.setAAD(Buffer.from(renderHeader(salt)));
    const body = Buffer.concat([cipher.update(secret, "utf8"), cipher.final()]);
    return [renderHeader(salt), ...[nonce, body, cipher.getAuthTag()].map(encode)].join(":");
  }

  /** A text that is not sealed is returned as it is. */
  open(text: string): string {
    return this.inspect(text).secret;
  }

  /** Gives a stored text the wanted protection. One that has it stays the same, so that an idle plan is empty. */
  reseal(text: string): string {
    const { secret, protection } = this.inspect(text);
    return protection === this.wanted ? text : this.seal(secret);
  }

  inspect(text: string): Opened {
    if (!isSealed(text)) return { secret: text, protection: "clear" };
    const [isWhole, salt = "", nonce = "", body = "", tag = ""] = FORMAT.exec(text) ?? [];
    if (!isWhole) throw unreadable(text);
    for (const protection of ["current", "old"] as const) {
      const passphrase = this.passphrases[protection];
      if (!passphrase) continue;
      const key = this.deriveKey(passphrase, salt);
      const decipher = createDecipheriv(CIPHER, key, decode(nonce), { authTagLength: BYTES.tag });
      decipher.setAAD(Buffer.from(renderHeader(salt))).setAuthTag(decode(tag));
      try {
        const secret = Buffer.concat([decipher.update(decode(body)), decipher.final()]).toString();
        if (protection === "current") this.salt ??= salt;
        return { secret, protection };
      } catch {
        // The tag does not match, so the text was sealed with another passphrase or has been altered.
      }
    }
    throw salt === this.salt ? damaged() : locked(this.passphrases);
  }

  private deriveKey(passphrase: string, salt: string): Buffer {
    const name = `${salt}:${passphrase}`;
    const key = this.keys.get(name) ?? scryptSync(passphrase, decode(salt), BYTES.key, SCRYPT);
    this.keys.set(name, key);
    return key;
  }
}

function damaged(): SiteError {
  return new SiteError(
    "A sealed secret is damaged.",
    "Restore the state from its backup, or copy the whole text again.",
  );
}

function unreadable(text: string): SiteError {
  const version = /^v\d{1,4}(?=:)/.exec(text.slice(PREFIX.length))?.[0] ?? VERSION;
  if (version === VERSION) return damaged();
  return new SiteError(
    `A secret is sealed in the format ${version}, and this release reads ${VERSION}.`,
    "A newer release wrote it. Upgrade to that release or a later one.",
  );
}

function locked({ current, old }: Passphrases): SiteError {
  const remedy = `Export the passphrase that sealed it as ${PASSPHRASE}.`;
  if (!current && !old) return new SiteError(`The state is sealed, and ${PASSPHRASE} is not set.`, remedy);
  const tried =
    current && old
      ? `Neither ${PASSPHRASE} nor ${OLD_PASSPHRASE} opens`
      : `${old ? OLD_PASSPHRASE : PASSPHRASE} does not open`;
  return new SiteError(
    `${tried} the sealed state.`,
    `${remedy} To change the passphrase, export that one as ${OLD_PASSPHRASE} instead, and deploy. If it is the right one, the state is damaged: restore its backup.`,
  );
}

const keyrings = new Map<string, Keyring>();

/** Returns the keyring of the environment's passphrases. It is kept, so a process pays for scrypt once. */
export function loadKeyring(): Keyring {
  const passphrases = readPassphrases(process.env);
  const name = JSON.stringify(passphrases);
  const keyring = keyrings.get(name) ?? new Keyring(passphrases);
  keyrings.set(name, keyring);
  return keyring;
}
