import { hasFields } from "./overrides";

const escapeTemplates = (text: string): string =>
  text.replace(/\$\{(?!TfToken\[)|%\{/g, (opening) => opening.charAt(0) + opening);

/**
 * Makes Terraform read every string as plain text, so that iPXE's `${...}` and a user's words never become
 * expressions. cdktf's tokens are left alone.
 */
export function literal<T>(value: T): T {
  if (typeof value === "string") return escapeTemplates(value) as T;
  if (Array.isArray(value)) return value.map(literal) as T;
  if (!hasFields(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [escapeTemplates(key), literal(inner)])) as T;
}
