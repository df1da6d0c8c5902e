import { isDeepStrictEqual } from "node:util";
import { expectedHostKey, hashFiles, setUp, waitForSsh, withSsh } from "../../clients/ssh";
import type { State } from "../../model/attributes";
import { NGINX_SITE, nginxSite } from "../../model/boot-host";
import { sha256 } from "../../model/hash";
import { bootHost } from "../../model/resources/hosting";
import { requireIdIsFree, requireVmIsOurs } from "../existing-vm";
import { checkBootHostSurroundings } from "../gates";
import { requireVmIsNew } from "../lost-vm";
import { type Resource, UNKNOWN } from "../protocol/types";
import type { Session, SiteContext } from "../session";
import { sshTargetOf } from "../ssh-target";

type Host = State<typeof bootHost.attributes>;

/** No machine has this address, so without a bootstrap node nobody gets bootstrap.ign. */
const NOBODY = "0.0.0.0";

async function configure(host: Host, hostKey: string | undefined, { provider, signal }: SiteContext): Promise<string> {
  const { set_up } = host;
  const target = sshTargetOf(host, provider, hostKey);
  if (!set_up) return withSsh(target, (ssh) => Promise.resolve(ssh.hostKey), signal);
  const seen = await waitForSsh(target, { timeoutMs: (host.wait_minutes ?? 10) * 60_000, intervalMs: 1000, signal });
  const options = {
    bootstrapIp: set_up.bootstrap_ip ?? NOBODY,
    tftp: set_up.tftp,
    ntpServers: set_up.ntp_servers ?? [],
    ...provider.egress(set_up.egress),
  };
  await withSsh({ ...target, hostKey: seen }, (ssh) => setUp(ssh, options));
  return seen;
}

/** Pins a web server's SSH key, and sets up the one that the site creates. */
export const bootHostResource: Resource<typeof bootHost.attributes, Session> = {
  declaration: bootHost,

  async read(state, { provider }) {
    if (!state.set_up) return state;
    const path = NGINX_SITE.slice(1);
    // The files' own refresh reports a host that does not answer.
    const hashes = await withSsh(sshTargetOf(state, provider, state.host_key), (ssh) =>
      hashFiles(ssh, "/", [path]),
    ).catch(() => undefined);
    const isIntact = !hashes || hashes.get(path) === sha256(nginxSite(state.set_up.bootstrap_ip ?? NOBODY));
    return { ...state, drift: isIntact ? {} : { [NGINX_SITE]: hashes.has(path) ? "was edited" : "is missing" } };
  },

  async plan({ prior, planned, replace }, context) {
    planned.drift = {};
    const { vm } = planned;
    if (prior?.vm) await requireVmIsOurs(prior.vm, context.provider, vm === UNKNOWN ? null : vm);
    if (vm === UNKNOWN || !vm) return;
    if (!prior)
      return requireVmIsNew(vm, planned.private_key === UNKNOWN ? "a new SSH key" : undefined, context.provider);
    if (vm.instance !== UNKNOWN) return;
    if (prior.vm) await requireIdIsFree(prior.vm, vm, context.provider);
    if (vm.name !== UNKNOWN) await checkBootHostSurroundings(vm.name, context);
    // A new VM has a new host key.
    replace.add("vm");
  },

  async planDelete({ vm }, { provider }) {
    if (vm) await requireVmIsOurs(vm, provider);
  },

  async create(planned, context) {
    return {
      ...planned,
      host_key: await configure(
        planned,
        expectedHostKey(planned.host, planned.port, planned.expected_host_key),
        context,
      ),
    };
  },

  async update(planned, prior, context) {
    if (!isDeepStrictEqual([planned.set_up, planned.drift], [prior.set_up, prior.drift]))
      await configure(planned, prior.host_key, context);
    return planned;
  },
};
