import type { IResolvable, ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import { type NodeNetwork, listFurtherIps } from "../model/node-network";
import type { NodeSettingsOptions } from "../model/node-settings";
import { type Role, defaultInstallDisk } from "../model/topology";
import type * as resources from "../systems/okd/attributes";
import { renderNetwork } from "../systems/okd/network-changes";
import { ClusterVm } from "./cluster-vm";
import type { VmHardware, VmPlacement } from "./vm-props";
import { TfAdmission, type TfCluster, TfNode } from "./l1/okdsite";
import { type Ordered, type Presence, addResource } from "./l1/resource";
import { checkNodeNetwork } from "./node-network";
import { checkNodeSettings } from "./node-settings";
import { type Entries, checkProps } from "./props";

/** @internal */
export type Access = Config<typeof resources.memberAttributes> & { boot_deadline: IResolvable };

/** What a node needs of the installation that it joins. `OkdInstallation` provides it. */
export interface IInstallation {
  /** The cluster's full name, NAME.BASEDOMAIN. */
  readonly domain: string;
  /** Whether a role's nodes exist. It is undefined for a role that always does. */
  presenceOf(role: Role): IResolvable | undefined;
  /** @internal */
  readonly identity: Config<typeof resources.identityAttributes>;
  /** @internal */
  readonly nodes: Entries<ClusterNode>;
  /** @internal */
  membership(): Access & { allow_destroy: boolean };
  /** @internal */
  cluster(): TfCluster;
}

/** A node, and the machine that it runs on. */
export interface ClusterNodeProps extends Ordered, NodeSettingsOptions {
  /** The installation that the node boots from and joins. */
  readonly installation: IInstallation;
  /** The short host name. */
  readonly name: string;
  /** A bootstrap node exists only while the installation is bootstrapping. */
  readonly role: Role;
  /** The node's address in the machine network. */
  readonly ip: string;
  /** The MAC address of its port on the machine network. */
  readonly mac: string;
  /**
   * The disk that is wiped and installed to.
   * @default - /dev/sda, or the lasting name of scsi0 where there are data disks
   */
  readonly installDisk?: string;
  /** The network that `IgnitionHost.addNode` gives the node. A plan refuses to change it under the installed node. */
  readonly network?: NodeNetwork;
  /** Raise it to wipe and rebuild the node, data disks included. @default 1 */
  readonly generation?: number;
  /** The VM to create for the node. @default - a physical machine, which someone powers on */
  readonly vm?: VmPlacement & VmHardware & { readonly bootIso?: string };
  /** What the operator is told to start a physical machine from. @default "the network" */
  readonly bootFrom?: string;
}

/**
 * One node's life in a cluster. Its machine stands between two resources, so that Terraform's own order drains the
 * node, then removes the machine, then the Node, and last whatever the node depends on.
 */
export class ClusterNode extends Construct implements ITerraformDependable {
  /** The short host name. */
  readonly name: string;
  /** The full host name, which is also the name of its Node in Kubernetes. */
  readonly fqdn: string;
  /** Whether it is the bootstrap node, a control-plane node or a worker. */
  readonly role: Role;
  /** The node's address in the machine network. */
  readonly ip: string;
  /** The MAC address of its port on the machine network. */
  readonly mac: string;
  /** The node's MTU, bond, VLAN and further addresses. It is absent for a node with one plain port. */
  readonly network?: NodeNetwork;
  /** The disk that is wiped and installed to. */
  readonly installDisk: string;
  /** The node's VM. It is absent for a physical machine. */
  readonly vm?: ClusterVm;
  /** Whether the node exists, for entries that should come and go with it. It is undefined for a lasting node. */
  readonly present?: Presence;
  /** @internal */
  readonly resource: TfNode;
  /** @internal */
  readonly settings: NodeSettingsOptions;

  /** Declares a node of an installation. `OkdSite` does this for each of its nodes. */
  constructor(scope: Construct, id: string, props: ClusterNodeProps) {
    super(scope, id);
    const {
      installation,
      name,
      role,
      ip,
      mac,
      installDisk = defaultInstallDisk(props.vm),
      bootFrom = "the network",
    } = props;
    checkProps(this, {
      name: ["domain", name],
      role: ["role", role],
      ip: ["address", ip],
      mac: ["mac", mac],
      installDisk: ["disk", installDisk],
      generation: ["count", props.generation],
    });
    checkNodeNetwork(this, mac, props.network);
    this.network = props.network;
    this.settings = checkNodeSettings(this, props);
    this.name = name;
    this.fqdn = `${name}.${installation.domain}`;
    this.role = role;
    this.ip = ip;
    this.mac = mac;
    this.installDisk = installDisk;
    this.present = installation.presenceOf(role);

    // A state without the attribute holds the first generation, and must show no change.
    const generation = props.generation === 1 ? undefined : props.generation;
    const common = { ...installation.membership(), name: this.fqdn, role, generation };
    // The deadline matters only to a machine that has yet to boot.
    const meta = { present: this.present, ignoreChanges: ["boot_deadline"] };
    const admitted = (): Config<typeof resources.admission.attributes> => ({
      ...common,
      identity: installation.identity,
      ip,
      mac,
      network: renderNetwork(props.network),
      vm: location,
    });
    const admission = addResource(this, TfAdmission, admitted, { ...meta, dependsOn: props.dependsOn });
    this.vm =
      props.vm &&
      new ClusterVm(this, "Default", {
        ...props.vm,
        name: this.fqdn,
        mac,
        ha: props.vm.ha && role !== "bootstrap",
        description: `OKD ${role} node of ${installation.domain}, managed by cdktf-okd-site`,
        tags: ["okd", role],
        guarded: false,
        present: this.present,
        dependsOn: [admission],
        replaceTriggeredBy: [admission.trigger("id")],
      });
    const location = this.vm?.location();
    const started = {
      ...common,
      admission: admission.output("id"),
      // The ISO matters only to a new VM. After a move, bpg/proxmox would look for it on a host that does not have it.
      vm: this.vm?.handOver(props.vm?.bootIso ? ["cdrom[0].file_id"] : []),
      bare_metal: this.vm ? undefined : { mac, install_disk: installDisk, boot_from: bootFrom },
    };
    this.resource = addResource(this, TfNode, started, meta);
    // A drain that fails must leave the VM under HA, so the entry goes only after the node.
    if (this.vm?.ha) this.resource.addDependency(this.vm.ha);
    this.node.defaultChild = this.resource;

    installation.nodes.add(this, name, this);
    const cluster = installation.cluster();
    if (role === "bootstrap") cluster.addDependency(this.resource);
  }

  /** Lets other resources name this construct in `dependsOn`: its machine has been started. */
  get fqn(): string {
    return this.resource.fqn;
  }

  /** @internal */
  expectation(): Config<typeof resources.cluster.attributes.nodes.type.of.attributes> {
    const furtherIps = listFurtherIps(this.network);
    return {
      ip: this.ip,
      further_ips: furtherIps.length > 0 ? furtherIps : undefined,
      started_at: this.resource.output("started_at"),
      bare_metal: this.vm ? undefined : true,
    };
  }
}
