import { providerAttributes } from "../model/resources/provider";
import type { Provider } from "./protocol/types";
import { admissionResource } from "./resources/admission";
import { bootFilesResource } from "./resources/boot-files";
import { bootHostResource } from "./resources/boot-host";
import { bootIsoResource } from "./resources/boot-iso";
import { clusterResource } from "./resources/cluster";
import { configServerResource } from "./resources/config-server";
import { dhcpSubnetResource } from "./resources/dhcp-subnet";
import { dnsZoneResource } from "./resources/dns-zone";
import { firewallRulesResource } from "./resources/firewall-rules";
import { haproxyResource } from "./resources/haproxy";
import { installationResource } from "./resources/installation";
import { nodeResource } from "./resources/node";
import { preflightResource } from "./resources/preflight";
import { sshKeyResource } from "./resources/ssh-key";
import { virtualIpResource } from "./resources/virtual-ip";
import { watchForChanges } from "./rollout/shared-changes";
import { Session } from "./session";

export const siteProvider: Provider<typeof providerAttributes, Session> = {
  attributes: providerAttributes,
  async configure(config) {
    const session = new Session(config);
    await session.checkFirewalls();
    return session;
  },
  resources: [
    admissionResource,
    bootFilesResource,
    bootHostResource,
    bootIsoResource,
    clusterResource,
    configServerResource,
    dhcpSubnetResource,
    dnsZoneResource,
    firewallRulesResource,
    haproxyResource,
    installationResource,
    nodeResource,
    preflightResource,
    sshKeyResource,
    virtualIpResource,
  ].map(watchForChanges),
};
