import { type Json, isJsonObject, valueAt } from "./json";

/** A password may hold @ and /. A port and a path before an @ are an image with its digest. */
const LOGIN = /:\/\/(?:[^\s/:@"]{0,256}:(?!\d+[/,"])[^\s"]{0,1024}|[^\s/"]+)@/g;

/** Text from another program, without the given secrets and without the login of any URL. */
export function redact(text: string, secrets: readonly string[]): string {
  const longestFirst = secrets.filter((secret) => secret.length > 3).sort((a, b) => b.length - a.length);
  return longestFirst
    .reduce((rest, secret) => rest.replaceAll(secret, "(hidden)"), text)
    .replace(LOGIN, "://(hidden)@");
}

/** The pull secret of an install-config, whole and login by login. */
export function listSecrets({ pullSecret }: Json): string[] {
  if (typeof pullSecret !== "string") return [];
  const auths = valueAt(JSON.parse(pullSecret), "auths");
  const entries = Object.values(isJsonObject(auths) ? auths : {}).filter(isJsonObject);
  return [pullSecret, ...entries.flatMap((entry) => Object.values(entry).filter((value) => typeof value === "string"))];
}
