/** Questions on the terminal, each repeated until its answer is valid. */
import { createInterface } from "node:readline";
import type * as z from "zod";
import { SiteError } from "../model/errors";
import { explainIssue } from "../model/site/issues";
import { colors } from "./output";

/** An empty answer takes the proposal. Without one, it gives undefined. */
export type Ask = <T>(text: string, schema: z.ZodType<T>, proposal?: string) => Promise<T | undefined>;

export async function withDialogue<R>(talk: (ask: Ask) => Promise<R>): Promise<R> {
  const { stdin: input, stdout: output } = process;
  const terminal = createInterface({ input, output });
  // Unlike question(), this keeps lines that were typed or pasted ahead, and ends on Ctrl-C and Ctrl-D.
  const lines = terminal[Symbol.asyncIterator]();
  let isOpen = true;
  terminal.on("close", () => (isOpen = false));

  async function ask<T>(text: string, schema: z.ZodType<T>, proposal?: string): Promise<T | undefined> {
    const shown = proposal && proposal.length > 40 ? `${proposal.slice(0, 24)}...${proposal.slice(-16)}` : proposal;
    terminal.setPrompt(`${text}${shown ? ` [${shown}]` : ""}: `);
    for (;;) {
      if (isOpen) terminal.prompt();
      const typed = await lines.next();
      if (typed.done) throw new SiteError("\nNothing was written.", "Run `okd-site init` again when you are ready.");
      const answer = typed.value.trim() || proposal;
      if (!answer) return undefined;
      const { data, error } = schema.safeParse(answer);
      const [issue] = error?.issues ?? [];
      if (!issue) return data;
      const { fault, fix } = explainIssue(issue);
      output.write(`${colors.yellow(`  That ${fault}. ${fix}`)}\n`);
    }
  }

  output.write("Press Enter to take the [proposal], or to leave a blank that you fill in later.\n");
  try {
    return await talk(ask);
  } finally {
    terminal.close();
  }
}
