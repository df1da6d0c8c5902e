/** The switches, the site's router and the Internet behind it. The test's own process is the deploying machine. */
import { writeFileSync } from "node:fs";
import type { Lab } from "../../../lab";
import { INTERNET_ADDRESS } from "../../../lab/network/internet";
import { portOf } from "../../../lab/network/listeners";
import { spareAddresses } from "../../../lab/surroundings/addresses";
import type { Topology } from "../../../model/topology";
import { RealDaemon } from "./daemons";
import { Host, resolvConf, scratch } from "./host";
import { type Program, run } from "./programs";

const ROUTER_OUTSIDE = "203.0.113.1";
export const PROXY_OUTSIDE = "203.0.113.2";
export const PROXY_LOGIN = "deployer:s3cret.pass";

export class Network {
  readonly deployer: string;
  /** Free for a test's own machines. */
  readonly spare: string[];
  /** Who has connected to the Internet's servers. */
  readonly visitors = new Set<string>();
  internet!: Host;
  proxy?: Program;

  constructor(
    private readonly topology: Topology,
    readonly router: Host,
  ) {
    const { deployer, dhcpRange } = spareAddresses(topology.site.network.cidr, [topology]);
    const [, stem, last] = /^(.*)\.(\d+)$/.exec(dhcpRange[0])!;
    this.deployer = deployer;
    this.spare = [1, 2, 3, 4].map((below) => `${stem}.${Number(last) - below}`);
  }

  static async addSwitches(): Promise<void> {
    // A bridge without an address of its own takes a port's, and changes it as ports come and go.
    for (const [index, name] of ["lan", "wan"].entries())
      await run("ip", "link", "add", "name", name, "address", `02:ff:ff:ff:ff:0${index}`, "up", "type", "bridge");
  }

  static async removeSwitches(): Promise<void> {
    for (const name of ["lan", "wan"]) await run("ip", "link", "delete", name);
  }

  /** A machine with a fixed address on the machine network. */
  async addHost(name: string, ip: string, mac?: string): Promise<Host> {
    const { site, dnsServers } = this.topology;
    const host = await Host.start(name);
    await host.plug("lan", "eth0", mac);
    await host.configure({ address: this.withPrefix(ip), gateway: site.network.gateway, dnsServers });
    return host;
  }

  async connect(lab: Lab): Promise<void> {
    const { site, dnsServers } = this.topology;
    await run("ip", "address", "add", this.withPrefix(this.deployer), "dev", "lan");
    await run("ip", "route", "add", "default", "via", site.network.gateway);
    writeFileSync(`${scratch()}/resolv.conf`, resolvConf(dnsServers));
    await this.connectRouter(lab);
    const proxyIp = site.proxy && this.spare.pop();
    await this.addInternet(lab, proxyIp ? [`${new URL(site.proxy!.httpProxy!).hostname},${proxyIp}`] : []);
    if (proxyIp) await this.addProxy(new URL(site.proxy!.httpProxy!), proxyIp);

    const serve = async (url: URL, host: Host) =>
      host.listen(portOf(url), (socket, from) => {
        const api = lab.world.network.open(from, url.hostname, portOf(url));
        if (typeof api === "string") socket.destroy();
        else api.accept(socket, from);
      });
    const proxmox = new URL(site.proxmox!.endpoint!);
    await serve(proxmox, await this.addHost("proxmox", proxmox.hostname));
    if (site.opnsense) await serve(new URL(site.opnsense.endpoint!), this.router);
  }

  /** Its port has the name that OPNsense's files use, and its addresses follow the VIPs. */
  private async connectRouter({ opnsense }: Lab): Promise<void> {
    const { router } = this;
    const { network, proxy } = this.topology.site;
    const device = opnsense.liveAddresses.list().find(({ ip }) => ip === network.gateway)?.device ?? "eth0";
    await router.plug("lan", device);
    await router.configure({ address: this.withPrefix(network.gateway) }, device);
    await router.plug("wan", "outside");
    await router.configure({ address: `${ROUTER_OUTSIDE}/24` }, "outside");
    await router.sh(`echo ${proxy ? 0 : 1} >/proc/sys/net/ipv4/ip_forward`);
    let held: string[] = [];
    opnsense.liveAddresses.onChange(async (addresses) => {
      const vips = addresses.filter((each) => each.device === device && each.ip !== network.gateway);
      const [before, after] = [held, (held = vips.map(({ ip, bits }) => `${ip}/${bits}`))];
      for (const gone of before.filter((vip) => !after.includes(vip)))
        await router.run("ip", "address", "delete", gone, "dev", device);
      // Linux gives an address no broadcast address unless told to. FreeBSD always derives one.
      for (const { ip, bits, broadcast } of vips)
        await router.configure({ address: `${ip}/${bits}`, broadcast }, device);
    });
  }

  private async addInternet({ world: { internet } }: Lab, records: string[]): Promise<void> {
    const host = (this.internet = await Host.start("internet"));
    await host.plug("wan");
    await host.configure({ address: `${INTERNET_ADDRESS}/24`, gateway: ROUTER_OUTSIDE });
    const domains = ["example.net", "github.com", "githubusercontent.com", "debian.org", "quay.io"];
    const lines = [
      `address=/${domains.join("/")}/${INTERNET_ADDRESS}`,
      "local=/#/",
      ...records.map((record) => `host-record=${record}`),
    ];
    await new RealDaemon(host, "dnsmasq").mustStart(lines.join("\n"));
    await host.listen(443, (socket, from) => {
      this.visitors.add(from);
      internet.listener(INTERNET_ADDRESS, 443)!.accept(socket, from);
    });
  }

  private async addProxy(url: URL, ip: string): Promise<void> {
    const host = await this.addHost("proxy", ip);
    await host.plug("wan", "outside");
    await host.configure({ address: `${PROXY_OUTSIDE}/24` }, "outside");
    const settings = [
      `Port ${url.port}`,
      "Listen 0.0.0.0",
      "LogLevel Info",
      `BasicAuth ${PROXY_LOGIN.replace(":", " ")}`,
    ];
    this.proxy = host.start(["tinyproxy", "-d", "-c", host.write("/etc/tinyproxy.conf", `${settings.join("\n")}\n`)]);
    if (!(await this.proxy.says(/Accepting connections/))) throw this.proxy.failure("did not start");
  }

  private withPrefix(ip: string): string {
    return `${ip}/${this.topology.site.network.cidr.split("/")[1]}`;
  }
}
