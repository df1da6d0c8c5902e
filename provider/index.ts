import type { Declaration } from "../model/attributes";
import { UNSEAL_FUNCTION } from "../model/passphrase";
import { providerAttributes } from "../model/provider";
import { widenFirst } from "../operations/node-settings/balancer";
import { keepCheckpoints } from "../operations/recovery/checkpoints";
import { watchForChanges } from "../operations/rollout/shared-changes";
import { bootFilesResource } from "../systems/boot-host/live/resources/boot-files";
import { bootHostResource } from "../systems/boot-host/live/resources/boot-host";
import { bootIsoResource } from "../systems/boot-host/live/resources/boot-iso";
import { sshKeyResource } from "../systems/boot-host/live/resources/ssh-key";
import { accessResources } from "../systems/okd/live/resources/access";
import { admissionResource } from "../systems/okd/live/resources/admission";
import { clusterResource } from "../systems/okd/live/resources/cluster";
import { configServerResource } from "../systems/okd/live/resources/config-server";
import { installationResource } from "../systems/okd/live/resources/installation";
import { manifestResource } from "../systems/okd/live/resources/manifest";
import { nodeResource } from "../systems/okd/live/resources/node";
import { preflightResource } from "../systems/okd/live/resources/preflight";
import { dhcpSubnetResource } from "../systems/opnsense/live/resources/dhcp-subnet";
import { dnsZoneResource } from "../systems/opnsense/live/resources/dns-zone";
import { firewallRulesResource } from "../systems/opnsense/live/resources/firewall-rules";
import { haproxyResource } from "../systems/opnsense/live/resources/haproxy";
import { virtualIpResource } from "../systems/opnsense/live/resources/virtual-ip";
import { vmGuardResource } from "../systems/proxmox/live/resources/vm-guard";
import { vmHaResource } from "../systems/proxmox/live/resources/vm-ha";
import type { Provider } from "./protocol/types";
import { followRecoveryMode } from "./recovery";
import { checkPassphrase, passphraseSealing } from "./sealing";
import { Session } from "./session";

export const siteProvider: Provider<typeof providerAttributes, Session> = {
  attributes: providerAttributes,
  sealing: passphraseSealing,
  functions: { [UNSEAL_FUNCTION]: (text) => passphraseSealing.open(text) },
  start: (context) => checkPassphrase(listDeclarations(), context),
  async configure(config, engineVersion) {
    const session = new Session(config, engineVersion);
    await Promise.all([session.checkFirewalls(), session.checkProxmoxTrust()]);
    return session;
  },
  resources: [
    ...accessResources,
    admissionResource,
    bootFilesResource,
    bootHostResource,
    bootIsoResource,
    clusterResource,
    configServerResource,
    dhcpSubnetResource,
    dnsZoneResource,
    firewallRulesResource,
    widenFirst(haproxyResource),
    installationResource,
    manifestResource,
    nodeResource,
    preflightResource,
    sshKeyResource,
    virtualIpResource,
    vmGuardResource,
    vmHaResource,
  ].map((resource) => followRecoveryMode(keepCheckpoints(watchForChanges(resource)))),
};

export function listDeclarations(): Declaration[] {
  return siteProvider.resources.map(({ declaration }) => declaration);
}
