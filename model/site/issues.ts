/** Puts the schema's issues in the operator's words. */
import type * as z from "zod";
import { type Finding, error } from "../findings";
import { adviceOn, meaningAt } from "./keys";
import { dotted, quoted } from "./secrets";

const KINDS: Readonly<Record<string, string>> = {
  object: "a map of keys",
  record: "a map of names, each with its value",
  array: "a list",
  string: "text",
  int: "a whole number",
  number: "a number, without a unit",
  boolean: "true or false",
};

/** Says what is wrong with a value, in words that follow the value itself in a sentence. */
export function explainIssue(issue: z.core.$ZodIssue): { rule: string; fault: string; fix: string } {
  switch (issue.code) {
    case "custom":
      return { rule: String(issue.params?.rule), fault: issue.message, fix: String(issue.params?.fix) };
    case "invalid_type":
      return {
        rule: "value-type",
        fault: "is of the wrong kind",
        fix: `Give ${KINDS[issue.expected] ?? issue.expected}.`,
      };
    case "invalid_value":
      return { rule: "value-choice", fault: "is not a choice here", fix: `Use one of: ${issue.values.join(", ")}.` };
    case "too_small":
      return {
        rule: "value-range",
        fault: "is too small",
        fix: `Use ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.`,
      };
    case "too_big":
      return { rule: "value-range", fault: "is too large", fix: `Use at most ${issue.maximum}.` };
    default:
      return { rule: "value-type", fault: "is not accepted", fix: `${issue.message}.` };
  }
}

/** The message names a character that is not ASCII, since a curly quote or a long dash looks like the plain one. */
function describeOddCharacter(shown: string): string {
  const code = /[^ -~]/u.exec(shown)?.[0].codePointAt(0);
  return code ? ` It holds U+${code.toString(16).toUpperCase().padStart(4, "0")}, which is not ASCII.` : "";
}

export function toFindings(issue: z.core.$ZodIssue): Finding[] {
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => {
      // YAML reads `password:hunter2`, without a space, as one key, so the part that may be a secret is cut off.
      const path = dotted([...issue.path, key.includes("@") ? key : key.replace(/(?<=.)[:=].*/s, "")]);
      return error("unknown-key", path, "is not a key of the site file.", adviceOn(key, issue.path));
    });
  }
  const path = dotted(issue.path);
  if (issue.input === undefined)
    return [error("missing-key", path, "is missing.", `Add it. ${meaningAt(issue.path)}`.trim())];
  const { rule, fault, fix } = explainIssue(issue);
  const value = rule === "secret-in-site" ? "The value" : quoted(issue.input);
  return [error(rule, path, `${value} ${fault}.${describeOddCharacter(value)}`, fix)];
}
