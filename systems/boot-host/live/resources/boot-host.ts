import { isDeepStrictEqual } from "node:util";
import type { State } from "../../../../model/attributes";
import { sha256 } from "../../../../model/hash";
import { type SshSession, expectedHostKey, hashFiles, waitForSsh, withSsh, withSshRetries } from "../../../../net/ssh";
import { requireIdIsFree, requireVmIsOurs } from "../../../../operations/guards/existing-vm";
import { checkBootHostSurroundings } from "../../../../operations/guards/gates";
import { requireHostIsNew, requireVmIsNew } from "../../../../operations/guards/lost-vm";
import { requireStateKnowsHost } from "../../../../operations/guards/moved-vm";
import { NO_MOVE, applyMove, planMove, readMisplacement } from "../../../../operations/move/follower";
import { type Resource, UNKNOWN } from "../../../../provider/protocol/types";
import type { Session, SiteContext } from "../../../../provider/session";
import { NGINX_SITE, nginxSite, renderAccessFiles } from "../..";
import { bootHost } from "../../attributes";
import { setUp, setUpAccess } from "../set-up";
import { toSshTarget } from "./ssh-target";

type Host = State<typeof bootHost.attributes>;

/** No machine has this address, so without a bootstrap node nobody gets bootstrap.ign. */
const NOBODY = "0.0.0.0";

async function setUpHost(ssh: SshSession, { set_up, authorized_keys }: Host, session: Session): Promise<void> {
  if (!set_up) return;
  await setUp(ssh, {
    bootstrapIp: set_up.bootstrap_ip ?? NOBODY,
    tftp: set_up.tftp,
    ntpServers: set_up.ntp_servers ?? [],
    sshKeys: authorized_keys ?? [],
    ...session.egress(set_up.egress),
  });
}

/** Returns the host key that the server presented. */
function configure(
  host: Host,
  hostKey: string | undefined,
  { provider, signal }: SiteContext,
  work = (ssh: SshSession): Promise<void> => setUpHost(ssh, host, provider),
): Promise<string> {
  const target = toSshTarget(host, provider, hostKey);
  const use = (ssh: SshSession): Promise<string> => work(ssh).then(() => ssh.hostKey);
  if (!host.set_up) return withSshRetries(target, use, signal);
  return waitForSsh(target, use, { timeoutMs: (host.wait_minutes ?? 10) * 60_000, intervalMs: 1000, signal });
}

/** Pins a web server's SSH key, and sets up the one that the site creates. */
export const bootHostResource: Resource<typeof bootHost.attributes, Session> = {
  declaration: bootHost,

  async read(state, { provider }) {
    if (!state.set_up) return state;
    const wanted = Object.entries({
      [NGINX_SITE]: nginxSite(state.set_up.bootstrap_ip ?? NOBODY),
      ...renderAccessFiles(state.authorized_keys ?? []),
    });
    const paths = wanted.map(([path]) => path.slice(1));
    // A failure is ignored here, since the refresh of the boot files reports a host that does not answer.
    const hashes = await withSsh(toSshTarget(state, provider, state.host_key), (ssh) =>
      hashFiles(ssh, "/", paths),
    ).catch(() => undefined);
    const faults = wanted.flatMap(([path, content]): [string, string][] => {
      const hash = hashes?.get(path.slice(1));
      return !hashes || hash === sha256(content) ? [] : [[path, hash ? "was edited" : "is missing"]];
    });
    return { ...state, drift: Object.fromEntries(faults), misplaced: await readMisplacement(state, provider) };
  },

  async plan({ prior, planned, replace }, context) {
    Object.assign(planned, NO_MOVE, { drift: {} });
    const { vm } = planned;
    if (prior?.vm) await requireVmIsOurs(prior.vm, context.provider, vm === UNKNOWN ? null : vm);
    if (vm === UNKNOWN || !vm) return;
    if (!prior && planned.private_key === UNKNOWN) return requireHostIsNew(vm, context.provider);
    if (!prior) return requireVmIsNew(vm, undefined, context.provider);
    if (vm.instance !== UNKNOWN) return planMove(prior, planned, context);
    if (prior.vm) await requireIdIsFree(prior.vm, vm, context.provider);
    if (vm.name !== UNKNOWN) await checkBootHostSurroundings(vm.name, context);
    // A new VM has a new host key.
    replace.add("vm");
  },

  async planDelete({ vm }, { provider }) {
    if (!vm) return;
    await requireVmIsOurs(vm, provider);
    await requireStateKnowsHost(vm, provider);
  },

  async create(planned, context) {
    const expected = expectedHostKey(planned.host, planned.port, planned.expected_host_key);
    return { ...planned, host_key: await configure(planned, expected, context) };
  },

  async update(planned, prior, context) {
    const moved = await applyMove(planned, prior, context);
    const drifted = Object.keys(prior.drift ?? {});
    // The whole set-up needs Debian's mirrors, which an installed site may no longer reach.
    if (!isDeepStrictEqual(planned.set_up, prior.set_up) || drifted.includes(NGINX_SITE))
      await configure(planned, prior.host_key, context);
    else if (
      planned.set_up &&
      (drifted.length > 0 || !isDeepStrictEqual(planned.authorized_keys, prior.authorized_keys))
    )
      await configure(planned, prior.host_key, context, (ssh) => setUpAccess(ssh, planned.authorized_keys ?? []));
    // The boot files are next, and a host that was off for its move is still starting.
    else if (planned.cold_move) await configure(planned, prior.host_key, context, () => Promise.resolve());
    return moved;
  },
};
