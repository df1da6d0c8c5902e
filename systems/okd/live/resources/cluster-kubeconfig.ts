/**
 * The part of `okdsite_cluster` by which the admin kubeconfig trusts the user's certificates. It gains an authority
 * before the cluster serves it and drops none, so it works before, during and after a switch or a removal.
 */
import { isDeepStrictEqual } from "node:util";
import { renderPem } from "../../../../model/access/pem";
import type { State } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { type Change, UNKNOWN, isKnown } from "../../../../provider/protocol/types";
import type { SiteContext } from "../../../../provider/session";
import type { CertificateSettings } from "../../access/attributes";
import type { cluster } from "../../attributes";
import { certificatesSubject } from "../access/certificates";
import { routerAuthority, withAuthority } from "../client/router-authority";

type Cluster = State<typeof cluster.attributes>;

/** Returns undefined for files that are absent or faulty, which `okdsite_certificates` reports. */
function readAuthorities(settings: CertificateSettings, { provider }: SiteContext): string | undefined {
  try {
    return renderPem(certificatesSubject.load(settings, provider.projectDir).parsed.map(([, each]) => each.authority));
  } catch (error) {
    if (error instanceof SiteError) return undefined;
    throw error;
  }
}

/** 0.1.0 stored the installer's kubeconfig, which does not trust the routers. */
const lacksRouters = ({ admin_kubeconfig, kubeconfig }: Cluster): boolean => admin_kubeconfig === kubeconfig;

export function planKubeconfig({ prior, planned, replace }: Change<Cluster>, context: SiteContext): void {
  const { certificates } = planned;
  if (!prior || certificates === null || replace.size > 0) return;
  const authorities = isKnown<CertificateSettings>(certificates) ? readAuthorities(certificates, context) : undefined;
  if (authorities === undefined) {
    if (!isDeepStrictEqual(prior.certificates, certificates)) planned.admin_kubeconfig = UNKNOWN;
    return;
  }
  const next = withAuthority(prior.admin_kubeconfig, authorities);
  if (next !== prior.admin_kubeconfig) planned.admin_kubeconfig = lacksRouters(prior) ? UNKNOWN : next;
}

/** Adds the authorities to the kubeconfig of a cluster that has just been installed. */
export function trustCertificates(state: Cluster, context: SiteContext): Cluster {
  const authorities = state.certificates && readAuthorities(state.certificates, context);
  return authorities ? { ...state, admin_kubeconfig: withAuthority(state.admin_kubeconfig, authorities) } : state;
}

/** Fills in a kubeconfig that the plan could not know. */
export async function applyKubeconfig(planned: Cluster, prior: Cluster, context: SiteContext): Promise<Cluster> {
  if (isKnown<string>(planned.admin_kubeconfig)) return planned;
  const routers = lacksRouters(prior) ? await routerAuthority(context.provider.kubernetes(prior)) : undefined;
  const { admin_kubeconfig } = prior;
  return trustCertificates({ ...planned, admin_kubeconfig: withAuthority(admin_kubeconfig, routers ?? "") }, context);
}
