import { Fn, type IResolvable, type ITerraformDependable, Lazy, TerraformStack, Token } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import { deriveSettings, type settingsAttributes } from "../model/cluster-settings";
import { withoutNulls } from "../model/json";
import { type Role, type Scheduling, clusterUrls } from "../model/topology";
import { type ImageKind } from "../systems/boot-host/boot-files";
import type * as resources from "../systems/okd/attributes";
import { renderNodeSettings } from "../systems/okd/node-settings/declared";
import { ClusterAccess, type ClusterAccessOptions } from "./cluster-access";
import { type Access, ClusterNode, type ClusterNodeProps, type IInstallation } from "./cluster-node";
import { type Egress, renderEgress } from "./egress";
import { constructError } from "./errors";
import { readIdentity } from "./installation-identity";
import { encodeJson } from "./l1/encode-json";
import { TfCertificates, TfCluster, TfConfigServer, TfInstallation } from "./l1/okdsite";
import { type Ordered, terraformName, addResource } from "./l1/resource";
import { unsealed } from "./l1/sealed";
import { SiteProvider } from "./l1/site-provider";
import { Entries, checkProps } from "./props";

/** How long a deploy waits for each step, in minutes. */
export interface InstallTimeouts {
  /** The wait until bootstrap serves the control plane's config. Only an `OkdSite` has it. @default 40 */
  readonly configServerMinutes?: number;
  /** The wait until bootstrap is complete. @default 70 */
  readonly bootstrapMinutes?: number;
  /** The wait after that, until the nodes and the cluster version are ready. @default 70 */
  readonly readyMinutes?: number;
  /** The wait until the pods have left a node that is removed or restarted. @default 10 */
  readonly drainMinutes?: number;
  /** How long after a VM's creation its first certificate request is approved. @default 120 */
  readonly csrWindowMinutes?: number;
  /** The wait for an upgrade, or a new config for the nodes, until the last node has it. @default 240 */
  readonly upgradeMinutes?: number;
}

/** Consent that an upgrade may need. */
export interface UpgradeConsent {
  /** The keys of the admin acknowledgements that you have read and give. @default - none */
  readonly acknowledge?: readonly string[];
  /** The one release for which the cluster's blockers and the signature are waived. @default - none */
  readonly force?: string;
}

/** The inputs of openshift-install, and the limits of the wait for its cluster. */
export interface OkdInstallationProps extends Ordered, ClusterAccessOptions {
  /** The OKD release to install, such as `4.20.0-okd-scos.10`. */
  readonly release: string;
  /** install-config.yaml without its pull secret. The name, the base domain and the machine network must be plain values. */
  readonly installConfig: Readonly<Record<string, unknown>>;
  /** Where the API answers. The deploying machine need not resolve the cluster's names. */
  readonly apiAddress: string;
  /** Where the routes answer. It is only recorded, so that a plan shows its move. @default - not recorded */
  readonly ingressAddress?: string;
  /** The file that holds the pull secret. It is read when applying. @default - OKD's placeholder secret */
  readonly pullSecretFile?: string;
  /** A folder of extra manifests, read when applying. */
  readonly manifestsDir?: string;
  /** The time servers of every role. @default - the OS's own */
  readonly ntpServers?: readonly string[];
  /** Whether the control plane also runs ordinary pods. @default true */
  readonly mastersSchedulable?: boolean;
  /** The way out for the installer's download. Its trust bundle also goes into the cluster. */
  readonly egress?: Egress;
  /** Raise it to start over with new certificates and fresh VMs. @default 1 */
  readonly attempt?: number;
  /** The time limits of the install. @default - the default of each limit */
  readonly timeouts?: InstallTimeouts;
  /**
   * Lets a plan destroy the control plane of an installed cluster: this one's if true, or that of the cluster with
   * this full name, such as `prod.example.com`.
   * @default false
   */
  readonly allowDestroy?: boolean | string;
  /**
   * Lets a deploy restart and upgrade the running cluster, so that it follows `release`, the nodes' sizes, the
   * SSH key, the proxy, the trust bundle, the pull secret, the mirrors, the time servers and the manifests.
   * @default false
   */
  readonly manageCluster?: boolean;
  /** Consent that an upgrade may need. @default - none */
  readonly upgrade?: UpgradeConsent;
}

/** One run of openshift-install, the nodes that boot from it, and the wait until they form a cluster. */
export class OkdInstallation extends Construct implements IInstallation {
  /** The cluster's full name, NAME.BASEDOMAIN. */
  readonly domain: string;
  /** The URL of the Kubernetes API. */
  readonly apiUrl: string;
  /** The URL of the web console. */
  readonly consoleUrl: string;
  /** The time servers of every role. It is empty where the OS keeps its own. */
  readonly ntpServers: readonly string[];
  /** True until a refresh sees bootstrap complete. It is known when planning, so it can decide what exists. */
  readonly bootstrapping: IResolvable;

  /** @internal */
  readonly resource: TfInstallation;
  /** @internal */
  readonly identity: Config<typeof resources.identityAttributes>;
  /** @internal The key of this cluster in the provider's configuration. */
  readonly key: string;
  /** @internal */
  readonly nodes = new Entries<ClusterNode>();
  /** @internal Gives the whole site as JSON, where there is one. With it, a time-out can say why. */
  describeSite?: () => string;
  private scheduling: Scheduling;
  private waiting?: TfCluster;
  private readonly kept: ClusterAccess;
  private readonly manifests: string[] = [];

  /** Declares the installation. The installer runs when applying. */
  constructor(
    scope: Construct,
    id: string,
    private readonly props: OkdInstallationProps,
  ) {
    super(scope, id);
    const { installConfig, apiAddress, timeouts = {}, upgrade = {} } = props;
    const namedCluster = typeof props.allowDestroy === "string" ? props.allowDestroy : undefined;
    this.identity = readIdentity(this, props);
    this.domain = this.identity.domain as string;
    checkProps(this, {
      apiAddress: ["address", apiAddress],
      ingressAddress: ["address", props.ingressAddress],
      "the cluster's domain": ["domain", this.domain],
      ntpServers: ["domain", props.ntpServers],
      allowDestroy: ["domain", namedCluster],
    });
    ({ apiUrl: this.apiUrl, consoleUrl: this.consoleUrl } = clusterUrls(this.domain));
    this.ntpServers = props.ntpServers ?? [];

    this.key = SiteProvider.of(this).configure("clusters", terraformName(this), () => ({
      domain: this.domain,
      allow_destroy: this.isUnlocked,
      allow_destroy_named: namedCluster,
      manage_cluster: props.manageCluster || undefined,
      settings: this.settings,
      manifests: this.manifests.length > 0 ? this.manifests : undefined,
      upgrade_acknowledge: upgrade.acknowledge?.length ? upgrade.acknowledge : undefined,
      upgrade_force: upgrade.force,
      nodes: Object.values(this.nodes.toRecord()).map(({ fqdn }) => fqdn),
      keeps: this.kept.resources.length > 0 ? this.kept.resources.map((each) => each.terraformResourceType) : undefined,
      minutes: {
        config_server: timeouts.configServerMinutes ?? 40,
        bootstrap: timeouts.bootstrapMinutes ?? 70,
        ready: timeouts.readyMinutes ?? 70,
        drain: timeouts.drainMinutes ?? 10,
        csr_window: timeouts.csrWindowMinutes ?? 120,
        upgrade: timeouts.upgradeMinutes ?? 240,
      },
      site: this.describeSite?.(),
    }));
    this.scheduling = { mastersSchedulable: props.mastersSchedulable ?? true, isOnlyForInstall: false };
    const values = (): Config<typeof resources.installation.attributes> => ({
      identity: this.identity,
      release: props.release,
      install_config: encodeJson(installConfig),
      pull_secret_file: props.pullSecretFile,
      manifests_dir: props.manifestsDir,
      ntp_servers: this.ntpServers,
      masters_schedulable: this.scheduling.mastersSchedulable,
      api_address: apiAddress,
      ingress_address: props.ingressAddress,
      egress: renderEgress(props.egress),
    });
    this.resource = addResource(this, TfInstallation, values, { dependsOn: props.dependsOn });
    this.node.defaultChild = this.resource;
    this.bootstrapping = this.resource.output("bootstrapping");
    this.kept = new ClusterAccess(this, props, {
      domain: this.domain,
      trustBundleFile: props.egress?.trustBundleFile,
      member: {
        cluster: this.key,
        installation: this.resource.output("id"),
        api_address: apiAddress,
        kubeconfig: this.resource.output("kubeconfig"),
      },
      wait: () => this.cluster(),
    });
  }

  /** Declares a node: it may boot, its certificate requests are approved, and it is drained before it is removed. */
  addNode(name: string, props: Omit<ClusterNodeProps, "installation" | "name">): ClusterNode {
    return new ClusterNode(this, name, { ...props, installation: this, name });
  }

  /** Whether a role's nodes, and what serves them, exist. It is undefined for a role that always does. */
  presenceOf(role: Role): IResolvable | undefined {
    return role === "bootstrap" ? this.bootstrapping : undefined;
  }

  /** Whether the control plane was installed to run ordinary pods, whatever the props say now. */
  get installedSchedulable(): IResolvable {
    return this.resource.output("installed_schedulable");
  }

  /** A role's Ignition config, as a sensitive token. */
  ignition(role: Role): string {
    return unsealed(this.resource.text("ignition", `.${role}`));
  }

  /** The SHA-512 of a role's Ignition config, by which a node verifies it. */
  ignitionSha512(role: Role): string {
    return this.resource.text("ignition_sha512", `.${role}`);
  }

  /** A boot image of the installed release, or of the one to which the cluster has been upgraded since. */
  image(kind: ImageKind): { url: string; sha256: string } {
    return {
      url: this.resource.text("images", `.${kind}.url`),
      sha256: this.resource.text("images", `.${kind}.sha256`),
    };
  }

  /** Put it in a `dependsOn` of any stack to wait until the cluster is installed and every declared node is Ready. */
  get ready(): ITerraformDependable {
    // New certificates restart the API and the routers. Logins and the registry may need what is deployed after this.
    const last = this.kept.resources.find((each) => each instanceof TfCertificates) ?? this.cluster();
    return {
      fqn: Lazy.stringValue({
        produce: ({ scope }) => {
          const stack = TerraformStack.of(scope);
          if (stack === last.cdktfStack) return last.fqn;
          // Terraform cannot depend on another state's resource. cdktf deploys the stacks in order instead.
          stack.addDependency(last.cdktfStack);
          return stack.registerIncomingCrossStackReference(last.cdktfStack).fqn;
        },
      }),
    };
  }

  /** Put these in a `dependsOn` of the same stack to wait until logins, certificates and the registry are in effect. */
  get configured(): readonly ITerraformDependable[] {
    return this.kept.resources;
  }

  /** The admin kubeconfig, which also trusts the routers, once the cluster is ready. It is sensitive, in other stacks too. */
  get kubeconfig(): string {
    return unsealed(Token.asString(Fn.sensitive(this.cluster().output("admin_kubeconfig"))));
  }

  /** The password of the user kubeadmin. It is sensitive, in other stacks too. */
  get kubeadminPassword(): string {
    return unsealed(Token.asString(Fn.sensitive(this.cluster().output("kubeadmin_password"))));
  }

  /** @internal A site's default depends on its workers, which may be added after the installation is made. */
  schedule(scheduling: Scheduling): void {
    this.scheduling = scheduling;
    this.resource.lifecycle = scheduling.isOnlyForInstall ? { ignoreChanges: ["masters_schedulable"] } : undefined;
  }

  /** @internal The attributes that every node's resources and the wait for the cluster share. */
  membership(): Access & { allow_destroy: boolean } {
    return { ...this.access(), allow_destroy: this.isUnlocked };
  }

  /** @internal Notes an object of a `ClusterManifest`, and returns the attributes by which it reaches this cluster. */
  addManifest(construct: Construct, object: string): Partial<Pick<Access, "cluster" | "installation" | "api_address">> {
    const { cluster, installation, api_address } = this.access();
    if (TerraformStack.of(construct) !== TerraformStack.of(this)) return { api_address };
    if (this.manifests.includes(object))
      throw constructError(construct, `another ClusterManifest has ${object} already.`, "Merge the two manifests.");
    this.manifests.push(object);
    return { cluster, installation, api_address };
  }

  private get settings(): Config<typeof settingsAttributes> | undefined {
    const { manageCluster, installConfig, egress, ...sources } = this.props;
    if (!manageCluster) return undefined;
    const settings = deriveSettings(installConfig, { ...sources, trustBundleFile: egress?.trustBundleFile });
    return withoutNulls(settings) as Config<typeof settingsAttributes>;
  }

  private get isUnlocked(): boolean {
    const { allowDestroy = false } = this.props;
    return typeof allowDestroy === "string" ? allowDestroy === this.domain : allowDestroy;
  }

  private access(): Access {
    return {
      cluster: this.key,
      installation: this.resource.output("id"),
      api_address: this.props.apiAddress,
      kubeconfig: this.resource.output("kubeconfig"),
      boot_deadline: this.resource.output("boot_deadline"),
    };
  }

  /** @internal What the checks before the first boot compare against. */
  expectation(): Config<typeof resources.preflight.attributes.expect.type.attributes> {
    const { resource } = this;
    return {
      installation: resource.output("id"),
      created_at: resource.output("created_at"),
      release_image: resource.output("release_image"),
      images: resource.output("images"),
      ignition_sha512: resource.output("ignition_sha512"),
    };
  }

  /** @internal Adds the wait after which the control plane's VMs may start. */
  configServer(bootstrap: ITerraformDependable): TfConfigServer {
    return addResource(this, TfConfigServer, () => ({ ...this.access(), domain: this.domain }), {
      dependsOn: [bootstrap],
      ignoreChanges: ["boot_deadline"],
    });
  }

  /** @internal The wait is made on first use, since an installation that only renders Ignition configs needs none. */
  cluster(): TfCluster {
    const members = (): ClusterNode[] =>
      Object.values(this.nodes.toRecord()).filter(({ role }) => role !== "bootstrap");
    this.waiting ??= addResource(
      this,
      TfCluster,
      () => ({
        ...this.membership(),
        kubeadmin_password: this.resource.output("kubeadmin_password"),
        certificates: this.kept.certificates,
        nodes: Object.fromEntries(members().map((node) => [node.fqdn, node.expectation()])),
        node_settings: renderNodeSettings(members()),
        ...(this.props.manageCluster && {
          release: this.props.release,
          settings: this.settings,
          egress: renderEgress(this.props.egress),
          machines: Object.fromEntries(members().map(({ fqdn, role, vm }) => [fqdn, { role, vm: vm?.reference() }])),
        }),
      }),
      { ignoreChanges: ["boot_deadline"] },
    );
    return this.waiting;
  }
}
