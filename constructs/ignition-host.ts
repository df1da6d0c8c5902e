import { Fn, type ITerraformDependable, Op, Token } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import { sha256 } from "../model/hash";
import { DISPATCHER } from "../model/services";
import { BOOT_HOST_IMAGE_URL } from "../model/sources";
import { parseSshTarget } from "../model/ssh-target";
import { BOOT_HOST_SIZE, type StaticNetwork } from "../model/topology";
import type * as resources from "../systems/boot-host/attributes";
import * as boot from "../systems/boot-host/boot-files";
import { BOOT_HOST_ROOT, BOOT_HOST_USER } from "../systems/boot-host/layout";
import type { StockIso } from "./boot-iso";
import { ClusterVm } from "./cluster-vm";
import type { VmPlacement } from "./vm-props";
import { type Egress, renderEgress } from "./egress";
import { constructError } from "./errors";
import type { OkdInstallation } from "./installation";
import { TfBootFiles, TfBootHost, TfSshKey } from "./l1/okdsite";
import { TfProxmoxDownloadFile } from "./l1/proxmox";
import { ensureProxmoxProvider } from "./l1/proxmox-provider";
import { type Ordered, type Presence, addResource } from "./l1/resource";
import { checkNodeNetwork } from "./node-network";
import { Entries, checkProps } from "./props";

/** A small Debian VM, set up with nginx. */
export interface CreatedHost extends VmPlacement {
  /** Its host name. */
  readonly name: string;
  /** Its static address, at which it serves the files. */
  readonly ip: string;
  /** The prefix length of its network, such as 24. */
  readonly prefixLength: number;
  /** Its router. */
  readonly gateway: string;
  /** Its resolvers. @default - the gateway */
  readonly dnsServers?: readonly string[];
  /** Its time servers. @default - Debian's own */
  readonly ntpServers?: readonly string[];
  /** The MAC address of its network port. @default - chosen by Proxmox */
  readonly mac?: string;
  /** The one address that may fetch bootstrap.ign. @default - none */
  readonly bootstrapIp?: string;
  /** Also serves iPXE by TFTP, for UEFI and physical machines. @default false */
  readonly tftp?: boolean;
  /** The storage for the cloud image. It must have the content type "import" enabled. @default "local" */
  readonly imageDatastore?: string;
  /** The cloud image that it starts from. @default - the latest Debian 13 cloud image */
  readonly imageUrl?: string;
  /** The checksum of that image. @default - the image is not verified */
  readonly imageSha512?: string;
  /** How many minutes Proxmox may take to download the image. @default 60 */
  readonly imageMinutes?: number;
  /** Public keys that may log in as `okd`, who has sudo. A change keeps the VM. @default - only the deploy's own key */
  readonly sshKeys?: readonly string[];
  /** Raise it to rebuild the VM, which is filled again. @default 1 */
  readonly generation?: number;
  /** How many minutes to wait for its first answer on SSH. @default 10 */
  readonly waitMinutes?: number;
}

/** A web server that you already run. */
export interface ExistingHost {
  /** Where it serves `root`, by plain HTTP. */
  readonly url: string;
  /** The login that may write to `root`, as USER@HOST or USER@HOST:PORT. */
  readonly ssh: string;
  /** The folder on that server to which the files are written. */
  readonly root: string;
  /** The private key for `ssh`. @default - the SSH agent, then ~/.ssh/id_* */
  readonly sshKeyFile?: string;
  /** Its `SHA256:...` fingerprint. @default - the first one seen is pinned */
  readonly hostKey?: string;
}

/** The web server of an `IgnitionHost`. */
export interface IgnitionHostProps extends Ordered {
  /** A VM to create, or a server that exists already. */
  readonly server: CreatedHost | ExistingHost;
  /** The way out for downloads, and for a created host's own set-up. */
  readonly egress?: Egress;
}

/** One file of a boot host. It takes exactly one of `content`, `secretContent` and `download`. */
export interface HostedFile {
  /** The file's text, which plans show. */
  readonly content?: string;
  /** The file's text, which plans hide. Give a token: a plain string would stand in the synthesized output. */
  readonly secretContent?: string;
  /** A file that the deploying machine fetches, checks and copies over. */
  readonly download?: { readonly url: string; readonly sha256?: string };
  /** Whether the file exists. @default true */
  readonly present?: Presence;
}

/** How a node boots where there is no DHCP. */
export interface HostedNodeOptions {
  /** Gives the node a static address. @default - DHCP */
  readonly staticNetwork?: StaticNetwork;
  /** The image from which a boot ISO for the node is made and served. It needs `staticNetwork`. */
  readonly stockIso?: StockIso;
}

type Ssh = Config<typeof resources.sshAttributes>;

function toSeconds(minutes: number): number {
  return Token.isUnresolved(minutes) ? Fn.ceil(Token.asNumber(Op.mul(minutes, 60))) : Math.ceil(minutes * 60);
}

/** A web server for boot files. Files appear atomically, and the server's SSH key is pinned. */
export class IgnitionHost extends Construct implements ITerraformDependable {
  /** Serves the files from a web server that you already run, and creates no VM. */
  static fromExistingServer(scope: Construct, id: string, server: ExistingHost): IgnitionHost {
    return new IgnitionHost(scope, id, { server });
  }

  /** Where the files are served. */
  readonly url: string;
  /** The one iPXE URL for DHCP to hand out. */
  readonly bootUrl: string;
  private readonly files = new Entries<Config<typeof resources.bootFiles.attributes.files.type.of.attributes>>();
  private readonly resource: TfBootFiles;
  private createdVm?: ClusterVm;

  /** Creates a web server, or reaches an existing one. It serves no file yet. */
  constructor(scope: Construct, id: string, props: IgnitionHostProps) {
    super(scope, id);
    const { server, dependsOn } = props;
    const isCreated = "ip" in server;
    this.url = isCreated ? `http://${server.ip}` : server.url.replace(/\/+$/, "");
    this.bootUrl = `${this.url}/${DISPATCHER}`;
    const { ssh, ...settings } = isCreated ? this.createServer(server, props) : this.reachServer(server);
    const host = addResource(this, TfBootHost, () => ({ ...ssh, ...settings }), { dependsOn });
    if (this.createdVm?.ha) host.addDependency(this.createdVm.ha);
    this.resource = addResource(this, TfBootFiles, () => ({
      ...ssh,
      host_key: host.output("host_key"),
      root: isCreated ? BOOT_HOST_ROOT : server.root,
      disposable: isCreated,
      egress: renderEgress(props.egress),
      files: this.files.toRecord(),
    }));
    this.node.defaultChild = this.resource;
  }

  /** The host's VM. It is absent for an existing server. */
  get vm(): ClusterVm | undefined {
    return this.createdVm;
  }

  /** Serves a file, and returns its URL. */
  addFile(path: string, { content, secretContent, download, present }: HostedFile): string {
    checkProps(this, { "a file's path": ["file", path] });
    if ([content, secretContent, download].filter((source) => source !== undefined).length !== 1) {
      throw constructError(
        this,
        `${path} needs exactly one of content, secretContent and download.`,
        "Give one of them.",
      );
    }
    this.files.add(this, path, { content, secret_content: secretContent, download, present });
    return `${this.url}/${path}`;
  }

  /** Serves an installation's boot images and role configs, and the dispatcher. bootstrap.ign goes with bootstrap. */
  addInstallation(installation: OkdInstallation): void {
    // Terraform imports nothing while the bootstrap node's count is unknown, so no VM may get lost before then.
    this.createdVm?.resource.addDependency(installation.resource);
    this.addFile(DISPATCHER, { content: boot.renderDispatcher(this.url) });
    for (const kind of boot.IMAGE_KINDS) this.addFile(boot.imagePath(kind), { download: installation.image(kind) });
    for (const role of ["bootstrap", "master", "worker"] as const) {
      this.addFile(boot.rolePath(role), {
        secretContent: installation.ignition(role),
        present: installation.presenceOf(role),
      });
    }
  }

  /** Serves a node's iPXE script and its Ignition wrapper. */
  addNode(
    installation: OkdInstallation,
    node: boot.BootNode,
    { staticNetwork, stockIso }: HostedNodeOptions = {},
  ): void {
    checkProps(this, {
      name: ["domain", node.name],
      fqdn: ["domain", node.fqdn],
      mac: ["mac", node.mac],
      ip: ["address", node.ip],
      installDisk: ["disk", node.installDisk],
      kernelArguments: ["kernelArgument", node.kernelArguments],
    });
    checkNodeNetwork(this, node.mac, node.network);
    const present = installation.presenceOf(node.role);
    const machine = { cidr: installation.identity.machine_cidr as string, fixed: staticNetwork };
    const wrapper = boot.renderWrapper(
      node,
      this.url,
      installation.ignitionSha512(node.role),
      installation.ntpServers,
      machine,
    );
    this.addFile(boot.scriptPath(node.mac), { content: boot.renderNodeScript(node, this.url, staticNetwork), present });
    this.addFile(boot.wrapperPath(node.name), { content: wrapper, present });
    if (staticNetwork && stockIso) {
      this.files.add(this, boot.isoPath(node.name), {
        download: stockIso,
        iso_script: boot.renderIsoScript(node, this.url, staticNetwork),
        present,
      });
    }
  }

  /** Lets other resources name this construct in `dependsOn`: every file is in place. */
  get fqn(): string {
    return this.resource.fqn;
  }

  private reachServer({ url, ssh, root, sshKeyFile, hostKey }: ExistingHost): { ssh: Ssh; expected_host_key?: string } {
    checkProps(this, { "server.url": ["url", url], "server.ssh": ["ssh", ssh], "server.root": ["folder", root] });
    return { ssh: { ...parseSshTarget(ssh), key_file: sshKeyFile }, expected_host_key: hostKey };
  }

  private createServer(
    server: CreatedHost,
    { egress, dependsOn }: IgnitionHostProps,
  ): { ssh: Ssh } & Partial<Config<typeof resources.bootHost.attributes>> {
    const { ip, gateway, dnsServers = [gateway], imageUrl = BOOT_HOST_IMAGE_URL, imageSha512, bootstrapIp } = server;
    checkProps(this, {
      "server.ip": ["address", ip],
      "server.gateway": ["address", gateway],
      "server.dnsServers": ["address", dnsServers],
      "server.bootstrapIp": ["address", bootstrapIp],
      "server.generation": ["count", server.generation],
    });
    const address = `${ip}/${server.prefixLength}`;
    const keepers = [address, gateway, ...dnsServers, imageUrl, server.datastore];
    // Stored states have the datastore in this list, but a new one moves the VM.
    const unkept = [`keepers[${keepers.length - 1}]`];
    // An image is read only when its VM is made, so a new checksum must make a new VM.
    if (imageSha512) keepers.push(imageSha512);
    // Proxmox would pull the port out of the running VM to give it another MTU.
    if (server.mtu !== undefined) keepers.push(`MTU ${server.mtu}`);
    if ((server.generation ?? 1) !== 1) keepers.push(`generation ${server.generation}`);
    const key = addResource(this, TfSshKey, () => ({ keepers }), { dependsOn, ignoreChanges: unkept });
    const download = {
      node_name: server.proxmoxNode,
      datastore_id: server.imageDatastore ?? "local",
      content_type: "import",
      url: imageUrl,
      // The host has a file of its own, so that no other site's destroy takes it away.
      file_name: `okd-site-${server.name.includes("${") ? sha256(this.node.path).slice(0, 12) : server.name}.qcow2`,
      ...(imageSha512 && { checksum: imageSha512, checksum_algorithm: "sha512" as const }),
      // "latest" moves, which must not show as a change.
      overwrite: false,
      overwrite_unmanaged: true,
      upload_timeout: toSeconds(server.imageMinutes ?? 60),
    } as const;
    const provider = ensureProxmoxProvider(this, server.proxmox ?? {});
    // The time limit means nothing to a file that is already there.
    const ignoreChanges = ["upload_timeout"];
    const image = addResource(this, TfProxmoxDownloadFile, download, { dependsOn, provider, ignoreChanges });
    const vm = new ClusterVm(this, "Default", {
      ...server,
      ...BOOT_HOST_SIZE,
      description: "Serves OKD's boot files, managed by cdktf-okd-site",
      tags: ["okd", "boot-host"],
      guarded: false,
      cloudImage: {
        image: image.text("id"),
        address,
        gateway,
        dnsServers,
        user: BOOT_HOST_USER,
        sshKeys: [key.text("public_key")],
      },
      replaceTriggeredBy: [key.trigger("public_key")],
    });
    this.createdVm = vm;
    return {
      ssh: { host: ip, port: 22, user: BOOT_HOST_USER, private_key: key.output("private_key") },
      vm: vm.handOver(),
      set_up: {
        bootstrap_ip: bootstrapIp,
        tftp: server.tftp ?? false,
        ntp_servers: server.ntpServers,
        egress: renderEgress(egress),
      },
      authorized_keys: server.sshKeys,
      wait_minutes: server.waitMinutes,
    };
  }
}
