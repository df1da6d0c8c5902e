/** `status --log`, which needs neither a site file nor a network. */
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { SiteError, errorMessage } from "../model/errors";
import { counted, decodeStream } from "../model/text";
import { type Tally, triage } from "../systems/okd/live/checks/log";
import type { LiveOptions } from "./live";
import { colors, printable, report } from "./output";

export function formatTallies(title: string, tallies: readonly Tally[]): string[] {
  const width = Math.max(...tallies.map(({ count }) => `${count}`.length));
  const rows = tallies.map(({ text, count }) => `  ${`${count}`.padStart(width)}  ${printable(text)}`);
  return rows.length > 0 ? [colors.bold(title), ...rows, ""] : [];
}

async function* readText(input: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let isFirst = true;
  for await (const text of decodeStream(input)) {
    // Archives and journald's own files all have a NUL in their headers.
    if (isFirst && text.slice(0, 512).includes("\0"))
      throw new Error("it is compressed or binary, or UTF-16 without a byte order mark");
    isFirst = false;
    yield text;
  }
}

export async function statusOfLog(file: string, options: LiveOptions): Promise<number> {
  const input = Readable.from(readText(file === "-" ? process.stdin : createReadStream(file)));
  const fix = "Save the output of `journalctl -b` on the bootstrap node, as text.";
  const { findings, ...log } = await triage(createInterface({ input, crlfDelay: Infinity }), options.skip).catch(
    (error: unknown) => {
      throw new SiteError(`Cannot read ${file}: ${errorMessage(error)}.`, fix);
    },
  );
  if (log.lines === 0) throw new SiteError(`${file === "-" ? "The input" : file} is empty.`, fix);
  if (!options.json) {
    const span =
      log.minutes === undefined
        ? "without times, so a stall cannot be told from noise"
        : `over ${counted(log.minutes, "minute")}`;
    const sections = [...formatTallies("Known noise", log.noise), ...formatTallies("Unknown errors", log.unknown)];
    console.log([`${counted(log.lines, "line")} ${span}.`, "", ...sections].join("\n"));
  }
  return report(findings, options, log.complete ? "Bootstrap completed." : "No known cause holds bootstrap up.", {
    log,
  });
}
