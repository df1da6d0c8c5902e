/**
 * The provider writes to Terraform's log through this module under TF_LOG. Callers pass names and outcomes, never
 * values.
 */
let isTracing = false;

/** Only the provider calls this. A command that inherits TF_LOG keeps its output clean. */
export function startTracing(): void {
  isTracing = true;
}

export function trace(line: string): void {
  if (isTracing) process.stderr.write(`[DEBUG] ${line}\n`);
}

/** Logs where an error and its causes arose. A message can quote a value, so only the frames are logged. */
export function traceFailure(error: unknown): void {
  if (!(error instanceof Error)) return;
  trace(`${error.name} was thrown`);
  const afterMessage = (error.stack ?? "").replace(error.message, "");
  for (const frame of afterMessage.match(/^ {4}at .*/gm) ?? []) trace(frame);
  traceFailure(error.cause);
}
