import { readFile, rm } from "node:fs/promises";
import { SiteError } from "../../../../model/errors";
import { installerUrls, listPublishers } from "../../../../model/release";
import { NotFound, type Source, download } from "../../../../net/download";
import type { Egress } from "../../../../net/egress";

export class Unpublished extends SiteError {}

/** Finds the archive of a release's installer for this machine, in whichever repository lists it with a checksum. */
export async function findInstaller(release: string, egress: Egress, signal?: AbortSignal): Promise<Source> {
  const misses: string[] = [];
  for (const publisher of listPublishers(release)) {
    const { name, archive, checksums } = installerUrls(release, process.platform, process.arch, publisher);
    const list = await readChecksums(checksums, egress, signal);
    const sha256 = list?.get(name);
    if (sha256 && /^[0-9a-f]{64}$/.test(sha256)) return { url: archive, sha256 };
    misses.push(list ? `${checksums} does not list ${name}` : `${checksums} does not exist`);
  }
  throw new Unpublished(
    `No installer of ${release} is published: ${misses.join(", and ")}.`,
    "Check the release's tag. If it is right, put its openshift-install on PATH; `oc adm release extract --tools` gives it.",
  );
}

/** Reads the checksums by file name, or returns undefined when the server has no such list. */
async function readChecksums(
  url: string,
  egress: Egress,
  signal?: AbortSignal,
): Promise<Map<string, string> | undefined> {
  try {
    const file = await download({ url }, egress, signal);
    const lines = (await readFile(file, "utf8")).split("\n").map((line) => line.trim().split(/[\s*]+/));
    await rm(file);
    return new Map(lines.map(([sha256 = "", name = ""]) => [name, sha256]));
  } catch (error) {
    if (error instanceof NotFound) return undefined;
    throw error;
  }
}
