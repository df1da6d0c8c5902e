/** The file through which the provider tells of its steps and downloads. See net/progress.ts. */
import { readFileSync, writeFileSync } from "node:fs";
import { PROGRESS_VARIABLE, type ProgressEvent } from "../../net/progress";

export class Feed {
  private taken = 0;

  constructor(private readonly file: string) {
    writeFileSync(file, "", { mode: 0o600 });
  }

  get env(): NodeJS.ProcessEnv {
    return { [PROGRESS_VARIABLE]: this.file };
  }

  /** Returns the events since the last call. */
  take(): ProgressEvent[] {
    const unread = readFileSync(this.file).subarray(this.taken);
    const whole = unread.subarray(0, unread.lastIndexOf("\n") + 1);
    this.taken += whole.length;
    return whole
      .toString()
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line) as ProgressEvent);
  }
}
