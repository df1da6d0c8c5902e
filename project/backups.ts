/** This module keeps folders of backups on this machine. A backup holds every secret of its cluster. */
import { existsSync } from "node:fs";
import { mkdir, open, readFile, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { SiteError, errorMessage } from "../model/errors";
import { locate } from "../model/locate";
import { decode } from "../model/text";
import { hashOfFile } from "../net/download";
import {
  BACKUP_PARTS,
  type BackupManifest,
  type BackupPart,
  MANIFEST_NAME,
  manifestSchema,
  nameFiles,
  renderSuffix,
} from "../systems/okd/backup/manifest";
import { findLabStateDir } from "./stacks";

export interface StoredBackup {
  readonly dir: string;
  /** This is the manifest's path, which names this backup among those of its folder. */
  readonly path: string;
  readonly manifest: BackupManifest;
}

type Checksum = Omit<BackupManifest["files"]["snapshot"], "name">;
type Append = (chunk: Buffer) => Promise<void>;

const AUTOMATIC_FOLDER = "okd-backups";
const PRIVATE = 0o600;

/**
 * Finds the folder for the backups that a deploy takes by itself. A rehearsal keeps them in the lab, with its state.
 */
export function findAutomaticFolder(projectDir: string, cluster: string): string {
  const lab = findLabStateDir();
  if (lab) return join(lab, AUTOMATIC_FOLDER, cluster);
  return join(locate(process.env.OKD_SITE_BACKUP_DIR || AUTOMATIC_FOLDER, projectDir), cluster);
}

/** A draft is a backup that is still being written. Its files stay hidden until both are whole. */
export class BackupDraft {
  private constructor(
    private readonly dir: string,
    private readonly cluster: string,
  ) {}

  /** A folder that is made here, or that `isOurs`, gets a .gitignore that hides all of it. */
  static async begin(folder: string, cluster: string, isOurs: boolean): Promise<BackupDraft> {
    const draft = new BackupDraft(locate(folder, "."), cluster);
    await draft.write(async () => {
      const isNew = (await mkdir(draft.dir, { recursive: true, mode: 0o700 })) !== undefined;
      const ignore = join(draft.dir, ".gitignore");
      if ((isNew || isOurs) && !existsSync(ignore)) await writeFile(ignore, "*\n", { mode: PRIVATE });
    });
    // An empty write finds a folder that cannot be written before the cluster is asked for anything.
    await draft.receive("snapshot", () => Promise.resolve());
    return draft;
  }

  /** Stores what `fill` appends, and returns the checksum of what is then on the disk. */
  async receive(part: BackupPart, fill: (append: Append) => Promise<unknown>): Promise<Checksum> {
    const path = this.draftPath(part);
    await this.write(() => rm(path, { force: true }));
    const file = await this.write(() => open(path, "wx", PRIVATE));
    try {
      await fill((chunk) => this.write(() => file.appendFile(chunk)));
      await this.write(() => file.sync());
    } finally {
      await file.close();
    }
    return readChecksum(path);
  }

  /** Names the files, with the manifest last: a backup without one is never restored. */
  publish(facts: Omit<BackupManifest, "files">, checksums: Record<BackupPart, Checksum>): Promise<StoredBackup> {
    return this.write(async () => {
      const names = this.findFreeNames(facts);
      for (const part of BACKUP_PARTS) {
        // A rename overwrites, so the name is first taken in a way that cannot.
        await writeFile(join(this.dir, names[part]), "", { mode: PRIVATE, flag: "wx" });
        await rename(this.draftPath(part), join(this.dir, names[part]));
      }
      const files = {
        snapshot: { name: names.snapshot, ...checksums.snapshot },
        resources: { name: names.resources, ...checksums.resources },
      };
      const [path, manifest] = [join(this.dir, names.manifest), { ...facts, files }];
      await writeFile(path, `${JSON.stringify(manifest, null, 2)}\n`, { mode: PRIVATE, flag: "wx", flush: true });
      return { dir: this.dir, path, manifest };
    });
  }

  async discard(): Promise<void> {
    for (const part of BACKUP_PARTS) await rm(this.draftPath(part), { force: true });
  }

  private findFreeNames({ takenAt, isPossiblyDirty }: Omit<BackupManifest, "files">): ReturnType<typeof nameFiles> {
    for (let time = Date.parse(takenAt); ; time += 1000) {
      const names = nameFiles(renderSuffix(new Date(time), isPossiblyDirty));
      if (!Object.values(names).some((name) => existsSync(join(this.dir, name)))) return names;
    }
  }

  /** The path is the same in each run, so that the next one removes what a killed one left. */
  private draftPath(part: BackupPart): string {
    return join(this.dir, `.okd-site-${this.cluster}-${part}.part`);
  }

  private async write<T>(action: () => Promise<T>): Promise<T> {
    try {
      return await action();
    } catch (error) {
      throw new SiteError(
        `Cannot write a backup into ${this.dir}: ${errorMessage(error)}.`,
        "Make room there, or name a folder that you may write to. OKD_SITE_BACKUP_DIR moves the automatic backups.",
      );
    }
  }
}

/** False on a file system without modes, such as a Windows drive under WSL. */
export async function isPrivate({ path }: StoredBackup): Promise<boolean> {
  return ((await stat(path)).mode & 0o077) === 0;
}

async function readChecksum(path: string): Promise<Checksum> {
  return { bytes: (await stat(path)).size, sha256: await hashOfFile(path) };
}

/**
 * Opens the backup whose manifest `from` names, or this cluster's newest in the folder `from`, and checks its files.
 */
export async function openBackup(from: string, cluster: string): Promise<StoredBackup> {
  const backups = await Promise.all((await listManifests(locate(from, "."))).map(readManifest));
  const [newest] = backups
    .filter(({ manifest }) => manifest.cluster === cluster)
    .sort((a, b) => Date.parse(b.manifest.takenAt) - Date.parse(a.manifest.takenAt));
  if (!newest) {
    const others = [...new Set(backups.map(({ manifest }) => manifest.cluster))].join(" and ");
    throw new SiteError(
      `${from} holds a backup of ${others}, but this site is ${cluster}.`,
      "Name a backup of this cluster, or run the command in the other cluster's project.",
    );
  }
  for (const { name, bytes, sha256 } of Object.values(newest.manifest.files)) {
    const path = join(newest.dir, name);
    const found = await readChecksum(path).catch((error: unknown) => {
      throw damaged(newest.path, errorMessage(error));
    });
    if (found.bytes !== bytes) throw damaged(newest.path, `${name} has ${found.bytes} bytes instead of ${bytes}`);
    if (found.sha256 !== sha256) throw damaged(newest.path, `${name} has another checksum than it had`);
  }
  return newest;
}

async function listManifests(from: string): Promise<string[]> {
  const remedy = "Name the folder that `okd-site backup` wrote, or a backup_TIME.json in it.";
  const names = await readdir(from).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOTDIR" && from.endsWith(".json")) return undefined;
    throw new SiteError(`Cannot read a backup from ${from}: ${errorMessage(error)}.`, remedy);
  });
  if (!names) return [from];
  const manifests = names.filter((name) => MANIFEST_NAME.test(name));
  if (manifests.length > 0) return manifests.map((name) => join(from, name));
  if (!names.some((name) => /^snapshot.*\.db$/.test(name))) throw new SiteError(`${from} holds no backup.`, remedy);
  throw new SiteError(
    `${from} holds a snapshot but no backup_TIME.json, so its cluster and release cannot be checked.`,
    'Copy that file there too. A backup from another tool is restored by hand: see "Restoring to a previous cluster state" in OKD\'s manual.',
  );
}

async function readManifest(path: string): Promise<StoredBackup> {
  try {
    return { dir: dirname(path), path, manifest: manifestSchema.parse(JSON.parse(decode(await readFile(path)))) };
  } catch {
    throw damaged(path, `${basename(path)} is not a manifest that this version of okd-site can read`);
  }
}

function damaged(path: string, cause: string): SiteError {
  return new SiteError(
    `The backup ${path} is damaged: ${cause}.`,
    "Copy its three files again, or pass another backup's backup_TIME.json as --from.",
  );
}
