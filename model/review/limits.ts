/** A plan must stay within these limits, or the process would run out of memory or stack. */
export const MAX_PLAN_MIB = 256;
export const MAX_DEPTH = 100;
export const MAX_VALUES = 10_000_000;

export interface Parsed {
  /** The value is absent when there is a fault. */
  readonly value?: unknown;
  readonly fault?: "too deep" | "too many values" | "not JSON";
}

/** Measures the text before parsing it, since JSON.parse has no limits and would build the whole value. */
export function parseWithinLimits(text: string): Parsed {
  let [depth, values, isInString] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') isInString = !isInString;
    else if (isInString) at += char === "\\" ? 1 : 0;
    else if (char === "}" || char === "]") depth--;
    else if (char === "{" || char === "[" || char === ",") {
      if (char !== "," && ++depth > MAX_DEPTH) return { fault: "too deep" };
      if (++values > MAX_VALUES) return { fault: "too many values" };
    }
  }
  try {
    return { value: JSON.parse(text) };
  } catch {
    // The parser's own message would quote the text, which may hold secrets.
    return { fault: "not JSON" };
  }
}
