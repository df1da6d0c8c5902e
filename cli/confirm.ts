import { createInterface } from "node:readline";

/** Asks on standard input, which must be a terminal. Its end counts as no. */
export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  return /^y(es)?$/i.test(await askLine(`${question} [y/N]`, "y or n", signal));
}

/** Returns one line of standard input, or "" at its end. `wanted` names the answer, for a user who cannot see the prompt. */
export async function askLine(prompt: string, wanted: string, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  // A pipe or a file may never show the question.
  if (!process.stdout.isTTY) console.error(`okd-site is waiting for your answer, ${wanted}.`);
  process.stdout.write(`${prompt} `);
  // The terminal's own line editing leaves Ctrl-C a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  const answer = await new Promise<string>((resolve) => {
    const refuse = (): void => resolve("");
    lines.once("line", resolve).once("close", refuse).on("error", refuse);
  });
  lines.close();
  signal.throwIfAborted();
  return answer.trim();
}
