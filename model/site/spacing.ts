/** Web pages and editors leave odd characters between the values of a YAML file. Inside a value they are text. */
import { CST, type Scalar } from "yaml";

/** These are soft hyphens, spaces without width, direction marks, and a byte order mark in the middle of a file. */
export const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u2060\ufeff]/g;
export const NO_BREAK_SPACE = /[\u00a0\u2007\u202f]/g;

const INVISIBLE_BEFORE_SPACE = new RegExp(String.raw`${INVISIBLE.source}(?=\s)`, "g");
const INDENTATION = new RegExp(`^(?: |${NO_BREAK_SPACE.source}|${INVISIBLE.source})+`, "gm");

export interface Source {
  /** Values are read from this text. */
  readonly text: string;
  /** The structure is parsed from this copy, which has the same offsets, plain spaces and no Markdown fence. */
  readonly outline: string;
}

/**
 * Line endings are normalised, since YAML counts a lone CR as a line break and the parser does not. NULs are dropped,
 * which changes no value, since YAML allows none. That leaves the ASCII of a file that was saved as UTF-16 without a
 * byte order mark.
 */
export function toSource(decoded: string): Source {
  const text = decoded
    .replaceAll("\0", "")
    .replace(/\r\r?\n?/g, (ending) => (ending === "\r\r" ? "\n\n" : "\n"))
    .replace(INDENTATION, (indent) => indent.replace(INVISIBLE, "").replace(NO_BREAK_SPACE, " "));
  // DOS ends a file with Ctrl-Z.
  const outline = (text.endsWith("\x1a") ? text.slice(0, -1) : text)
    .replace(NO_BREAK_SPACE, " ")
    .replace(INVISIBLE_BEFORE_SPACE, " ")
    .replace(/^`(?=``\w* *$)/gm, "#");
  return { text, outline };
}

/** Reads a scalar that was parsed from the outline, with the characters that the user wrote there. */
export function readScalar({ source = "", srcToken: token, range }: Scalar, text: string): string {
  if (!CST.isScalar(token) || !range) return source;
  const written = text.slice(range[1] - token.source.length, range[1]);
  const value = written === token.source ? source : CST.resolveAsScalar({ ...token, source: written }).value;
  return token.type === "scalar" ? value.replace(INVISIBLE, "") : value;
}
