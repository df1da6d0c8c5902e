/** Writes a kubeconfig, but never over anything that the user would miss. */
import { lstatSync, mkdirSync, readFileSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import { SiteError } from "../model/errors";
import { valueAt } from "../model/json";
import { decode } from "../model/text";

/** Ours is some 20 kB, so a file past this size is not read. */
const MAX_BYTES = 1024 ** 2;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

interface Parts {
  /** The servers, users and contexts, without their keys and certificates. */
  readonly outline: unknown;
  /** The admin's certificate, which tells one installation from another. */
  readonly admin: unknown;
  readonly authorities: readonly string[];
}

function splitKubeconfig(text: string): Parts | undefined {
  try {
    const config: unknown = parse(text, { logLevel: "error" });
    const bundle = Buffer.from(String(valueAt(config, "clusters.0.cluster.certificate-authority-data")), "base64");
    const lists = ["clusters", "users", "contexts"].map((key) => valueAt(config, key));
    return {
      outline: JSON.parse(JSON.stringify(lists, (key, value: unknown) => (key.endsWith("-data") ? "" : value))),
      admin: valueAt(config, "users.0.user.client-certificate-data"),
      authorities: bundle.toString().match(CERTIFICATE) ?? [],
    };
  } catch {
    return undefined;
  }
}

/** Why `fresh` must not replace `old`, as the rest of a sentence about the file. Undefined when nothing would be lost. */
export function findLoss(old: string, fresh: string, isRehearsal: boolean): string | undefined {
  if (old.trim() === "") return undefined;
  const [theirs, ours] = [splitKubeconfig(old), splitKubeconfig(fresh)];
  if (!theirs || !ours || !isDeepStrictEqual(theirs.outline, ours.outline))
    return "holds another cluster, a login or context of your own, or no kubeconfig at all";
  if (theirs.admin !== ours.admin) return isRehearsal ? "is not from this rehearsal" : undefined;
  return theirs.authorities.every((authority) => ours.authorities.includes(authority))
    ? undefined
    : "trusts an authority that the new kubeconfig lacks";
}

/** Follows a link. The file gets mode 0600, and appears whole or not at all. */
export function writeKubeconfig(path: string, text: string, { isRehearsal }: { isRehearsal: boolean }): void {
  const isTaken = lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  if (isTaken) {
    const stats = statSync(path, { throwIfNoEntry: false });
    const isReadable = stats?.isFile() && stats.size <= MAX_BYTES;
    const loss = isReadable ? findLoss(decode(readFileSync(path)), text, isRehearsal) : "is not a kubeconfig";
    if (loss) {
      throw new SiteError(
        `${path} ${loss}, and was left as it is.`,
        "Delete it, or pass another --out and list both files in KUBECONFIG. `--out -` prints the kubeconfig.",
      );
    }
  }
  const file = isTaken ? realpathSync(path) : path;
  // Writing into the existing file would keep its mode.
  const fresh = `${file}.${process.pid}.tmp`;
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(fresh, text, { mode: 0o600, flag: "wx" });
    renameSync(fresh, file);
  } finally {
    rmSync(fresh, { force: true });
  }
}
