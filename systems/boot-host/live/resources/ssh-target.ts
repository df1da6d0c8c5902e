import type { State } from "../../../../model/attributes";
import { locate } from "../../../../model/locate";
import type { SshTarget } from "../../../../net/ssh";
import type { Session } from "../../../../provider/session";
import { REBUILD } from "../..";
import type { sshAttributes } from "../../attributes";

export function toSshTarget(
  { host, port, user, key_file, private_key }: State<typeof sshAttributes>,
  session: Session,
  hostKey?: string,
): SshTarget {
  return {
    host,
    port,
    user,
    hostKey,
    // Only a host that the site created has its key in the state. It has no console login at which to check a new one.
    hostKeyRemedy: private_key ? `If none is, ${REBUILD}.` : undefined,
    privateKey: private_key ?? undefined,
    keyFile: key_file ? locate(key_file, session.projectDir) : undefined,
  };
}
