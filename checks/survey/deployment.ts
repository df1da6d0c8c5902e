/** A deployment records what a deploy has put in place so far. The checks report only those things as missing. */
import { type State, listPresent } from "../../model/attributes";
import { isBuiltIn } from "../../model/backends";
import { DISPATCHER, listDnsEntries } from "../../model/services";
import { parseSshTarget } from "../../model/ssh-target";
import { type Topology, listMachines, deriveStaticNetwork } from "../../model/topology";
import type { SshTarget } from "../../net/ssh";
import { type Stored, findInstallation, listStates } from "../../project/stacks";
import { bootFiles, bootHost } from "../../systems/boot-host/attributes";
import * as boot from "../../systems/boot-host/boot-files";
import { node, type preflight } from "../../systems/okd/attributes";
import { dhcpSubnet, dnsZone, firewallRules, haproxy } from "../../systems/opnsense/attributes";
import { ownerMark } from "../../systems/opnsense/site";

export type Expected = NonNullable<State<typeof preflight.attributes>["expect"]>;

/** Most fields are optional, since a resource inside a deploy knows only some of them. */
export interface Install extends Partial<Omit<Expected, "installation">> {
  readonly bootstrapping: boolean;
  readonly boot_deadline: string;
  readonly kubeconfig?: string;
}

export interface Deployment {
  readonly install?: Install;
  /** The map holds the address of each record that has been written, by its name in the cluster's domain. */
  readonly records: ReadonlyMap<string, string>;
  /** The load balancer has been set to listen on these addresses. */
  readonly balanced: ReadonlySet<string>;
  /** If this is true, the nodes have their DHCP reservations. */
  readonly reserved: boolean;
  /** If this is true, the firewall has its pass rules, so it should no longer drop the site's traffic. */
  readonly passing: boolean;
  /** The map holds the boot files by path, each with its text unless it is secret or a download. */
  readonly files: ReadonlyMap<string, string | undefined>;
  /** The map holds the time at which each node was started, by its full name. */
  readonly started: ReadonlyMap<string, string>;
  /** These VMs are the site's, whatever their names. */
  readonly vmIds: ReadonlySet<number>;
  /** This is the SSH login of a boot host that the site created. */
  readonly bootHost?: SshTarget;
}

export const NOT_DEPLOYED: Deployment = {
  records: new Map(),
  balanced: new Set(),
  reserved: false,
  passing: false,
  files: new Map(),
  started: new Map(),
  vmIds: new Set(),
};

/**
 * The state says nothing of a service that the library does not write. Its entries are assumed once a node has started,
 * since none starts before they exist.
 */
function inferUnrecorded(
  topology: Topology,
  started: ReadonlySet<string>,
): Partial<Pick<Deployment, "records" | "balanced">> {
  if (started.size === 0) return {};
  const { backends, apiVip, ingressVip } = topology;
  const entries = listDnsEntries({ ...topology, nodes: topology.nodes.filter(({ fqdn }) => started.has(fqdn)) });
  return {
    ...(!isBuiltIn(backends.dns) && { records: new Map(entries.map(({ name, ip }) => [name, ip])) }),
    ...(!isBuiltIn(backends.loadBalancer) && { balanced: new Set([apiVip, ingressVip]) }),
  };
}

export function readDeployment(resources: readonly Stored[], topology: Topology): Deployment {
  const { domain, site, bootVm } = topology;
  const stored = findInstallation(resources, domain);
  if (!stored) return NOT_DEPLOYED;
  const address = bootVm?.ip ?? parseSshTarget(site.bootHost.ssh ?? "").host;
  const host = listStates(resources, bootHost).find((each) => each.host === address);
  const nodes = listStates(resources, node).filter(({ installation }) => installation === stored.id);
  const zone = listStates(resources, dnsZone).find((each) => each.domain === domain);
  const balancer = listStates(resources, haproxy).find(({ owner }) => owner === ownerMark(domain, "haproxy"));
  const startedNames = new Set(nodes.map(({ name }) => name));
  const services = {
    records: new Map(listPresent(zone?.records ?? {}).map(([name, { ip }]) => [name, ip])),
    balanced: new Set(Object.values(balancer?.frontends ?? {}).map(({ ip }) => ip)),
    reserved: listStates(resources, dhcpSubnet).some(({ owner }) => owner === ownerMark(domain, "dhcp")),
    passing: listStates(resources, firewallRules).some(({ owner }) => owner === ownerMark(domain, "firewall")),
    vmIds: new Set([host, ...nodes].flatMap((each) => each?.vm?.id ?? [])),
    ...inferUnrecorded(topology, startedNames),
  };
  // The next deploy starts over, so the faults of the old attempt no longer count.
  if (stored.identity.attempt !== site.installAttempt) return { ...NOT_DEPLOYED, ...services };

  // Only files with this installation's hash count, since they name the old one's until they are written anew.
  const hosted = listStates(resources, bootFiles).find(({ files }) =>
    Object.values(files).some(({ content }) => content?.includes(stored.ignition_sha512.master ?? "")),
  );
  return {
    ...services,
    install: stored,
    files: new Map(listPresent(hosted?.files ?? {}).map(([path, { content }]) => [path, content ?? undefined])),
    started: new Map(nodes.map(({ name, started_at }) => [name, started_at])),
    bootHost: host?.private_key
      ? { host: host.host, port: host.port, user: host.user, privateKey: host.private_key, hostKey: host.host_key }
      : undefined,
  };
}

/** All the site's VM ids count as its own, since the plan has already refused one that is someone else's. */
export function deploymentAtStart(topology: Topology): Deployment {
  return { ...NOT_DEPLOYED, vmIds: new Set(listMachines(topology).flatMap(({ vm }) => vm?.id ?? [])) };
}

/** Before the first node starts, every service and every file is in place. */
export function deploymentAtBoot(topology: Topology, install: Install): Deployment {
  const { nodes, bootUrl, site, apiVip, ingressVip } = topology;
  const network = deriveStaticNetwork(topology);
  const files = new Map<string, string | undefined>([[DISPATCHER, boot.renderDispatcher(bootUrl)]]);
  for (const kind of boot.IMAGE_KINDS) files.set(boot.imagePath(kind), undefined);
  for (const each of nodes.filter(({ role }) => install.bootstrapping || role !== "bootstrap")) {
    const hash = install.ignition_sha512?.[each.role] ?? "";
    files.set(boot.rolePath(each.role), undefined);
    files.set(boot.scriptPath(each.mac), boot.renderNodeScript(each, bootUrl, network));
    files.set(
      boot.wrapperPath(each.name),
      boot.renderWrapper(each, bootUrl, hash, site.network.ntpServers, { cidr: site.network.cidr, fixed: network }),
    );
    if (network && !each.vm) files.set(boot.isoPath(each.name), undefined);
  }
  return {
    ...deploymentAtStart(topology),
    install,
    records: new Map(listDnsEntries(topology).map(({ name, ip }) => [name, ip])),
    balanced: new Set([apiVip, ingressVip]),
    reserved: true,
    passing: true,
    files,
  };
}
