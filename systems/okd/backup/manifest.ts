/** A backup is three files with one time in their names: the snapshot, the static resources, and this manifest. */
import * as z from "zod";

export const BACKUP_PARTS = ["snapshot", "resources"] as const;
export type BackupPart = (typeof BACKUP_PARTS)[number];

const storedFile = z.object({
  name: z.string().regex(/^\w[\w.-]*$/),
  bytes: z.number(),
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
});

export const manifestSchema = z.object({
  format: z.literal(1),
  /** NAME.BASEDOMAIN */
  cluster: z.string(),
  /** The installer's infrastructure id tells two installations of one name apart. */
  infraId: z.string(),
  release: z.string(),
  /** This is set when an upgrade was under way. */
  upgradingTo: z.string().optional(),
  takenAt: z.iso.datetime(),
  node: z.string(),
  /** The reason is a phrase such as "before the upgrade to 4.20.0-okd-scos.1". */
  reason: z.string().optional(),
  /** If this is true, a control-plane operator was rolling out, so the static resources may not match the snapshot. */
  isPossiblyDirty: z.boolean(),
  files: z.object({ snapshot: storedFile, resources: storedFile }),
});

export type BackupManifest = z.output<typeof manifestSchema>;

export const MANIFEST_NAME = /^backup_.+\.json$/;

/** The files get the names that cluster-restore.sh looks for, so that a backup can also be restored by hand. */
export function nameFiles(suffix: string): Record<BackupPart | "manifest", string> {
  return {
    snapshot: `snapshot_${suffix}.db`,
    resources: `static_kuberesources_${suffix}.tar.gz`,
    manifest: `backup_${suffix}.json`,
  };
}

/** The suffix has the form that cluster-backup.sh uses, but is always in UTC. */
export function renderSuffix(time: Date, isPossiblyDirty: boolean): string {
  const stamp = time.toISOString().slice(0, 19).replace("T", "_").replaceAll(":", "");
  return isPossiblyDirty ? `${stamp}__POSSIBLY_DIRTY__` : stamp;
}

/** Reads the output of `sha256sum`, by path. */
export function parseChecksums(output: string): Map<string, string> {
  return new Map([...output.matchAll(/^([0-9a-f]{64}) [ *](.+)$/gm)].map(([, hash = "", path = ""]) => [path, hash]));
}

export function describeTime(takenAt: string): string {
  return `${takenAt.slice(0, 19).replace("T", " ")} UTC`;
}
