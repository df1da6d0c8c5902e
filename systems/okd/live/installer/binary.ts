import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { SiteError } from "../../../../model/errors";
import { withoutPassphrases } from "../../../../model/passphrase";
import { download } from "../../../../net/download";
import type { Egress } from "../../../../net/egress";
import { cacheFolder, exclusively } from "../../../../net/lock";
import { findInstaller } from "./find";

const NAME = "openshift-install";

export interface Installer {
  readonly releaseImage: string;
  /** The installer prints results on standard output, and its log on standard error. */
  run(args: readonly string[], signal?: AbortSignal): Promise<{ stdout: string; stderr: string }>;
}

/** Returns the installer on PATH if it is of this release, and otherwise a checked download. */
export async function installerFor(release: string, egress: Egress, signal?: AbortSignal): Promise<Installer> {
  const onPath = await identify(NAME).catch(() => undefined);
  if (onPath?.release === release) return onPath;
  const fetched = await identify(await fetchInstaller(release, egress, signal));
  if (fetched.release === release) return fetched;
  throw new SiteError(
    `The installer published for ${release} calls itself ${fetched.release}.`,
    `Set release to the name that \`${NAME} version\` prints.`,
  );
}

/** Throws unless the release's installer is on PATH or published. It downloads only a list of checksums. */
export async function requireInstaller(release: string, egress: Egress, signal?: AbortSignal): Promise<void> {
  const onPath = await identify(NAME).catch(() => undefined);
  if (onPath?.release !== release) await findInstaller(release, egress, signal);
}

async function identify(binary: string): Promise<Installer & { release?: string }> {
  // The installer's own variables are dropped, since they would swap the release's payload or images unnoticed.
  const env = Object.fromEntries(
    Object.entries(withoutPassphrases(process.env)).filter(
      ([name]) => !/^OPENSHIFT_INSTALL_|^(https?|no|all)_proxy$/i.test(name),
    ),
  );
  const run: Installer["run"] = (args, signal) =>
    promisify(execFile)(binary, args, { env, signal, timeout: 600_000, maxBuffer: 64 * 1024 * 1024 });
  const { stdout: version } = await run(["version"]);
  return {
    run,
    release: /^.* (\S+)/.exec(version)?.[1],
    releaseImage: /^release image (\S+)/m.exec(version)?.[1] ?? "",
  };
}

async function fetchInstaller(release: string, egress: Egress, signal?: AbortSignal): Promise<string> {
  const folder = await cacheFolder(join("installers", release));
  const binary = join(folder, NAME);
  return exclusively(binary, async () => {
    if (existsSync(binary)) return binary;
    const file = await download(await findInstaller(release, egress, signal), egress, signal);
    // The folder's name is fixed, so that what a killed run has unpacked is overwritten and removed.
    const unpacked = await cacheFolder(join("installers", release, "unpacking"));
    try {
      const { extract } = await import("tar");
      await extract({ file, cwd: unpacked, filter: (path) => path.replace(/^\.\//, "") === NAME });
      await rename(join(unpacked, NAME), binary);
    } finally {
      await Promise.all([rm(unpacked, { recursive: true }), rm(file)]);
    }
    return binary;
  });
}
