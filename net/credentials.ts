import { SiteError } from "../model/errors";
import { Unreachable } from "./connect";
import { Untrusted } from "./http";

/** An access error means that Proxmox or OPNsense gave no usable answer. The checks pick their rule by its kind. */
export class AccessError extends SiteError {
  constructor(
    readonly kind: "settings" | "unreachable" | "untrusted" | "credentials" | "privilege" | "missing" | "failed",
    summary: string,
    remedy: string,
  ) {
    super(summary, remedy);
  }
}

export function fromEnvironment(name: string, remedy: string): string {
  const value = process.env[name]?.trim();
  if (!value) throw new AccessError("settings", `${name} is not set.`, remedy);
  if (/[^\x20-\x7e]/.test(value))
    throw new AccessError("settings", `${name} holds a line break or another character that it cannot.`, remedy);
  return value;
}

export function resolveEndpoint(given: string | null | undefined, variable: string, key: string): URL {
  const remedy = `Set ${key} in the site, or export ${variable}, as https://HOST:PORT.`;
  const text = given ?? fromEnvironment(variable, remedy);
  // Credentials never travel in the clear.
  if (!URL.canParse(text) || !text.startsWith("https://"))
    throw new AccessError("settings", `${given ? key : variable} is not an https:// URL.`, remedy);
  return new URL(new URL(text).origin);
}

/** Explains a connection that failed; any other error is returned as it is. */
export function explainFailure(
  error: unknown,
  system: string,
  endpoint: URL,
  trustRemedy: (fingerprint: string) => string,
): unknown {
  if (error instanceof Untrusted) {
    return new AccessError(
      "untrusted",
      `The certificate of ${system} at ${endpoint.origin} is not trusted (${error.message}).`,
      trustRemedy(error.fingerprint),
    );
  }
  if (!(error instanceof Unreachable)) return error;
  const remedy =
    "Check the endpoint's address and port, and that this machine has a route to it that no firewall rule blocks.";
  return new AccessError("unreachable", `Cannot reach ${system} at ${endpoint.origin}: ${error.message}.`, remedy);
}

export const isDenied = (error: unknown): error is AccessError =>
  error instanceof AccessError && error.kind === "privilege";
