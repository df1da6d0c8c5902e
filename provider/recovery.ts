/** This module lists the resources that `okd-site recover` can record, and runs the provider in that mode. */
import type { Attributes, Declaration, State } from "../model/attributes";
import { SiteError } from "../model/errors";
import { mapValues } from "../model/json";
import { isRecovering, readRecoveryMode } from "../project/recovery-mode";
import { bootFiles, bootHost, bootIso } from "../systems/boot-host/attributes";
import { recoverBootFiles, recoverBootHost, recoverBootIso } from "../systems/boot-host/live/resources/recover";
import { admission, cluster, configServer, installation, node, preflight } from "../systems/okd/attributes";
import * as okd from "../systems/okd/live/resources/recover";
import { dhcpSubnet, dnsZone, firewallRules, haproxy, virtualIp } from "../systems/opnsense/attributes";
import { dhcpSubnetResource } from "../systems/opnsense/live/resources/dhcp-subnet";
import { dnsZoneResource } from "../systems/opnsense/live/resources/dns-zone";
import { firewallRulesResource } from "../systems/opnsense/live/resources/firewall-rules";
import { haproxyResource } from "../systems/opnsense/live/resources/haproxy";
import { recoverHaproxy, recoverObjects, recoverRules } from "../systems/opnsense/live/resources/recover";
import { virtualIpResource } from "../systems/opnsense/live/resources/virtual-ip";
import { vmHa } from "../systems/proxmox/attributes";
import { type Resource, UNKNOWN } from "./protocol/types";
import type { Session, SiteContext } from "./session";

/** This step gets the configuration, with null for each computed attribute. It must write nothing. */
type Recover<A extends Attributes> = (declared: State<A>, context: SiteContext) => State<A> | Promise<State<A>>;

function entry<A extends Attributes>({ type }: Declaration<A>, recover: Recover<A>): [string, Recover<Attributes>] {
  return [type, recover as unknown as Recover<Attributes>];
}

const asDeclared = <S>(declared: S): S => declared;

/** A recovery leaves out any other type. The next deploy creates it, which adopts what is already there. */
const RECOVERIES = new Map([
  entry(admission, okd.recoverAdmission),
  entry(bootFiles, recoverBootFiles),
  entry(bootHost, recoverBootHost),
  entry(bootIso, recoverBootIso),
  entry(cluster, okd.recoverCluster),
  entry(configServer, asDeclared),
  entry(dhcpSubnet, (declared, context) => recoverObjects(dhcpSubnetResource.kind, declared, context)),
  entry(dnsZone, (declared, context) => recoverObjects(dnsZoneResource.kind, declared, context)),
  entry(firewallRules, (declared, context) => recoverRules(firewallRulesResource.kind, declared, context)),
  entry(haproxy, (declared, context) => recoverHaproxy(haproxyResource.kind, declared, context)),
  entry(installation, okd.recoverInstallation),
  entry(node, okd.recoverNode),
  entry(preflight, asDeclared),
  entry(virtualIp, (declared, context) => recoverObjects(virtualIpResource.kind, declared, context)),
  // The next refresh finds out whether the entry is there.
  entry(vmHa, (declared) => ({ ...declared, managed: true })),
]);

export const RECOVERABLE_TYPES: readonly string[] = [...RECOVERIES.keys()];

/** During a recovery a resource keeps none of its own steps, so nothing can write to the site. */
export function followRecoveryMode(resource: Resource<Attributes, Session>): Resource<Attributes, Session> {
  if (!isRecovering()) return resource;
  const { declaration, syntax } = resource;
  return {
    declaration,
    syntax,
    plan: () => void readRecoveryMode(),
    create(planned, context) {
      readRecoveryMode();
      const recover = RECOVERIES.get(declaration.type);
      if (!recover) throw new SiteError(`A ${declaration.type} cannot be recovered.`, "Let a deploy create it.");
      const declared = mapValues<unknown, unknown>(planned, (value) => (value === UNKNOWN ? null : value));
      return recover(declared as State<Attributes>, context);
    },
  };
}
