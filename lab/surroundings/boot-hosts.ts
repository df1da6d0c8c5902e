/** Puts boot hosts on the network: the web servers that sites already have, and the VMs that they create. */
import { existsSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { utils } from "ssh2";
import { locate } from "../../model/locate";
import type { Topology } from "../../model/topology";
import { TFTP_FILES } from "../../systems/boot-host/layout";
import { BootHost } from "../boot-host";
import type { Cabling } from "../machines";
import { Link, quietly } from "../machines/link";
import type { Network } from "../network";
import { PACKAGE_URL } from "../network/internet";
import { type Host, NOT_FOUND, type Web, portOf, webListener } from "../network/listeners";
import type { Proxmox, Vm } from "../proxmox";

interface Placed {
  readonly host: BootHost;
  readonly addresses: readonly string[];
  readonly sshPort: number;
  /** Ports on which the web server has been seen. Asking it again would fill its access log. */
  readonly webPorts: Set<number>;
}

function sshTargetOf({ site }: Topology): { user: string; host: string; port: number } | undefined {
  const [, user, host, port = "22"] = /^(.+)@([^:]+)(?::(\d+))?$/.exec(site.bootHost.ssh ?? "") ?? [];
  return user && host ? { user, host: host.toLowerCase(), port: Number(port) } : undefined;
}

export class BootHosts {
  /** Changes what is served, as a bad disk or a cache on the way would. */
  tamper?: (path: string, body: Buffer) => Buffer;
  /** By SSH HOST:PORT. */
  readonly existing = new Map<string, Placed>();
  private readonly created = new Map<Vm, Placed>();
  private sites: readonly Topology[] = [];

  constructor(
    proxmox: Proxmox,
    private readonly network: Network,
    private readonly cabling: Cabling,
    private readonly agentKey: string,
  ) {
    proxmox.on("start", (vm) => this.bootVm(vm));
    proxmox.on("stop", (vm) => this.created.delete(vm));
    proxmox.on("destroy", (vm) => this.created.delete(vm));
    network.attach((ip) => this.hostAt(ip));
  }

  setSites(sites: readonly Topology[]): void {
    this.sites = sites;
    for (const site of sites) {
      const target = sshTargetOf(site);
      if (!target || this.existing.has(`${target.host}:${target.port}`)) continue;
      const sharing = sites.filter((other) => sshTargetOf(other)?.host === target.host);
      const url = new URL(site.bootUrl);
      const host = new BootHost({
        kind: "existing",
        user: target.user,
        authorizedKeys: [this.agentKey, ...sharing.flatMap(publicKeyOf)],
        root: commonFolder(sharing.map((other) => other.site.bootHost.root ?? "/")),
        urlPath: commonFolder(sharing.map((other) => new URL(other.bootUrl).pathname)),
        port: portOf(url),
      });
      const addresses = [target.host, url.hostname].map((name) => this.network.register(name));
      this.existing.set(`${target.host}:${target.port}`, {
        host,
        addresses,
        sshPort: target.port,
        webPorts: new Set([portOf(url)]),
      });
    }
  }

  /** Undefined while a created host is not running. */
  of({ bootUrl }: Topology): BootHost | undefined {
    return this.at(this.network.register(new URL(bootUrl).hostname))?.host;
  }

  tftp(server: string, file: string): Buffer | undefined {
    const provided = this.sites.some(({ site }) => site.bootHost.tftpServer === server);
    if (provided && Object.values<string>(TFTP_FILES).includes(file)) return Buffer.from(file);
    return this.at(server)?.host.tftp(file);
  }

  private at(ip: string): Placed | undefined {
    return [...this.existing.values(), ...this.created.values()].find(({ addresses }) => addresses.includes(ip));
  }

  private hostAt(ip: string): Host | undefined {
    const placed = this.at(ip);
    if (!placed) return undefined;
    const { host, sshPort, webPorts } = placed;
    return (port) => {
      if (port === sshPort) return { accept: (socket) => host.acceptSsh(socket) };
      const web: Web = ({ from, method, url: { pathname } }) => {
        const answer = host.http(from, port, method, pathname);
        return answer ? { ...answer, body: this.tamper?.(pathname, answer.body) ?? answer.body } : NOT_FOUND;
      };
      if (!webPorts.has(port) && host.http("127.0.0.1", port, "HEAD", "/")) webPorts.add(port);
      return webPorts.has(port) ? webListener(web) : undefined;
    };
  }

  private bootVm(vm: Vm): void {
    const { cloudInit, nics, disks, bootOrder } = vm;
    const disk = bootOrder.map((slot) => disks.get(slot)).find(Boolean);
    const segment = nics[0]?.connected ? this.cabling.segmentAt(nics[0]) : undefined;
    const ip = cloudInit?.address?.split("/")[0];
    if (!disk?.importedFrom || !cloudInit || !segment || !ip) return;
    const link = new Link(segment, { ip, router: cloudInit.gateway, dnsServers: cloudInit.dnsServers });
    disk.installed ??= new BootHost({
      kind: "cloud-image",
      instanceId: cloudInit.instanceId,
      user: cloudInit.user ?? "debian",
      authorizedKeys: cloudInit.sshKeys,
      fetchPackages: (httpProxy) => quietly(() => link.download(PACKAGE_URL, { proxy: { httpProxy } })) !== undefined,
    });
    const host = disk.installed as BootHost;
    host.boot(cloudInit.instanceId);
    this.created.set(vm, { host, addresses: [ip], sshPort: 22, webPorts: new Set() });
  }
}

function publicKeyOf({ site }: Topology): string[] {
  const file = site.bootHost.sshKeyFile && locate(site.bootHost.sshKeyFile, ".");
  const key = file && existsSync(file) ? utils.parseKey(readFileSync(file)) : undefined;
  return key && !(key instanceof Error) ? [`${key.type} ${key.getPublicSSH().toString("base64")}`] : [];
}

function commonFolder(paths: readonly string[]): string {
  const climb = (folder: string): string =>
    paths.every((path) => !posix.relative(folder, path).startsWith("..")) ? folder : climb(posix.dirname(folder));
  return climb(paths[0] ?? "/");
}
