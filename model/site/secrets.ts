/** Recognises secrets that were pasted into a site, so that they are refused and never repeated. */

interface Secret {
  readonly kind: string;
  readonly fix: string;
}

export const PULL_SECRET_FIX = "Keep the pull secret in a file of its own, and give its path as pullSecretFile.";

const SECRETS: readonly (Secret & { readonly pattern: RegExp })[] = [
  {
    pattern: /PRIVATE KEY(?: BLOCK)?-|BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY|PuTTY-User-Key-File|b3BlbnNzaC1rZXktdjE/,
    kind: "a private key",
    fix: "sshKey takes the line from the .pub file, and bootHost.sshKeyFile the path of a private key. A certificate's keyFile takes a path too.",
  },
  {
    pattern: /\$2[aby]\$\d\d\$|\$apr1\$|\{SHA\}/,
    kind: "a password's hash",
    fix: "Keep the users in a file of their own, and give its path as htpasswdFile.",
  },
  // The pattern's second form is a pull secret in base64, as a Kubernetes Secret holds it.
  { pattern: /["'“]auths?\\?["'”]\s{0,9}:|eyJhdXRocyI6/, kind: "a pull secret", fix: PULL_SECRET_FIX },
  {
    pattern: /![\w.-]{1,64}=[0-9a-f]{8}-[0-9a-f]{4}-/i,
    kind: "a Proxmox token",
    fix: "Remove it here, and export PROXMOX_VE_API_TOKEN where you deploy.",
  },
  {
    pattern: /:\/\/[^\n]{0,1000}@/,
    kind: "a URL with a login",
    fix: "Remove the login. A proxy's comes from OKD_SITE_PROXY_CREDENTIALS=user:password where you deploy.",
  },
];

export function findSecret(text: string): Secret | undefined {
  // A public key skips the last pattern, since a URL and a mail address in its comment would look like a login.
  const candidates = /^\s*(ssh|ecdsa|sk)-\S+\s+AAAA/.test(text) ? SECRETS.slice(0, -1) : SECRETS;
  return candidates.find(({ pattern }) => pattern.test(text));
}

/** This also matches what only might be a secret: a login, a URL cut off in its password, a UUID, or long base64. */
function mayBeSecret(text: string): boolean {
  return (
    findSecret(text) !== undefined ||
    (text.includes("@") && /[:!]/.test(text.slice(0, text.lastIndexOf("@")))) ||
    /:\/\/[^\s/:[]*:(?!\d{1,5}\b)|[A-Za-z0-9+/]{40}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-|\?.*=/i.test(text.slice(0, 200))
  );
}

const shortened = (text: string): string => (text.length > 70 ? `${text.slice(0, 67)}...` : text);

/** Quotes a value for a message: short, on one line, and never if it looks like a secret. */
export function quoted(value: unknown): string {
  if (value === null) return "An empty value";
  if (typeof value === "object") return Array.isArray(value) ? "A list" : "A map";
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  return typeof value !== "string" || mayBeSecret(value) ? "The value" : JSON.stringify(shortened(value));
}

/**
 * Joins a path for a message. It hides suspect keys, since a secret that is pasted in the wrong place becomes a key.
 */
export function dotted(path: readonly PropertyKey[]): string {
  const shown = (key: string): string =>
    mayBeSecret(key) || key.includes("@") ? "(hidden)" : shortened(key).replace(/\p{Cc}/gu, " ");
  return path.map((key) => shown(String(key))).join(".");
}
