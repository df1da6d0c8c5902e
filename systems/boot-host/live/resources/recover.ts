/** These steps record an existing web server, its files and the boot ISOs. The next refresh compares their content. */
import { type State, listPresent } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { expectedHostKey, hashFiles, withSshRetries } from "../../../../net/ssh";
import type { SiteContext } from "../../../../provider/session";
import type { bootFiles, bootHost, bootIso } from "../../attributes";
import { toSshTarget } from "./ssh-target";

type Host = State<typeof bootHost.attributes>;
type Files = State<typeof bootFiles.attributes>;
type Iso = State<typeof bootIso.attributes>;

export async function recoverBootHost(declared: Host, { provider, signal }: SiteContext): Promise<Host> {
  const expected = expectedHostKey(declared.host, declared.port, declared.expected_host_key);
  const target = toSshTarget(declared, provider, expected);
  const hostKey = await withSshRetries(target, (ssh) => Promise.resolve(ssh.hostKey), signal);
  return { ...declared, host_key: hostKey, drift: {} };
}

/** The next deploy overwrites the files in the state, so a folder that serves another site must not get there. */
export async function recoverBootFiles(declared: Files, { provider }: SiteContext): Promise<Files> {
  const paths = listPresent(declared.files).map(([path]) => path);
  const target = toSshTarget(declared, provider, declared.host_key);
  const found = await withSshRetries(target, (ssh) => hashFiles(ssh, declared.root, paths));
  // A node's script is named after its MAC, which no other site has.
  const scripts = paths.filter((path) => path.startsWith("hosts/"));
  if (found.size > 0 && scripts.length > 0 && !scripts.some((path) => found.has(path))) {
    throw new SiteError(
      `${declared.root} on ${declared.host} holds boot files, but none for this site's nodes. [not-this-site]`,
      "Check bootHost.ssh and bootHost.root.",
    );
  }
  return { ...declared, built: {}, drift: {} };
}

export function recoverBootIso(declared: Iso): Iso {
  return { ...declared, volume_id: `${declared.datastore}:iso/${declared.file_name}` };
}
