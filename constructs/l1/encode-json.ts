import { Fn } from "cdktf";

/** A token may stand for text with quotes or line breaks, which only Terraform can escape. */
export function encodeJson(config: unknown): string {
  return JSON.stringify(config).replace(/\$\{TfToken\[[^\]]+\]\}/g, (token) =>
    Fn.trimsuffix(Fn.trimprefix(Fn.jsonencode(token), '\\"'), '\\"'),
  );
}
