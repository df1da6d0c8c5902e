/** This module reads the files that an identity provider names. No finding quotes any of their content. */
import { type Finding, error, warning } from "../findings";
import { UNDECODABLE, UNDECODABLE_FIX } from "../text";
import { isUserName } from "./names";

/** The value is absent when a finding is an error. */
export interface Parsed<T> {
  readonly value?: T;
  readonly findings: Finding[];
}

/** OKD's OAuth server checks these three kinds. It loads any other line, and then refuses that user's every login. */
const HASHES = {
  bcrypt: /^\$2[aby]\$(0[4-9]|[12]\d|3[01])\$[./A-Za-z0-9]{53}$/,
  md5: /^\$apr1\$[^$\s]{1,8}\$[./A-Za-z0-9]{22}$/,
  sha1: /^\{SHA\}[A-Za-z0-9+/]{27}=$/,
};
const MOST_FINDINGS = 5;
const REWRITE = "Write that user again with `htpasswd -B FILE USER`.";

interface Entry {
  readonly user: string;
  readonly hash: string;
  readonly line: number;
}

/** Splits an htpasswd file into its entries, whether or not they are sound. */
function listEntries(text: string): Entry[] {
  return text.split("\n").flatMap((written, index) => {
    const [user = "", ...rest] = written.trim().split(":");
    const isBlank = written.trim() === "" || user.startsWith("#");
    return isBlank ? [] : [{ user: user.trim(), hash: rest.join(":").trim(), line: index + 1 }];
  });
}

function findFault({ user, hash }: Entry): [message: string, fix: string] | undefined {
  if (/[\0\ufffd]/.test(user + hash)) return [UNDECODABLE, UNDECODABLE_FIX];
  if (hash === "") return ["is not USER:HASH", REWRITE];
  if (!isUserName(user)) return ["has a name that OKD refuses", "Give a name without / or %."];
  if (Object.values(HASHES).some((pattern) => pattern.test(hash))) return undefined;
  if (/^(\$2[aby]\$|\$apr1\$|\{SHA\})/.test(hash)) return ["has a hash that is cut off, or has text after it", REWRITE];
  return ["has a plain password, or a hash that OKD cannot check: it takes bcrypt, apr1 and SHA-1", REWRITE];
}

/** Returns each user's hash. */
export function parseHtpasswd(text: string, path: string): Parsed<Map<string, string>> {
  const entries = listEntries(text);
  const errors = entries.flatMap((entry) => {
    const fault = findFault(entry);
    return fault ? [error("htpasswd", path, `Line ${entry.line} ${fault[0]}.`, fault[1])] : [];
  });
  if (errors.length > 0) return { findings: errors.slice(0, MOST_FINDINGS) };

  const users = new Map<string, string>();
  const findings: Finding[] = [];
  const warn = (message: string, fix: string): unknown => findings.push(warning("htpasswd", path, message, fix));
  for (const { user, hash, line } of entries) {
    if (users.has(user)) warn(`Line ${line} names a user again, and only the last line counts.`, "Remove the others.");
    if (HASHES.sha1.test(hash)) warn(`Line ${line} has an unsalted SHA-1 hash, which is quick to crack.`, REWRITE);
    // $2b$ and $2y$ are the same algorithm, and OKD's server recognises it only by the second prefix.
    users.set(user, hash.replace(/^\$2b\$/, "$$2y$$"));
  }
  if (users.size === 0) warn("holds no user, so nobody logs in here.", "Add one with `htpasswd -B FILE USER`.");
  return { value: users, findings: findings.slice(0, MOST_FINDINGS) };
}

/** A failed export leaves an empty file, which must not take every user's account away. */
export function parseHtpasswdFile(text: string, path: string): Parsed<Map<string, string>> {
  if (text.trim() !== "") return parseHtpasswd(text, path);
  const fix = "Add a user with `htpasswd -B FILE USER`. To have none on purpose, put a # comment into it.";
  return { findings: [error("htpasswd", path, "is empty.", fix)] };
}

/** Drops the line break at the end, which OKD would send to the issuer as part of the secret. */
export function parseClientSecret(text: string, path: string): Parsed<string> {
  const secret = text.trim();
  if (/^[ -~]+$/.test(secret)) return { value: secret, findings: [] };
  const fault = secret.includes("\n") ? "has several lines" : "holds a character that is not printable ASCII";
  const fix = "Put the client's secret in it, and nothing else.";
  return { findings: [error("identity-provider", path, `${secret === "" ? "is empty" : fault}.`, fix)] };
}
