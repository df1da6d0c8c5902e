import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { CST, type Scalar } from "yaml";

/** Decodes as WHATWG does: UTF-8, unless a byte order mark says UTF-16. A byte that does not fit becomes U+FFFD. */
export const decode = (bytes: Uint8Array): string => legacyHookDecode(bytes, "utf-8");

/** Decodes like `decode`, for input that may not fit into memory. */
export async function* decodeStream(input: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const bytes of input)
    yield (decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? "utf-8")).decode(bytes, { stream: true });
}

export const UNDECODABLE = "holds a byte that is not UTF-8 text";
export const UNDECODABLE_FIX = "Save the file as UTF-8, and type that character again.";

/** Finds the line of the first byte between two offsets that `decode` could not read. */
export function findUndecodableLine(text: string, start = 0, end = text.length): number | undefined {
  const index = text.slice(start, end).indexOf("\ufffd");
  return index < 0 ? undefined : text.slice(0, start + index).split("\n").length;
}

/** Finds the line of an undecodable byte in one key or value of a YAML document parsed with `keepSourceTokens`. */
export function findUndecodableValue(text: string, { range, srcToken }: Scalar): number | undefined {
  if (!range || !CST.isScalar(srcToken)) return undefined;
  // The range of a block also spans its header, where a comment may stand.
  return findUndecodableLine(text, range[1] - srcToken.source.length, range[1]);
}

/** Pads numbers so that 2 sorts before 10. localeCompare can do that, but varies by locale and takes 20 ms to start. */
export const sortable = (text: string): string => text.replace(/\d+/g, (digits) => digits.padStart(10, "0"));

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
