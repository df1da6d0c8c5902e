import { Annotations, type ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../../model/attributes";
import { InvalidSite, describe, error } from "../../model/findings";
import { isoPath, renderIsoScript } from "../../model/render/boot";
import { installConfigOf, noProxyOf } from "../../model/render/install-config";
import type { preflight } from "../../model/resources/install";
import { Roster } from "../../model/roster";
import { type Checked, checkSite } from "../../model/site/check";
import { cleanName } from "../../model/site/fields";
import type { NodeProps, SiteProps } from "../../model/site/props";
import { IPXE_ISO_URL } from "../../model/sources";
import { type Node, type Topology, deriveTopology, schedulingFor, staticNetworkOf } from "../../model/topology";
import { constructError } from "../errors";
import { TfPreflight } from "../l1/okdsite";
import { type IProvider, type Ordered, addResource } from "../l1/resource";
import { BootIso } from "../boot-iso";
import { ClusterNode } from "../cluster-node";
import type { DhcpSubnet } from "../dhcp";
import type { DnsZone } from "../dns";
import type { Egress } from "../egress";
import type { Haproxy } from "../haproxy";
import { IgnitionHost } from "../ignition-host";
import { OkdInstallation } from "../installation";
import { bootServerOf, placementOf } from "./boot-host";
import { listSafeguards } from "./safeguards";
import { SiteServices } from "./services";
import { withoutTokens } from "./tokens";

/** The keys of a site file, and two that only code can give. */
export interface OkdSiteProps extends SiteProps, Ordered {
  /** A bpg/proxmox provider that the stack already has. @default - one is made from `proxmox.endpoint` */
  readonly proxmoxProvider?: IProvider;
}

/** A whole OKD site: VMs, DNS, DHCP, VIPs, load balancer, boot files and the install. */
export class OkdSite extends Construct {
  readonly installation: OkdInstallation;
  readonly ignitionHost: IgnitionHost;
  /** Absent when `dns` is external. */
  readonly dns?: DnsZone;
  /** Absent when `dhcp` is external or none. */
  readonly dhcp?: DhcpSubnet;
  /** Absent when `loadBalancer` is external. */
  readonly haproxy?: Haproxy;

  private readonly written: SiteProps;
  /** As constructed. The roster also has the workers that were added since. */
  private readonly topology: Topology;
  private readonly roster: Roster;
  /** The site as the rules saw it, with stand-ins for tokens. */
  private judged?: Topology;
  private readonly provider?: IProvider;
  private readonly services: SiteServices;
  private readonly gate: TfPreflight;
  private readonly nodeScope: Construct;
  private readonly masters: ClusterNode[] = [];
  /** Absent when no control-plane node is a VM. */
  private configServer?: ITerraformDependable;
  private readonly warned = new Set<string>();

  constructor(scope: Construct, id: string, props: OkdSiteProps) {
    super(scope, id);
    const { proxmoxProvider, dependsOn, ...written } = props;
    this.provider = proxmoxProvider;
    this.written = written;
    this.topology = this.judge(written);
    this.roster = new Roster(this.topology);
    const { site, apiVip, ingressVip } = this.topology;

    const installConfig = installConfigOf(this.topology);
    const install = {
      ...site,
      installConfig,
      apiAddress: apiVip,
      ingressAddress: site.loadBalancer === "external" ? ingressVip : undefined,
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
    this.installation.schedule(schedulingFor(site, this.roster.size));
    this.installation.describeSite = () => JSON.stringify(this.described());

    // The installer may still refuse the site, so it runs before anything is written to OPNsense or Proxmox.
    const beforeWrites = [surroundings, this.installation.resource];
    this.services = new SiteServices(this, this.topology, this.installation, beforeWrites);
    ({ dns: this.dns, dhcp: this.dhcp, haproxy: this.haproxy } = this.services);
    this.ignitionHost = new IgnitionHost(this, "boot-host", {
      server: bootServerOf(this.topology, proxmoxProvider),
      egress: this.egress,
      dependsOn: [...beforeWrites, ...this.services.resolvers],
    });
    this.ignitionHost.addInstallation(this.installation);
    const boot = { ...checks("boot"), expect: this.installation.expectation() };
    this.gate = addResource(new Construct(this, "boot"), TfPreflight, () => boot, {
      dependsOn: [...this.services.all, this.ignitionHost],
    });

    this.nodeScope = new Construct(this, "node");
    for (const node of this.topology.nodes) this.addNode(node);
  }

  /**
   * Adds a worker with its VM, DNS records, reservation, pool entries and boot files. A site that was constructed with
   * no workers keeps its schedulable control plane, unless `controlPlane.schedulable` says otherwise.
   */
  addWorker(name: string, settings: NodeProps): ClusterNode {
    if (this.nodeScope.node.tryFindChild(cleanName(name)))
      throw constructError(this, `the site already has a node named ${name}.`, "Pick another name.");
    const beside = (others: Record<string, NodeProps>): Topology =>
      this.judge(this.withWorkers(this.written, { ...others, [name]: settings }));
    // One other worker is enough for the rules that count them.
    const topology = beside(this.roster.nodes(1));
    const [node] = topology.workers.filter((worker) => worker.name === cleanName(name));
    if (!node) throw constructError(this, `${name} is not a worker's name.`, "Use letters, digits and inner hyphens.");
    if (!this.roster.fits(node)) beside(this.roster.nodes());
    if (topology.tftpServer && !this.topology.tftpServer) {
      throw constructError(
        this,
        `${name} is the first node that needs TFTP, which changes the boot host and DHCP.`,
        "Declare it under workers.nodes.",
      );
    }
    this.roster.add(node);
    this.installation.schedule(schedulingFor(topology.site, this.roster.size));
    return this.addNode(node);
  }

  /** For `dependsOn`, in this stack or another: the cluster is installed and every declared node is Ready. */
  get ready(): ITerraformDependable {
    return this.installation.ready;
  }

  /** The admin kubeconfig. Sensitive, in other stacks too. */
  get kubeconfig(): string {
    return this.installation.kubeconfig;
  }

  /** Sensitive, in other stacks too. */
  get kubeadminPassword(): string {
    return this.installation.kubeadminPassword;
  }

  get apiUrl(): string {
    return this.installation.apiUrl;
  }

  get consoleUrl(): string {
    return this.installation.consoleUrl;
  }

  private get egress(): Egress {
    const { proxy, trustBundleFile } = this.topology.site;
    return { ...proxy, noProxy: proxy && noProxyOf(this.topology), trustBundleFile };
  }

  /** Pins a schedulable control plane where these workers would change the default. */
  private withWorkers(site: SiteProps, nodes: Record<string, NodeProps>): SiteProps {
    const isPinned = this.topology.workers.length === 0 && Object.keys(nodes).length > 0;
    const controlPlane = isPinned ? { ...site.controlPlane, schedulable: true } : site.controlPlane;
    return { ...site, controlPlane, workers: { ...site.workers, nodes } };
  }

  private judge(written: SiteProps): Topology {
    const { plain, restore, misplaced } = withoutTokens({ ...written });
    const tokens = misplaced.map((path) =>
      error("token", path, "is a token, and other values are derived from it at synthesis.", "Give a plain value."),
    );
    const topology = this.accept(tokens.length > 0 ? { findings: tokens } : checkSite(plain));
    const restored = restore(topology.site);
    return restored === topology.site ? topology : deriveTopology(restored);
  }

  private accept({ topology, findings }: Checked): Topology {
    if (!topology) throw new InvalidSite(this.node.path, findings, this.node.path);
    for (const text of findings.map(describe).filter((each) => !this.warned.has(each))) {
      this.warned.add(text);
      Annotations.of(this).addWarning(text);
    }
    this.judged = topology;
    return topology;
  }

  /** For the provider's live checks. Only the key may need escaping, and they have no use for it. */
  private described(): object {
    return { ...this.withWorkers(this.topology.site, this.roster.nodes()), sshKey: this.judged?.site.sshKey };
  }

  private predecessorsOf({ role, vm }: Node): ITerraformDependable[] {
    // Workers leave before the control plane, whose API drains them.
    if (role === "worker") return this.masters.map((master) => master.resource);
    return vm && this.configServer ? [this.configServer] : [];
  }

  private addNode(node: Node): ClusterNode {
    const { site } = this.topology;
    const { name, role, ip, mac, installDisk, vm } = node;
    const staticNetwork = staticNetworkOf(this.topology);
    const stockIso = site.bootIso ?? { url: IPXE_ISO_URL };
    const scope = new Construct(this.nodeScope, name);
    const iso =
      vm &&
      staticNetwork &&
      new BootIso(scope, "iso", {
        ...placementOf(this.topology, vm, this.provider),
        datastore: site.proxmox?.imageDatastore,
        name: `okd-site-${node.fqdn}`,
        script: renderIsoScript(node, this.ignitionHost.url, staticNetwork),
        stockIso,
        egress: this.egress,
        present: this.installation.presenceOf(role),
        dependsOn: [this.installation.resource, ...this.services.resolvers],
      });
    this.services.addNode(node);
    this.ignitionHost.addNode(this.installation, node, { staticNetwork, stockIso: vm ? undefined : stockIso });
    const made = new ClusterNode(scope, "Default", {
      installation: this.installation,
      name,
      role,
      ip,
      mac,
      installDisk,
      generation: node.generation,
      vm: vm && {
        ...vm,
        ...placementOf(this.topology, vm, this.provider),
        cpuType: site.proxmox?.cpuType,
        firmware: node.firmware,
        bootIso: iso?.volumeId,
      },
      bootFrom: staticNetwork && `${this.ignitionHost.url}/${isoPath(name)}`,
      dependsOn: [this.gate, ...this.predecessorsOf(node)],
    });
    if (role === "bootstrap" && this.topology.masters.some((master) => master.vm))
      this.configServer = this.installation.configServer(made.resource);
    if (role === "master") this.masters.push(made);
    return made;
  }
}
