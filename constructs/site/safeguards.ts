import type { Construct } from "constructs";
import type { Config } from "../../model/attributes";
import type { Topology } from "../../model/topology";
import type { safeguardAttributes } from "../../systems/okd/attributes";
import { resolveProxmoxAccess } from "../l1/proxmox-provider";
import type { IProvider } from "../l1/resource";

/** Lists the safeguards that differ from their defaults. It is undefined when none does, so that an older state shows no change. */
export function listSafeguards(
  scope: Construct,
  { site, domain }: Topology,
  provider?: IProvider,
): Config<typeof safeguardAttributes> | undefined {
  const { proxmox, opnsense, skipChecks, allowDestroy } = site;
  const safeguards = {
    proxmox_insecure:
      (proxmox && resolveProxmoxAccess(scope, { insecure: proxmox.insecure, provider }).insecure) || undefined,
    opnsense_insecure: opnsense?.insecure || undefined,
    opnsense_fingerprint: opnsense?.fingerprint,
    opnsense_ca_file: opnsense?.caFile,
    peer_insecure: opnsense?.peer?.insecure || undefined,
    peer_fingerprint: opnsense?.peer?.fingerprint,
    peer_ca_file: opnsense?.peer?.caFile,
    skip_checks: skipChecks.length > 0 ? skipChecks.toSorted() : undefined,
    unlocked_cluster: typeof allowDestroy === "string" && allowDestroy !== domain ? allowDestroy : undefined,
  };
  return Object.values(safeguards).some((value) => value !== undefined) ? safeguards : undefined;
}
