/** A resource's code sees its secrets in the clear, and Terraform sees them as the provider's `Sealing` stores them. */
import type { Attributes } from "../../model/attributes";
import { type Json, valueAt } from "../../model/json";
import { mapSecrets } from "../../model/secret-attributes";
import { type Context, type Sealing, UNKNOWN } from "./types";

type Memo = Context<unknown>["memo"];

const MEMO_PREFIX = "sealed secret ";

/**
 * The secrets of one call. Sealing gives another text each time, and Terraform takes another text for a change. A secret
 * therefore goes back as the text that first brought it to the same place.
 */
export class CallSecrets {
  private readonly texts = new Map<string, string>();

  constructor(
    private readonly attributes: Attributes,
    private readonly sealing: Sealing,
    private readonly memo: Memo,
  ) {}

  open<T>(values: T): T {
    return mapSecrets(this.attributes, values, (text, path) => {
      const secret = this.sealing.open(text);
      const key = JSON.stringify([path, secret]);
      if (!this.texts.has(key)) this.texts.set(key, text);
      return secret;
    });
  }

  seal<T>(values: T): T {
    return mapSecrets(this.attributes, values, (secret, path) => this.findText(secret, path));
  }

  /** Terraform plans twice and compares, so a secret that the plan itself makes is unknown, and travels in the memo. */
  sealPlanned<T>(values: T): T {
    return mapSecrets(this.attributes, values, (secret, path) => {
      const text = this.findText(secret, path);
      if (text === secret || this.texts.has(JSON.stringify([path, secret]))) return text;
      this.memo[MEMO_PREFIX + JSON.stringify(path)] = text;
      return UNKNOWN;
    });
  }

  /** Opens a planned value, with the secrets that `sealPlanned` put into the memo. */
  openPlanned<T>(values: T): T {
    for (const [key, text] of Object.entries(this.memo)) {
      if (!key.startsWith(MEMO_PREFIX)) continue;
      const path = JSON.parse(key.slice(MEMO_PREFIX.length)) as string[];
      if (valueAt(values, path) === UNKNOWN) (valueAt(values, path.slice(0, -1)) as Json)[path.at(-1) ?? ""] = text;
    }
    return this.open(values);
  }

  private findText(secret: string, path: readonly string[]): string {
    return this.texts.get(JSON.stringify([path, secret])) ?? this.sealing.seal(secret);
  }
}
