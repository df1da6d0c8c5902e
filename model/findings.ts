import { SiteError } from "./errors";

export type Severity = "error" | "warning";

/** One fault, as `validate`, `doctor` and `status` report it. */
export interface Finding {
  /** An error stops the site from being built, and a warning does not. */
  readonly severity: Severity;
  /** A stable name. */
  readonly rule: string;
  /** A dotted key of the site file, or "" where there is none. */
  readonly path: string;
  /** What is wrong, with the value or the evidence. */
  readonly message: string;
  /** What to do about it. */
  readonly fix: string;
  /** The line of the site file, where known. */
  readonly line?: number;
}

const withSeverity =
  (severity: Severity) =>
  (rule: string, path: string, message: string, fix: string): Finding => ({ severity, rule, path, message, fix });

export const error = withSeverity("error");
export const warning = withSeverity("warning");

export const isError = ({ severity }: Pick<Finding, "severity">): boolean => severity === "error";

export function onlyErrors(findings: readonly Finding[]): Finding[] {
  return findings.filter(isError);
}

/** Renders a finding as plain text, for the errors that synthesis and the provider raise. */
export function describe({ rule, path, line, message, fix }: Finding): string {
  const place = [path, line && `(line ${line})`].filter(Boolean).join(" ");
  return `${place ? `${place}: ` : ""}${message} [${rule}]\n  ${fix}`;
}

/** Thrown where a site with errors cannot be built. Its `findings` hold every error and warning. */
export class InvalidSite extends SiteError {
  /** `subject` is the file or the construct path that the message names. */
  constructor(
    subject: string,
    /** Every error and warning of the site. */
    readonly findings: readonly Finding[],
    constructPath?: string,
  ) {
    const errors = onlyErrors(findings);
    super(
      `${subject} has ${errors.length} error${errors.length === 1 ? "" : "s"}:`,
      errors.map(describe).join("\n"),
      constructPath,
    );
    this.name = "InvalidSite";
  }
}
