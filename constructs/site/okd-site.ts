import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../../model/attributes";
import { isBuiltIn } from "../../model/backends";
import { renderInstallConfig, deriveNoProxy } from "../../model/install-config/render";
import { Roster } from "../../model/roster";
import { deriveNodeSettings } from "../../model/node-settings";
import { cleanName } from "../../model/site/fields";
import { didYouMean } from "../../model/site/keys";
import type { NodeProps, SiteProps } from "../../model/site/props";
import { IPXE_ISO_URL } from "../../model/sources";
import { type Node, type Topology, schedulingFor, deriveStaticNetwork } from "../../model/topology";
import { isoPath, renderIsoScript } from "../../systems/boot-host/boot-files";
import type { preflight } from "../../systems/okd/attributes";
import { BootIso } from "../boot-iso";
import { ClusterNode } from "../cluster-node";
import type { DhcpSubnet } from "../dhcp";
import type { DnsZone } from "../dns";
import type { Egress } from "../egress";
import { constructError } from "../errors";
import { ExternalCluster } from "../external";
import type { FirewallRules } from "../firewall";
import type { Haproxy } from "../haproxy";
import { IgnitionHost } from "../ignition-host";
import { OkdInstallation } from "../installation";
import type { ICluster, IDhcpServer, IDnsZone, ILoadBalancer } from "../interfaces";
import { TfPreflight } from "../l1/okdsite";
import { type IProvider, type Ordered, addResource } from "../l1/resource";
import type { Opnsense } from "../opnsense";
import type { VirtualIp } from "../virtual-ip";
import { chooseServices, nameBackends } from "./backends";
import { deriveBootServer, derivePlacement } from "./boot-host";
import { addOpnsenseParts } from "./opnsense";
import { listSafeguards } from "./safeguards";
import { ServiceEntries } from "./services";
import { SiteJson } from "./site-json";
import { SiteValidator } from "./validator";

/** The keys of a site file, and what only code can give. */
export interface OkdSiteProps extends Omit<SiteProps, "dns" | "dhcp" | "loadBalancer">, Ordered {
  /**
   * Who serves the cluster's names: a word as in a site file, or any zone.
   * @default "opnsense"
   */
  readonly dns?: SiteProps["dns"] | IDnsZone;
  /**
   * Who hands out addresses and the boot URL: a word as in a site file, or any DHCP server.
   * @default "dnsmasq"
   */
  readonly dhcp?: SiteProps["dhcp"] | IDhcpServer;
  /**
   * Who balances the API and ingress: a word as in a site file, or any load balancer.
   * @default "opnsense"
   */
  readonly loadBalancer?: SiteProps["loadBalancer"] | ILoadBalancer;
  /**
   * A bpg/proxmox provider that the stack already has.
   * @default - one is made from `proxmox.endpoint`
   */
  readonly proxmoxProvider?: IProvider;
}

/** Lists the nodes of `workers`, or of a further pool. */
type ListNodes = (pool?: string) => Record<string, NodeProps>;

/** A whole OKD site: VMs, DNS, DHCP, VIPs, load balancer, boot files and the install. */
export class OkdSite extends Construct implements ICluster {
  /** Refers to a cluster that is installed already, for a `ClusterHook` or a `ClusterManifest`. The kubeconfig must be a token. */
  static fromKubeconfig(scope: Construct, id: string, kubeconfig: string): ICluster {
    return new ExternalCluster(scope, id, kubeconfig);
  }

  /** The run of openshift-install, and the wait for the cluster. */
  readonly installation: OkdInstallation;
  /** The boot host, which serves the nodes' images and configs. */
  readonly ignitionHost: IgnitionHost;
  /** The zone that holds the cluster's names, whoever serves it. */
  readonly dnsZone: IDnsZone;
  /** The DHCP server, whoever runs it. It is absent when `dhcp` is none. */
  readonly dhcpServer?: IDhcpServer;
  /** The load balancer, whoever runs it. */
  readonly loadBalancer: ILoadBalancer;
  /** The firewall, to pass to further constructs. It is absent when no service of the site is on OPNsense. */
  readonly opnsense?: Opnsense;
  /** The zone that the site made on OPNsense, if it made one. */
  readonly dns?: DnsZone;
  /** The subnet that the site made on OPNsense, if it made one. */
  readonly dhcp?: DhcpSubnet;
  /** The load balancer that the site made on OPNsense, if it made one. */
  readonly haproxy?: Haproxy;
  /** The IP aliases that the site made on OPNsense: that of the API, and then that of ingress if it differs. */
  readonly virtualIps: readonly VirtualIp[];
  /** The pass rules that the site made on OPNsense, if it uses OPNsense. The set may be empty. */
  readonly firewallRules?: FirewallRules;

  private readonly written: SiteProps;
  private readonly validator = new SiteValidator(this);
  /** The site as it was constructed. The roster also has the workers that were added since. */
  private readonly topology: Topology;
  /** The same site with a stand-in for each token. */
  private readonly plain: Topology;
  private readonly roster: Roster;
  private readonly provider?: IProvider;
  private readonly entries: ServiceEntries;
  /** The live checks that every node waits for. */
  private readonly bootGate: TfPreflight;
  private readonly nodeScope: Construct;
  private readonly nodesByName = new Map<string, ClusterNode>();
  private readonly masters: ClusterNode[] = [];
  /** It is absent when no control-plane node is a VM. */
  private configServer?: ITerraformDependable;

  /** Builds the site, or throws `InvalidSite` with every error in its props. */
  constructor(scope: Construct, id: string, props: OkdSiteProps) {
    super(scope, id);
    const { proxmoxProvider, dependsOn, ...keys } = props;
    this.provider = proxmoxProvider;
    this.written = { ...keys, ...nameBackends(this, props) } as SiteProps;
    ({ topology: this.topology, plain: this.plain } = this.validator.validate(this.written));
    this.roster = new Roster(this.topology);
    const { site, backends, apiVip, ingressVip } = this.topology;

    const installConfig = renderInstallConfig(this.topology);
    const install = {
      ...site,
      installConfig,
      apiAddress: apiVip,
      ingressAddress: isBuiltIn(backends.loadBalancer) ? undefined : ingressVip,
      ntpServers: site.network.ntpServers,
      egress: this.egress,
      attempt: site.installAttempt,
    };
    const checks = (stage: string): Config<typeof preflight.attributes> => ({
      stage,
      cluster: this.installation.key,
      identity: this.installation.identity,
    });
    const first = (): Config<typeof preflight.attributes> => ({
      ...checks("surroundings"),
      safeguards: listSafeguards(this, this.topology, proxmoxProvider),
    });
    const surroundings = addResource(new Construct(this, "surroundings"), TfPreflight, first, { dependsOn });
    this.installation = new OkdInstallation(this, "cluster", { ...install, dependsOn: [surroundings] });
    this.installation.schedule(schedulingFor(site, this.roster.count));
    this.installation.describeSite = () => JSON.stringify(this.describeSite());
    SiteJson.add(this, () => this.describeSite());

    // The installer may still refuse the site, so it runs before anything is written to OPNsense or Proxmox.
    const beforeWrites = [surroundings, this.installation.resource];
    const onOpnsense = addOpnsenseParts(this, this.topology, beforeWrites);
    ({ dnsZone: this.dns, dhcpServer: this.dhcp, loadBalancer: this.haproxy } = onOpnsense);
    ({ opnsense: this.opnsense, virtualIps: this.virtualIps, firewallRules: this.firewallRules } = onOpnsense);
    const services = chooseServices(this, this.topology, props, onOpnsense);
    ({ dnsZone: this.dnsZone, dhcpServer: this.dhcpServer, loadBalancer: this.loadBalancer } = services);
    this.entries = new ServiceEntries(this, services, this.topology, this.installation);
    this.ignitionHost = new IgnitionHost(this, "boot-host", {
      server: deriveBootServer(this.topology, proxmoxProvider),
      egress: this.egress,
      dependsOn: [...beforeWrites, ...this.downloadPrerequisites],
    });
    this.ignitionHost.addInstallation(this.installation);
    const boot = { ...checks("boot"), expect: this.installation.expectation() };
    this.bootGate = addResource(new Construct(this, "boot"), TfPreflight, boot);

    this.nodeScope = new Construct(this, "node");
    for (const node of this.topology.nodes) this.addNode(node);
    this.holdBootGate();
  }

  /**
   * Adds a worker with its VM, DNS records, reservation, pool entries and boot files. A site that was constructed with
   * no workers keeps its schedulable control plane, unless `controlPlane.schedulable` says otherwise. With `pool`, the
   * worker joins that entry of `pools` instead of `workers`.
   */
  addWorker(name: string, settings: NodeProps, pool?: string): ClusterNode {
    if (pool !== undefined && !Object.hasOwn(this.topology.site.pools ?? {}, pool))
      throw constructError(this, `the site has no pool named ${pool}.`, "Declare it under pools.");
    if (this.nodesByName.has(cleanName(name)))
      throw constructError(this, `the site already has a node named ${name}.`, "Pick another name.");
    const validateWith = (listOthers: ListNodes): Topology => {
      const listNodes: ListNodes = (each) => ({ ...listOthers(each), ...(each === pool && { [name]: settings }) });
      return this.validator.validate(this.withWorkers(this.written, listNodes), false).topology;
    };
    const topology = validateWith((each) => this.roster.sample(each));
    const [node] = topology.workers.filter((worker) => worker.name === cleanName(name));
    if (!node) throw constructError(this, `${name} is not a worker's name.`, "Use letters, digits and inner hyphens.");
    if (!this.roster.fits(node)) validateWith((each) => this.roster.nodes(each));
    if (topology.tftpServer && !this.topology.tftpServer) {
      throw constructError(
        this,
        `${name} is the first node that needs TFTP, which changes the boot host and DHCP.`,
        `Declare it under ${pool ? `pools.${pool}` : "workers"}.nodes.`,
      );
    }
    this.roster.add(node);
    this.installation.schedule(schedulingFor(topology.site, this.roster.count));
    const worker = this.addNode(node);
    this.holdBootGate();
    return worker;
  }

  /** Finds a node by its short name, whether the props or `addWorker` declared it. It throws if there is none. */
  getNode(name: string): ClusterNode {
    const node = this.nodesByName.get(cleanName(name));
    if (node) return node;
    const names = [...this.nodesByName.keys()];
    const guess = didYouMean(name, names);
    const remedy = guess ? `Did you mean ${guess}?` : `Its first nodes are ${names.slice(0, 8).join(", ")}.`;
    throw constructError(this, `the site has no node named ${name}.`, remedy);
  }

  /** The control plane, and then the workers. Bootstrap is not among them, since it never joins the cluster. */
  get nodes(): readonly ClusterNode[] {
    return [...this.controlPlane, ...this.workers];
  }

  /** The control-plane nodes, in the order of their names. */
  get controlPlane(): readonly ClusterNode[] {
    return [...this.masters];
  }

  /** The workers of the props in the order of their names, and then those from `addWorker`. */
  get workers(): readonly ClusterNode[] {
    return [...this.nodesByName.values()].filter(({ role }) => role === "worker");
  }

  /** The temporary node that starts the install. */
  get bootstrap(): ClusterNode {
    return this.getNode("bootstrap");
  }

  /** The cluster's full name, NAME.BASEDOMAIN. */
  get domain(): string {
    return this.topology.domain;
  }

  /** The address of `api` and `api-int`. */
  get apiVip(): string {
    return this.topology.apiVip;
  }

  /** The address of `*.apps`. */
  get ingressVip(): string {
    return this.topology.ingressVip;
  }

  /** Put it in a `dependsOn` of any stack to wait until the cluster is installed and every declared node is Ready. */
  get ready(): ITerraformDependable {
    return this.installation.ready;
  }

  /** The admin kubeconfig. It is sensitive, in other stacks too. */
  get kubeconfig(): string {
    return this.installation.kubeconfig;
  }

  /** The password of the user kubeadmin. It is sensitive, in other stacks too. */
  get kubeadminPassword(): string {
    return this.installation.kubeadminPassword;
  }

  /** The URL of the Kubernetes API. */
  get apiUrl(): string {
    return this.installation.apiUrl;
  }

  /** The URL of the web console. */
  get consoleUrl(): string {
    return this.installation.consoleUrl;
  }

  private get egress(): Egress {
    const { proxy, trustBundleFile } = this.topology.site;
    return { ...proxy, noProxy: proxy && deriveNoProxy(this.topology), trustBundleFile };
  }

  /** What a download must wait for: a restart of a resolver interrupts DNS, and a pass rule opens the way to it. */
  private get downloadPrerequisites(): ITerraformDependable[] {
    return [...this.entries.resolvers, ...(this.firewallRules?.resources ?? [])];
  }

  /** A backend may make a resource for each entry, so this runs again whenever a node is added. */
  private holdBootGate(): void {
    this.bootGate.addDependency(...this.entries.resources, ...(this.firewallRules?.resources ?? []), this.ignitionHost);
  }

  /** Pins a schedulable control plane where these workers would change the default. */
  private withWorkers(site: SiteProps, listNodes: ListNodes): SiteProps {
    const workers = { ...site.workers, nodes: listNodes() };
    const further = Object.entries(site.pools ?? {}).map(
      ([name, pool]) => [name, { ...pool, nodes: listNodes(name) }] as const,
    );
    const hasWorkers = [workers, ...further.map(([, pool]) => pool)].some(({ nodes }) => Object.keys(nodes).length > 0);
    const isPinned = this.topology.workers.length === 0 && hasWorkers;
    const controlPlane = isPinned ? { ...site.controlPlane, schedulable: true } : site.controlPlane;
    return { ...site, controlPlane, workers, ...(site.pools && { pools: Object.fromEntries(further) }) };
  }

  /** Describes the site for the live checks. They have no use for the SSH key, whose token could need escaping. */
  private describeSite(): object {
    return {
      ...this.withWorkers(this.topology.site, (pool) => this.roster.nodes(pool)),
      sshKey: this.plain.site.sshKey,
    };
  }

  private listPredecessors({ role, vm }: Node): ITerraformDependable[] {
    // Workers leave before the control plane, whose API drains them.
    if (role === "worker") return this.masters.map((master) => master.resource);
    return vm && this.configServer ? [this.configServer] : [];
  }

  private addNode(node: Node): ClusterNode {
    const { site } = this.topology;
    const { name, role, ip, mac, installDisk, vm } = node;
    const staticNetwork = deriveStaticNetwork(this.topology);
    const stockIso = site.bootIso ?? { url: IPXE_ISO_URL };
    const scope = new Construct(this.nodeScope, name);
    const iso =
      vm &&
      staticNetwork &&
      new BootIso(scope, "iso", {
        ...derivePlacement(this.topology, vm, this.provider),
        datastore: site.proxmox?.imageDatastore,
        name: `okd-site-${node.fqdn}`,
        script: renderIsoScript(node, this.ignitionHost.url, staticNetwork),
        stockIso,
        egress: this.egress,
        present: this.installation.presenceOf(role),
        dependsOn: [this.installation.resource, ...this.downloadPrerequisites],
      });
    this.entries.addNode(node);
    this.ignitionHost.addNode(this.installation, node, { staticNetwork, stockIso: vm ? undefined : stockIso });
    const clusterNode = new ClusterNode(scope, "Default", {
      installation: this.installation,
      name,
      role,
      ip,
      mac,
      installDisk,
      network: node.network,
      generation: node.generation,
      ...deriveNodeSettings(node),
      vm: vm && {
        ...vm,
        ...derivePlacement(this.topology, vm, this.provider),
        cpuType: site.proxmox?.cpuType,
        firmware: node.firmware,
        bootIso: iso?.volumeId,
      },
      bootFrom: staticNetwork && `${this.ignitionHost.url}/${isoPath(name)}`,
      dependsOn: [this.bootGate, ...this.listPredecessors(node)],
    });
    if (role === "bootstrap" && this.topology.masters.some((master) => master.vm))
      this.configServer = this.installation.configServer(clusterNode.resource);
    if (role === "master") this.masters.push(clusterNode);
    this.nodesByName.set(name, clusterNode);
    return clusterNode;
  }
}
