/** A terminal breaks a long line in the middle of a word, so long lines are broken between words first. */
import { stripVTControlCharacters } from "node:util";

/** Text in backticks counts as one word, so that a command can be copied in one piece. */
const WORD = /(?:`[^`]*`|[^ ])* */g;

const measure = (text: string): number => stripVTControlCharacters(text).trimEnd().length;

/** The first `lead` characters are never left on a line of their own. */
function breakLine(line: string, columns: number, indent = "", lead = 0): string[] {
  const lines: string[] = [];
  let current = "";
  for (const word of line.match(WORD)?.filter(Boolean) ?? []) {
    if (measure(current + word) <= columns || measure(current) <= lead) current += word;
    else {
      lines.push(current.trimEnd());
      current = indent + word;
    }
  }
  return [...lines, current];
}

/** The rest of a line hangs under its text, past its indent and any label that two spaces follow. */
function hangLine(line: string, columns: number): string[] {
  const lead = /^ *(\S+ {2,})?/.exec(stripVTControlCharacters(line))?.[0].length ?? 0;
  return breakLine(line, columns, " ".repeat(lead < columns / 2 ? lead + 2 : 2), lead);
}

const mapLines = (text: string, wrap: (line: string) => string[]): string => text.split("\n").flatMap(wrap).join("\n");

export const wrapText = (text: string, columns: number): string => mapLines(text, (line) => hangLine(line, columns));

/** Wraps an error or a finding. An indented line there is a command to paste or a quotation, so it stays whole. */
export const wrapMessage = (text: string, columns: number): string =>
  mapLines(text, (line) => (line.startsWith(" ") ? [line] : breakLine(line, columns)));

/** A pipe has no limit. It gets each line whole, so that it can be searched. */
export const readColumns = ({ isTTY, columns }: NodeJS.WriteStream = process.stdout): number =>
  isTTY && columns > 0 ? columns : Infinity;

export function printWrapped(text: string): void {
  console.log(wrapText(text, readColumns()));
}

export function printMessage(text: string): void {
  console.log(wrapMessage(text, readColumns()));
}
