/** Runs the engine for a deploy, where it must never be cut off while it holds the state. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { engineEnvironment } from "../model/passphrase";
import { engineBinary, engineMissing } from "./engine";

export interface EngineRun {
  readonly stackDir: string;
  readonly args: readonly string[];
  /** These variables are added to this process's environment. */
  readonly env?: NodeJS.ProcessEnv;
  readonly onLine: (line: string, stream: "stdout" | "stderr") => void;
  /** This signal asks the engine to finish its writes, save its state and end. */
  readonly stop: AbortSignal;
  /** This signal interrupts the engine a second time, which makes it end at once. */
  readonly force: AbortSignal;
}

/** Resolves to the exit status, or to null when a signal ended the engine. */
export async function streamEngine({ stackDir, args, env, onLine, stop, force }: EngineRun): Promise<number | null> {
  stop.throwIfAborted();
  // The state, its backup and a saved plan hold the cluster's secrets, and the engine creates them by its umask.
  const umask = process.umask(0o077);
  // In a session of its own, the engine is not hung up on when the terminal closes, and gets each interrupt once.
  const child = spawn(engineBinary(), args, {
    cwd: stackDir,
    env: { ...engineEnvironment(args, process.env), ...env },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  process.umask(umask);
  for (const stream of ["stdout", "stderr"] as const)
    createInterface({ input: child[stream] }).on("line", (line) => onLine(line, stream));
  const interrupt = (): void => void child.kill("SIGINT");
  for (const signal of [stop, force]) signal.addEventListener("abort", interrupt);
  try {
    const [status] = (await once(child, "close")) as [number | null];
    return status;
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === "ENOENT" ? engineMissing() : error;
  } finally {
    for (const signal of [stop, force]) signal.removeEventListener("abort", interrupt);
  }
}
