/** Running real programs, and waiting for what they do. */
import { spawn } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packageRoot } from "../../../model/package";

export const DEBIAN = join(packageRoot, ".tools", "wire", "debian");
export const conda = (name: string) => join(packageRoot, ".tools", "wire", "conda", "bin", name);

/** Far more than anything takes, even on busy cores. Only a failing test ever waits this long. */
export const PATIENCE_MS = 480_000;

const ENV = { PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", LC_ALL: "C" };

export class Program {
  stdout = "";
  stderr = "";
  /** Both streams. */
  output = "";
  running = true;
  readonly pid: number;
  readonly exited: Promise<number | null>;

  constructor(
    readonly argv: string[],
    env = {},
  ) {
    const child = spawn(argv[0]!, argv.slice(1), {
      env: { ...ENV, HOME: process.env.TMPDIR, ...env },
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    this.pid = child.pid!;
    child.stdout.on("data", (data) => ((this.stdout += data), (this.output += data)));
    child.stderr.on("data", (data) => ((this.stderr += data), (this.output += data)));
    child.on("error", (error) => (this.output += error.message));
    this.exited = new Promise((resolve) => child.on("close", (status) => ((this.running = false), resolve(status))));
  }

  /** What it printed, once it has ended well. */
  async result(): Promise<string> {
    const status = await this.exited;
    if (status !== 0) throw this.failure(`ended with ${status}`);
    return this.stdout;
  }

  /** False if it ends before it says so. */
  async says(pattern: RegExp): Promise<boolean> {
    await eventually(
      `${this.argv.join(" ")} to print ${pattern}`,
      () => pattern.test(this.output) || !this.running,
      20,
    );
    return pattern.test(this.output);
  }

  failure(what: string): Error {
    return new Error(`${this.argv.join(" ")} ${what}:\n${this.output.slice(-3000)}`);
  }

  async kill(): Promise<void> {
    try {
      if (this.running) process.kill(-this.pid, "SIGKILL");
    } catch {
      // It has just ended by itself.
    }
    await this.exited;
  }
}

export const run = (...argv: string[]) => new Program(argv).result();

/** Tries until `look` gives something. An error counts as "not yet", and the last one is reported. */
export async function eventually<T>(what: string, look: () => T, pauseMs = 250, signal?: AbortSignal) {
  let last: unknown = "";
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(pauseMs, undefined, { signal })) {
    try {
      const seen = await look();
      if (seen) return seen;
    } catch (error) {
      last = error;
    }
  }
  throw new Error(`Waited in vain for ${what}. ${last}`);
}
