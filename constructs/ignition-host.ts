import { Fn, type ITerraformDependable, Op, Token } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import { BOOT_HOST_ROOT, BOOT_HOST_USER } from "../model/boot-host/layout";
import { sha256 } from "../model/hash";
import * as boot from "../model/render/boot";
import type * as resources from "../model/resources/hosting";
import { parseSshTarget } from "../model/ssh-target";
import { BOOT_HOST_IMAGE_URL } from "../model/sources";
import { BOOT_HOST_SIZE } from "../model/topology";
import { constructError } from "./errors";
import { TfBootFiles, TfBootHost, TfSshKey } from "./l1/okdsite";
import { TfProxmoxDownloadFile } from "./l1/proxmox";
import { ensureProxmoxProvider } from "./l1/proxmox-provider";
import { type Ordered, type Presence, addResource } from "./l1/resource";
import type { StockIso } from "./boot-iso";
import { ClusterVm, type VmPlacement } from "./cluster-vm";
import { type Egress, egressValues } from "./egress";
import type { OkdInstallation } from "./installation";
import { Entries, checkProps } from "./props";

/** A small Debian VM, set up with nginx. */
export interface CreatedHost extends VmPlacement {
  /** Its host name. */
  readonly name: string;
  readonly ip: string;
  readonly prefixLength: number;
  readonly gateway: string;
  /** @default - the gateway */
  readonly dnsServers?: readonly string[];
  readonly ntpServers?: readonly string[];
  readonly mac?: string;
  /** The one address that may fetch bootstrap.ign. @default - none */
  readonly bootstrapIp?: string;
  /** Also serves iPXE by TFTP, for UEFI and physical machines. @default false */
  readonly tftp?: boolean;
  /** Must have the content type "import" enabled. @default "local" */
  readonly imageDatastore?: string;
  /** @default - the latest Debian 13 cloud image */
  readonly imageUrl?: string;
  readonly imageSha512?: string;
  /** For Proxmox to download the image. @default 60 */
  readonly imageMinutes?: number;
  /** Public keys that may log in as `okd`, who has sudo. A change keeps the VM. @default - only the deploy's own key */
  readonly sshKeys?: readonly string[];
  /** Raise it to rebuild the VM, which is filled again. @default 1 */
  readonly generation?: number;
  /** For its first answer on SSH. @default 10 */
  readonly waitMinutes?: number;
}

/** A web server that you already run. */
export interface ExistingHost {
  /** Where it serves `root`, by plain HTTP. */
  readonly url: string;
  /** USER@HOST[:PORT] */
  readonly ssh: string;
  readonly root: string;
  /** @default - the SSH agent, then ~/.ssh/id_* */
  readonly sshKeyFile?: string;
  /** Its `SHA256:...` fingerprint. @default - the first one seen is pinned */
  readonly hostKey?: string;
}

export interface IgnitionHostProps extends Ordered {
  readonly server: CreatedHost | ExistingHost;
  /** For downloads, and for a created host's own set-up. */
  readonly egress?: Egress;
}

export interface HostedFile {
  readonly content?: string;
  /** Like `content`, and hidden in plans. Give a token: a plain string would stand in the synthesized output. */
  readonly secretContent?: string;
  /** Fetched by the deploying machine, checked, and copied over. */
  readonly download?: { readonly url: string; readonly sha256?: string };
  /** @default true */
  readonly present?: Presence;
}

export interface HostedNodeOptions {
  /** Gives the node a static address. @default - DHCP */
  readonly staticNetwork?: boot.StaticNetwork;
  /** With `staticNetwork`: also serves a boot ISO for the node, made from this image. */
  readonly stockIso?: StockIso;
}

type Ssh = Config<typeof resources.sshAttributes>;

function toSeconds(minutes: number): number {
  return Token.isUnresolved(minutes) ? Fn.ceil(Token.asNumber(Op.mul(minutes, 60))) : Math.ceil(minutes * 60);
}

/** A web server for boot files. Files appear atomically, and the server's SSH key is pinned. */
export class IgnitionHost extends Construct implements ITerraformDependable {
  /** Where the files are served. */
  readonly url: string;
  /** The one iPXE URL for DHCP to hand out. */
  readonly bootUrl: string;
  private readonly files = new Entries<Config<typeof resources.bootFiles.attributes.files.type.of.attributes>>();
  private readonly resource: TfBootFiles;
  private vm?: ClusterVm;

  constructor(scope: Construct, id: string, props: IgnitionHostProps) {
    super(scope, id);
    const { server, dependsOn } = props;
    const isCreated = "ip" in server;
    this.url = isCreated ? `http://${server.ip}` : server.url.replace(/\/+$/, "");
    this.bootUrl = `${this.url}/${boot.DISPATCHER}`;
    const { ssh, ...settings } = isCreated ? this.create(server, props) : this.reach(server);
    const host = addResource(this, TfBootHost, () => ({ ...ssh, ...settings }), { dependsOn });
    this.resource = addResource(this, TfBootFiles, () => ({
      ...ssh,
      host_key: host.output("host_key"),
      root: isCreated ? BOOT_HOST_ROOT : server.root,
      disposable: isCreated,
      egress: egressValues(props.egress),
      files: this.files.toRecord(),
    }));
    this.node.defaultChild = this.resource;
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
    this.vm?.resource.addDependency(installation.resource);
    this.addFile(boot.DISPATCHER, { content: boot.renderDispatcher(this.url) });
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
    });
    const present = installation.presenceOf(node.role);
    const wrapper = boot.renderWrapper(node, this.url, installation.ignitionSha512(node.role), installation.ntpServers);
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

  private reach({ url, ssh, root, sshKeyFile, hostKey }: ExistingHost): { ssh: Ssh; expected_host_key?: string } {
    checkProps(this, { "server.url": ["url", url], "server.ssh": ["ssh", ssh], "server.root": ["folder", root] });
    return { ssh: { ...parseSshTarget(ssh), key_file: sshKeyFile }, expected_host_key: hostKey };
  }

  private create(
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
    // The datastore too: a cloud-init drive cannot move while its VM runs, and this VM holds nothing worth keeping.
    const keepers = [address, gateway, ...dnsServers, imageUrl, server.datastore];
    // An image is read only when its VM is made, so a new checksum must make a new VM.
    if (imageSha512) keepers.push(imageSha512);
    if ((server.generation ?? 1) !== 1) keepers.push(`generation ${server.generation}`);
    const key = addResource(this, TfSshKey, () => ({ keepers }), { dependsOn });
    const download = {
      node_name: server.proxmoxNode,
      datastore_id: server.imageDatastore ?? "local",
      content_type: "import",
      url: imageUrl,
      // A file of its own, so that no other site's destroy takes it away.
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
    this.vm = vm;
    return {
      ssh: { host: ip, port: 22, user: BOOT_HOST_USER, private_key: key.output("private_key") },
      vm: vm.reference(),
      set_up: {
        bootstrap_ip: bootstrapIp,
        tftp: server.tftp ?? false,
        ntp_servers: server.ntpServers,
        egress: egressValues(egress),
      },
      authorized_keys: server.sshKeys,
      wait_minutes: server.waitMinutes,
    };
  }
}
