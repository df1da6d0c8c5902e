/** Every error that the library throws: what went wrong, then what to do about it. It never holds a secret. */
export class SiteError extends Error {
  /** The message is the summary, and then the remedy on a line of its own. */
  constructor(
    /** What went wrong. */
    readonly summary: string,
    /** What to do about it. */
    readonly remedy: string,
    /** The path of the construct at fault, where a construct threw the error. */
    readonly constructPath?: string,
  ) {
    super(`${summary}\n${remedy}`);
    this.name = "SiteError";
  }
}

export function errorMessage(error: unknown): string {
  return typeof error === "object" && error !== null && "message" in error ? String(error.message) : String(error);
}

/** Describes a failure without its remedy, so that another message can quote it. */
export function describeCause(error: unknown): string {
  return error instanceof SiteError ? error.summary : errorMessage(error);
}
