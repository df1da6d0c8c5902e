/**
 * Terraform has no channel for a provider's progress. So `okd-site up` names a file in this variable, and the provider
 * appends a line of JSON for each event. Callers pass names and outcomes, never values.
 */
import { appendFileSync } from "node:fs";

export const PROGRESS_VARIABLE = "OKD_SITE_PROGRESS_FILE";

export interface Transfer {
  readonly name: string;
  readonly bytes: number;
  /** It is absent when the server does not tell the size. */
  readonly total?: number;
  readonly isDone: boolean;
}

export type ProgressEvent = { readonly step: string } | { readonly download: Transfer };

export function announce(event: ProgressEvent): void {
  const file = process.env[PROGRESS_VARIABLE];
  try {
    if (file) appendFileSync(file, `${JSON.stringify(event)}\n`);
  } catch {
    // A step on a cluster must not fail because nobody is watching any more.
  }
}

/** Tells the user which step of a resource begins. Under TF_LOG, Terraform's log gets the line too. */
export function announceStep(step: string): void {
  console.error(`[INFO] ${step}`);
  announce({ step });
}
