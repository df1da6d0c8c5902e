/** A terminal breaks a long line in the middle of a word, so long lines are broken between words first. */
import { stripVTControlCharacters } from "node:util";

const measure = (text: string): number => stripVTControlCharacters(text).trimEnd().length;

function wrapLine(line: string, columns: number): string[] {
  // The rest of a line hangs under its text, past its indent and any label that two spaces follow.
  const lead = /^ *(\S+ {2,})?/.exec(stripVTControlCharacters(line))?.[0].length ?? 0;
  const indent = " ".repeat(lead < columns / 2 ? lead + 2 : 2);
  const lines: string[] = [];
  let current = "";
  for (const word of line.split(/(?<= )(?=\S)/)) {
    if (measure(current + word) <= columns || measure(current) <= lead) current += word;
    else {
      lines.push(current.trimEnd());
      current = indent + word;
    }
  }
  return [...lines, current];
}

export const wrapText = (text: string, columns: number): string =>
  text
    .split("\n")
    .flatMap((line) => wrapLine(line, columns))
    .join("\n");

/** A pipe gets each line whole, so that it can be searched. */
export function printWrapped(text: string): void {
  const { isTTY, columns } = process.stdout;
  console.log(isTTY && columns > 0 ? wrapText(text, columns) : text);
}
