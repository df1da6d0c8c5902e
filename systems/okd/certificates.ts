import { SiteError } from "../../model/errors";
import { valueAt } from "../../model/json";
import { parseCertificates } from "../../model/rules/files";

const HOUR_MS = 3_600_000;
/** The first certificates rotate 16 to 22 hours in, and an install that straddles that fails. */
export const FRESH_HOURS = 12;

export const START_OVER =
  "If the cluster is installed and only switched off, power it on and deploy again. To start over with new " +
  "certificates and fresh VMs, raise installAttempt by one and set allowDestroy for that deploy.";

export interface Validity {
  readonly from: Date;
  readonly until: Date;
}

/** Reads the validity of the certificate in bootstrap.ign that expires first. */
export function readValidity(bootstrapIgnition: string): Validity {
  const files = valueAt(JSON.parse(bootstrapIgnition), "storage.files");
  const [first] = (Array.isArray(files) ? files : [])
    .filter((file) => String(valueAt(file, "path")).endsWith(".crt"))
    // A trust bundle may carry old authorities; only the installer's own certificates count.
    .filter((file) => !String(valueAt(file, "path")).startsWith("/etc/pki/"))
    .flatMap((file) => parseCertificates(decodeDataUrl(String(valueAt(file, "contents.source")))))
    .map(({ validFrom, validTo }) => ({ from: new Date(validFrom), until: new Date(validTo) }))
    .sort((a, b) => a.until.getTime() - b.until.getTime());
  if (!first) throw new SiteError("bootstrap.ign holds no certificate.", "Check that openshift-install is OKD's own.");
  return first;
}

function decodeDataUrl(url: string): string {
  const [, kind = "", data = ""] = /^data:([^,]*),(.*)$/s.exec(url) ?? [];
  return kind.endsWith(";base64") ? Buffer.from(data, "base64").toString() : decodeURIComponent(data);
}

/** Returns the time at which the first certificates of an installation made at `createdAt` expire. */
export function deadlineAfter(createdAt: string): string {
  return new Date(Date.parse(createdAt) + 24 * HOUR_MS).toISOString();
}

export function ageInHours(since: string, now: Date): number {
  return (now.getTime() - Date.parse(since)) / HOUR_MS;
}

/** The state stores this as `boot_deadline` once bootstrap has completed, when the first certificates no longer matter. */
export const NO_DEADLINE = "";

/** Tells from a stored `boot_deadline` whether bootstrap is known to have completed. */
export const isBootstrapDone = (deadline: string): boolean => deadline === NO_DEADLINE;

export function hasExpired(deadline: string, now: Date): boolean {
  return !isBootstrapDone(deadline) && now.getTime() >= Date.parse(deadline);
}
