import { isDeepStrictEqual } from "node:util";
import { type State, listPresent } from "../../../../model/attributes";
import { SiteError, describeCause } from "../../../../model/errors";
import { checked } from "../../../../model/formats";
import { sha256 } from "../../../../model/hash";
import { download, hashOfFile } from "../../../../net/download";
import {
  type FileToPut,
  HostKeyMismatch,
  type SshSession,
  Unreachable,
  hashFiles,
  putFiles,
  removeFiles,
  withSsh,
  withSshRetries,
} from "../../../../net/ssh";
import { type Resource, UNKNOWN } from "../../../../provider/protocol/types";
import type { Session, SiteContext } from "../../../../provider/session";
import { bootFiles } from "../../attributes";
import { toSshTarget } from "./ssh-target";
import { buildIso } from "./stock-iso";

type Files = State<typeof bootFiles.attributes>;
type File = Files["files"][string];

/** Returns the hash if it follows from the configuration alone. Any other is kept in `built` once the file is made. */
function statedHash({ content, secret_content, download: source, iso_script }: File): string | undefined {
  const text = content ?? secret_content;
  return text === null ? (iso_script === null ? (source?.sha256 ?? undefined) : undefined) : sha256(text);
}

function connect<T>(state: Files, session: Session, use: (ssh: SshSession) => Promise<T>): Promise<T> {
  return withSshRetries(toSshTarget(state, session, state.host_key), use);
}

async function produce(path: string, file: File, state: Files, { provider, signal }: SiteContext): Promise<FileToPut> {
  if (!file.download) return { path, content: Buffer.from(file.content ?? file.secret_content ?? "") };
  const egress = provider.egress(state.egress);
  if (file.iso_script !== null)
    return { path, content: await buildIso(file.download, file.iso_script, egress, signal) };
  return { path, localPath: await download(file.download, egress, signal) };
}

async function publish(planned: Files, prior: Files | undefined, context: SiteContext): Promise<Files> {
  const wanted = listPresent(planned.files).map(([path, file]) => ({
    path: checked("file", path, "A hosted file's path"),
    file,
  }));
  const paths = wanted.map(({ path }) => path);
  const found = await connect(planned, context.provider, (ssh) => hashFiles(ssh, planned.root, paths));
  if (!prior && !planned.disposable) requireUnclaimed(wanted, found);

  const expected = new Map<string, string>();
  const built: Record<string, string> = {};
  const outdated: FileToPut[] = [];
  for (const { path, file } of wanted) {
    const stated = statedHash(file);
    const remembered = isDeepStrictEqual(file, prior?.files[path]) ? prior?.built[path] : undefined;
    let hash = stated ?? remembered;
    if (hash === undefined || hash !== found.get(path)) {
      const made = await produce(path, file, planned, context);
      hash = stated ?? ("content" in made ? sha256(made.content) : await hashOfFile(made.localPath));
      outdated.push(made);
    }
    if (outdated.at(-1)?.path === path) expected.set(path, hash);
    if (!stated) built[path] = hash;
  }

  const kept = new Set(paths);
  const unwanted = [...new Set([...Object.keys(prior?.files ?? {}), ...Object.keys(planned.files)])].filter(
    (path) => !kept.has(path),
  );
  const arrived = await connect(planned, context.provider, async (ssh) => {
    await putFiles(ssh, planned.root, outdated);
    await removeFiles(ssh, planned.root, unwanted);
    return hashFiles(ssh, planned.root, [...expected.keys()]);
  });
  const damaged = [...expected].find(([path, hash]) => arrived.get(path) !== hash);
  if (damaged)
    throw new SiteError(
      `${damaged[0]} did not arrive intact on ${planned.host}.`,
      `Check the free space under ${planned.root}, and deploy again.`,
    );
  return { ...planned, built };
}

/** On an existing server, a file that is already there is from an interrupted run, or else is someone else's. */
function requireUnclaimed(wanted: readonly { path: string; file: File }[], found: ReadonlyMap<string, string>): void {
  const taken = wanted
    .filter(({ path, file }) => found.has(path) && ![undefined, found.get(path)].includes(statedHash(file)))
    .map(({ path }) => path);
  if (taken.length === 0) return;
  throw new SiteError(
    `The web server already has other files named ${taken.slice(0, 5).join(", ")}. Nothing was changed.`,
    "Remove them, or give this site a folder of its own in bootHost.root and bootHost.url.",
  );
}

export const bootFilesResource: Resource<typeof bootFiles.attributes, Session> = {
  declaration: bootFiles,

  async read(state, context) {
    const paths = Object.keys(state.files);
    try {
      const target = toSshTarget(state, context.provider, state.host_key);
      const found = await withSsh(target, (ssh) => hashFiles(ssh, state.root, paths));
      const faults = Object.entries(state.files).flatMap(([path, file]): [string, string][] => {
        if (file.present === false) return found.has(path) ? [[path, "is left over"]] : [];
        return found.get(path) === (statedHash(file) ?? state.built[path])
          ? []
          : [[path, found.has(path) ? "was edited" : "is missing"]];
      });
      return { ...state, drift: Object.fromEntries(faults) };
    } catch (error) {
      // A host that is switched off must not stand in the way of a plan, least of all of a destroy.
      const remedy = error instanceof HostKeyMismatch ? ` ${error.remedy}` : "";
      context.warn(
        "The boot files could not be checked",
        `${describeCause(error)} They are assumed to be unchanged.${remedy}`,
      );
      return state;
    }
  },

  plan({ prior, planned }) {
    planned.drift = {};
    const isBuilt = (file: unknown): boolean =>
      typeof file !== "object" || (file as File).iso_script !== null || (file as File).download?.sha256 === null;
    const mayBuild = planned.files === UNKNOWN || Object.values(planned.files).some(isBuilt);
    if (!mayBuild) planned.built = {};
    else if (!isDeepStrictEqual(prior, planned)) planned.built = UNKNOWN;
  },

  create: (planned, context) => publish(planned, undefined, context),
  update: publish,

  async delete(state, context) {
    // The files can stay, since the host is destroyed too or gets the same files anew.
    if (state.disposable) return;
    await connect(state, context.provider, (ssh) => removeFiles(ssh, state.root, Object.keys(state.files))).catch(
      (error: unknown) => {
        if (!(error instanceof Unreachable)) throw error;
        throw new SiteError(
          error.summary,
          `${error.remedy} If the server is gone for good, drop this resource with \`terraform state rm\`.`,
        );
      },
    );
  },
};
