/** The boot host's set-up is built from these steps. */

export interface SetUpStep {
  /** The purpose completes the sentence "The boot host could not ...". */
  readonly purpose: string;
  readonly argv: readonly string[];
  /** The input may hold a secret. */
  readonly stdin?: string;
  /** These exit codes count as success besides 0. */
  readonly tolerated?: readonly number[];
  /** The remedy says what to do when the step fails, if there is anything better than trying again. */
  readonly remedy?: string;
}

export const REBUILD = "raise bootHost.generation, which makes a new boot host and fills it again";

export function asRoot(purpose: string, ...argv: string[]): SetUpStep {
  return { purpose, argv: ["sudo", "-n", ...argv] };
}

/** The file gets its mode while still empty, and dd, unlike tee, does not echo what it writes. */
export function file(purpose: string, path: string, mode: string, content: string): SetUpStep[] {
  return [
    asRoot(purpose, "install", "-D", "-m", mode, "/dev/null", path),
    { ...asRoot(purpose, "dd", `of=${path}`, "status=none"), stdin: content },
  ];
}
