/** This module lists the commands that a plan runs on the deploying machine, as text that is fit to publish. */
import { valueAt } from "../model/json";
import { show } from "../model/review/values";
import type { ResourceChange } from "./plan";

const SECRET_NAME = String.raw`[\w.-]{0,40}(?:passw(?:or)?d|passphrase|secret|token|api[_-]?key|access[_-]?key|credentials?)(?:[_-]?key)?`;
/** Only plain text is hidden. A value that the shell would expand stays in view, or a command could hide in it. */
const PLAIN_VALUE = String.raw`(?:'[^'$\`;|&\n]*'|"[^"$\`;|&\n]*"|[^\s'"$\`;|&<>()]+)`;
/** These patterns match what comes before a secret that was typed into a command. */
const LEADS = [
  String.raw`\b${SECRET_NAME}["']?(?:=|: ?)`,
  String.raw`--${SECRET_NAME} +`,
  String.raw`\b(?:Bearer|Basic) +`,
  String.raw` (?:-u|--user)[ =][\w.@-]+:`,
  String.raw`\blogin\b[^\n;|&]{0,200} -p[ =]?`,
];
const TYPED_SECRET = new RegExp(`(${LEADS.join("|")})${PLAIN_VALUE}`, "gi");

/** The list is empty unless the plan creates the resource, which is when Terraform runs its provisioners. */
export function listCommands({ type, action, after, provisioners = [] }: ResourceChange): string[] {
  if (action !== "add" && action !== "replace") return [];
  // A ClusterHook keeps its command here, where references are resolved and sensitive values are marked.
  const own = type === "terraform_data" ? valueAt(after, "triggers_replace.command") : undefined;
  const commands = typeof own === "string" && provisioners.length <= 1 ? [own] : provisioners;
  return commands.map((command) => show(command).replace(TYPED_SECRET, "$1(hidden)"));
}

/** Each line of a command becomes a line of its own, since a report's lines hold no line break. */
export function describeCommands(commands: readonly string[]): string[] {
  return commands.flatMap((command) =>
    command
      .split(/\r\n?|\n/)
      .filter((line) => line.trim() !== "")
      .map((line, index) => `${index === 0 ? "command" : "then"}: ${line}`),
  );
}
