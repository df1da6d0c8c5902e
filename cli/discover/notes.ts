/** What the steps of a discovery share. */
import { listed } from "../../checks/words";
import * as field from "../../model/site/fields";
import { printable } from "../output";
import type { Witness } from "./trust";

export interface Notes extends Witness {
  /** Each line says what was found. */
  readonly found: string[];
  /** Each line says what the user has yet to do. */
  readonly toDo: string[];
}

export const CALL_MS = 20_000;

/** Takes the only choice, or asks among several. Without an answer, the choices go on the list of things to do. */
export async function choose<T>(
  what: string,
  choices: ReadonlyMap<string, T>,
  { ask, toDo }: Notes,
  describe: (name: string, choice: T) => string = String,
): Promise<T | undefined> {
  const [first, ...others] = choices.keys();
  if (first === undefined) return undefined;
  if (others.length === 0) return choices.get(first);
  const described = [...choices].map(([name, choice]) => describe(name, choice));
  if (ask) console.log(`\n${described.map((line) => `  ${printable(line)}`).join("\n")}`);
  const among = field.text(
    (name) => !choices.has(name) && ["identifier", "is not among them", "Type one's first word."],
  );
  const answer = await ask?.(`Which is ${what}?`, among);
  if (answer === undefined) toDo.push(`Say which is ${what}: ${listed(described, 12)}.`);
  return choices.get(answer ?? "");
}
