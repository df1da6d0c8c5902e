import { errorMessage } from "../../model/errors";

/** How long a task waits when nobody asks after it. A client that does not wait for it finds the work not yet done. */
const UNWATCHED_DELAY_MS = 250;

export type Work = (log: (line: string) => void) => void | Promise<void>;

export class Task {
  readonly log: string[] = [];
  /** `OK`, `WARNINGS: n` or the error. Undefined while it runs. */
  exitStatus?: string;
  private finished?: Promise<void>;

  constructor(
    readonly upid: string,
    private readonly work: Work,
  ) {
    setTimeout(() => void this.run(), UNWATCHED_DELAY_MS).unref();
  }

  get failed(): boolean {
    return this.log.at(-1)?.startsWith("TASK ERROR") ?? false;
  }

  run(): Promise<void> {
    return (this.finished ??= this.perform());
  }

  private async perform(): Promise<void> {
    try {
      const working = this.work((line) => this.log.push(line));
      if (working) await working;
      const warnings = this.log.filter((line) => line.startsWith("WARN:")).length;
      this.exitStatus = warnings > 0 ? `WARNINGS: ${warnings}` : "OK";
      this.log.push(`TASK ${this.exitStatus}`);
    } catch (error) {
      this.exitStatus = errorMessage(error);
      this.log.push(`TASK ERROR: ${this.exitStatus}`);
    }
  }
}
