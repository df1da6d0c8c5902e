import { createColors } from "picocolors";
import { type Finding, onlyErrors } from "../model/findings";
import { readColumns, wrapMessage } from "./wrap";

export const colors = createColors(
  process.stdout.isTTY === true && !process.env.NO_COLOR && process.env.TERM !== "dumb",
);

/** Wrong usage, as opposed to a fault that was found. */
export class UsageError extends Error {}

/** Text from a file or a server must not move the cursor or recolour the terminal. */
// eslint-disable-next-line no-control-regex
export const printable = (text: string): string => text.replace(/[\x00-\x09\x0b-\x1f\x7f-\x9f]/g, " ");

/** An aligned list, each finding with its remedy below it. */
export function formatFindings(findings: readonly Finding[], columns = Infinity): string {
  const width = findings.reduce((most, { rule }) => Math.max(most, rule.length), 0);
  const indent = " ".repeat(width + 11);
  const hanging = (text: string): string =>
    wrapMessage(printable(text), columns - indent.length).replaceAll("\n", `\n${indent}`);
  const lines = findings.map(({ severity, rule, path, line, message, fix }) => {
    const label = (severity === "error" ? colors.red : colors.yellow)(severity.padEnd(7));
    const place = [path, line && `(line ${line})`].filter(Boolean).join(" ");
    return `${label}  ${colors.bold(rule.padEnd(width))}  ${hanging(place ? `${place}: ${message}` : message)}\n${indent}${colors.dim(hanging(fix))}`;
  });
  return lines.join("\n");
}

/** Prints findings for people or for programs, and returns the exit status. */
export function report(
  findings: readonly Finding[],
  options: { json?: boolean },
  allClear: string,
  more: object = {},
): number {
  const errors = onlyErrors(findings).length;
  const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? "" : "s"}`;
  if (options.json) console.log(JSON.stringify({ ...more, findings }, null, 2));
  else {
    if (findings.length > 0) console.log(`${formatFindings(findings, readColumns())}\n`);
    console.log(
      errors > 0 ? `${count(errors, "error")}, ${count(findings.length - errors, "warning")}.` : colors.green(allClear),
    );
  }
  return errors > 0 ? 1 : 0;
}
