import { SiteError, errorMessage } from "../model/errors";
import { InvalidSite } from "../model/findings";
import { UsageError, formatFindings } from "./output";
import { readColumns, wrapMessage } from "./wrap";

/** Runs a command, and turns its outcome into a message and an exit status: 0 fine, 1 errors, 2 wrong usage. */
export function exitWith(command: () => number | Promise<number>): void {
  // The reader of a pipe may leave early, as `head` does, and a terminal may close.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  void Promise.resolve()
    .then(command)
    .catch((error: unknown) => {
      const isExpected =
        error instanceof SiteError || error instanceof UsageError || (error instanceof Error && "syscall" in error);
      const columns = readColumns(process.stderr);
      if (error instanceof InvalidSite) console.error(formatFindings(error.findings, columns));
      else console.error(isExpected ? wrapMessage(errorMessage(error), columns) : error);
      return error instanceof UsageError ? 2 : 1;
    })
    .then((status) => (process.exitCode = status));
}
