/** This module removes secrets from text that may be published, by their values and by their forms. */
import { redact } from "./redact";

const HIDDEN = "(hidden)";
const SECRET_NAME = String.raw`(?:auth|passw(?:or)?d|passphrase|token|secret|creds|credentials|api[_-]?key|(?:key|certificate)-data)`;
const VALUE = String.raw`(?:\\*"[^"\n]{4,}|'[^'\n]{4,}|[^\s"',\\]{6,})`;

/** In each pattern, the first group stays and the rest of the match is hidden. */
const FORMS: readonly RegExp[] = [
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w+/=\s\\]*(?:-----END [A-Z ]{0,20}-----)?/g,
  /(\\{0,8}"ignition\\*"\s*:\s*)\{.*/g,
  /(\bdata:)[\w/;=+-]{0,80},[^\s"']+/g,
  /(\b(?:Bearer|Basic) +|PVEAPIToken=|PVEAuthCookie=)[^\s"',\\]{6,}/gi,
  new RegExp(
    String.raw`(${SECRET_NAME}\\*["']?\s*[:=]\s*(?:\\*["'])?)(?:(?<=")[^"\n]{3,}[^"\n\\]|(?<=')[^'\n]{4,}|[^\s"',\\]{6,})`,
    "gi",
  ),
  new RegExp(String.raw`(--[\w-]{0,20}${SECRET_NAME} +)${VALUE}`, "gi"),
  // These are a JSON web token, an OpenShift token, a bcrypt hash and kubeadmin's password.
  /()\beyJ[\w-]{8,}(?:\.[\w-]+){0,2}/g,
  /()\bsha256~[\w-]+/g,
  /()\$2[aby]\$\d\d\$[\w./]+/g,
  /()(?<![\w-])(?=[\w-]{0,22}[A-Z])[A-Za-z0-9]{5}(?:-[A-Za-z0-9]{5}){3}(?![\w-])/g,
];

const BASE64 = /[A-Za-z0-9+/]{6,}={0,2}/g;
const READABLE = /[\x20-\x7e]{12}/;

/** Tells whether a run of base64 holds text, a known secret, or what may be a key. A path or a digest is none of them. */
function isEncodedSecret(run: string, secrets: readonly string[]): boolean {
  const share = (letters: RegExp): number => (run.match(letters)?.length ?? 0) / run.length;
  if (run.length >= 40 && share(/[A-Z]/g) > 0.2 && share(/[a-z]/g) > 0.1) return true;
  // A run can begin in the middle of a group, such as after the n of an escaped line break.
  return [0, 1, 2, 3]
    .map((skip) => Buffer.from(run.slice(skip), "base64").toString())
    .some((text) => READABLE.test(text) || secrets.some((secret) => text.includes(secret)));
}

/** Lists the ways in which a secret is written in JSON, in a URL, and in a message that was put on one line. */
const listSpellings = (secret: string): string[] => [
  secret,
  JSON.stringify(secret).slice(1, -1),
  encodeURIComponent(secret),
  secret.replace(/\s+/g, " "),
];

/** A message that was shortened may end in the first part of a secret. */
function hideCutSecrets(text: string, secrets: readonly string[]): string {
  const hideEnd = (part: string): string => {
    const starts = secrets.map((secret) => {
      let at = part.indexOf(secret.slice(0, 4), Math.max(0, part.length - secret.length));
      while (at >= 0 && !secret.startsWith(part.slice(at))) at = part.indexOf(secret.slice(0, 4), at + 1);
      return at < 0 ? Infinity : at;
    });
    const start = Math.min(...starts);
    return start < Infinity ? part.slice(0, start) + HIDDEN : part;
  };
  return text
    .split("...")
    .map((part, index, parts) => (index < parts.length - 1 ? hideEnd(part) : part))
    .join("...");
}

/** Hides the known secrets, also under base64, and whatever has the form of a secret. */
export function hideSecrets(text: string, known: readonly string[] = []): string {
  const secrets = [...new Set(known.filter((secret) => secret.length > 3).flatMap(listSpellings))];
  const plain = hideCutSecrets(redact(text, secrets), secrets);
  return FORMS.reduce((rest, form) => rest.replace(form, `$1${HIDDEN}`), plain).replace(BASE64, (run) =>
    isEncodedSecret(run, secrets) ? HIDDEN : run,
  );
}
