import { type Json, isJsonObject, valueAt } from "./json";

/**
 * The pattern finds a URL's login, whose password may hold @ and /. It skips a port and a path before an @, which are
 * an image with its digest.
 */
const LOGIN = /:\/\/(?:[^\s/:@"]{0,256}:(?!\d+[/,"])[^\s"]{0,1024}|[^\s/"]+)@/g;

/** Hides the given secrets, and the login of any URL, in text from another program. */
export function redact(text: string, secrets: readonly string[]): string {
  const longestFirst = secrets.filter((secret) => secret.length > 3).sort((a, b) => b.length - a.length);
  return longestFirst
    .reduce((rest, secret) => rest.replaceAll(secret, "(hidden)"), text)
    .replace(LOGIN, "://(hidden)@");
}

/** Lists the texts to hide: an install-config's whole pull secret, and each value of its logins. */
export function listSecrets({ pullSecret }: Json): string[] {
  if (typeof pullSecret !== "string") return [];
  const auths = valueAt(JSON.parse(pullSecret), "auths");
  const entries = Object.values(isJsonObject(auths) ? auths : {}).filter(isJsonObject);
  return [pullSecret, ...entries.flatMap((entry) => Object.values(entry).filter((value) => typeof value === "string"))];
}
