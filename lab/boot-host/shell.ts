import { parseArgs, type ParseArgsConfig } from "node:util";
import { errorMessage } from "../../model/errors";
import type { Filesystem } from "./filesystem";

export interface Outcome {
  readonly code?: number;
  readonly stdout?: string;
  readonly stderr?: string;
}

export interface Process {
  /** As the process's user sees it. */
  readonly disk: Filesystem;
  readonly stdin: Buffer;
  readonly env: Readonly<Record<string, string>>;
  run(argv: string[], changes?: Partial<Pick<Process, "disk" | "env">>): Outcome;
}

/** A program. Throwing ends it with status 1 and the message on stderr. */
export type Command = (args: string[], process: Process) => Outcome | void;

const PIECE = /'([^']*)'|\\(.)|([\w@%+=:,./-]+)/gs;
const WORD = new RegExp(`(?:${PIECE.source})+`, "gs");

/** Runs one simple command. Pipes, expansions and the rest of a shell are refused, which exposes missing quotes. */
export function runLine(line: string, commands: Map<string, Command>, disk: Filesystem, stdin: Buffer): Outcome {
  if (/[^ ]/.test(line.replace(WORD, ""))) return { code: 2, stderr: "sh: only simple commands are simulated\n" };
  const argv = (line.match(WORD) ?? []).map((word) => word.replace(PIECE, "$1$2$3"));
  const start = ([name = "", ...args]: string[], context: Pick<Process, "disk" | "env">): Outcome => {
    const command = commands.get(name);
    if (!command) return { code: 127, stderr: `sh: 1: ${name}: not found\n` };
    try {
      return (
        command(args, { ...context, stdin, run: (next, changes) => start(next, { ...context, ...changes }) }) ?? {}
      );
    } catch (error) {
      return { code: 1, stderr: `${name}: ${errorMessage(error)}\n` };
    }
  };
  return start(argv, { disk, env: {} });
}

/** Reads options the way getopt does, and throws on one that is not listed. */
export function getopt<const T extends ParseArgsConfig["options"]>(
  args: string[],
  options: T,
): ReturnType<typeof parseArgs<{ args: string[]; options: T; allowPositionals: true }>> {
  return parseArgs({ args, options, allowPositionals: true });
}

/** For a user who needs no password. `-E` keeps the environment. */
export const sudo: Command = (args, process) => {
  const first = args.findIndex((arg) => arg !== "-n" && arg !== "-E");
  const env = args.slice(0, first).includes("-E") ? process.env : {};
  return process.run(args.slice(first), { disk: process.disk.as("root"), env });
};
