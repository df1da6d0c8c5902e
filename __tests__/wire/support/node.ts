/** A node from power-on to a member of the cluster. All that it learns, it learns over the wire. */
import { type Socket, connect } from "node:net";
import { type Payload, ROLE_FILE, readPayload } from "../../../lab/cluster/payload";
import { type IgnitionConfig, filesIn } from "../../../lab/ignition";
import { NOT_FOUND, type Web, webListener } from "../../../lab/network/listeners";
import { issueServer } from "../../../lab/pki";
import type { Node, Topology } from "../../../model/topology";
import { scriptPath } from "../../../systems/boot-host/boot-files";
import { download, lease, runIgnition } from "./clients";
import { Host } from "./host";
import { Kubelet } from "./kubelet";
import { API_PORT, type Kubernetes } from "./kubernetes";
import { eventually } from "./programs";
import type { Install } from "./qemu";

/** Starts the cluster when given bootstrap's payload, and otherwise waits for it. */
export type ClusterSource = (payload?: Payload) => Promise<Kubernetes>;

export class WireNode {
  host!: Host;
  install!: Install;
  /** What Ignition made of its config. */
  config!: IgnitionConfig;
  kubelet?: Kubelet;
  joined = false;
  /** When false, its API server still answers everything, but /readyz with 500. */
  ready = true;
  /** Connections to its API port, health checks among them. */
  apiConnections = 0;
  refusedChecks = 0;
  private readonly power = new AbortController();

  constructor(
    readonly node: Node,
    private readonly topology: Topology,
  ) {}

  get isOn(): boolean {
    return !this.power.signal.aborted;
  }

  /** `emulated` is its install under QEMU. Without one, curl takes iPXE's way. */
  async boot(cluster: ClusterSource, emulated?: Promise<Install>): Promise<void> {
    const installed = await emulated;
    this.host = await Host.start(this.node.name);
    await this.host.plug("lan", "eth0", this.node.mac);
    this.install = installed ?? (await this.installByCurl());
    const ip = await this.configureNetwork();
    this.config = await runIgnition(this.host, this.install.ignition);

    const files = filesIn(this.config);
    const payload = readPayload(files);
    const api = await cluster(payload);
    if (payload) return this.serveControlPlane(api.payload, "bootstrap");
    const { role } = JSON.parse(files[ROLE_FILE]);
    const runsRouters = role === "worker" || api.payload.mastersSchedulable;
    if (runsRouters) await this.serveRoutes(api.payload);
    this.kubelet = new Kubelet(api, this.host, files["/etc/hostname"].trim(), this.power.signal);
    await this.kubelet.join(ip, [role, ...(runsRouters ? ["worker"] : [])]);
    if (role === "master") await this.serveControlPlane(api.payload, role);
    this.joined = true;
    await this.kubelet.endPods();
  }

  async powerOff(): Promise<void> {
    this.power.abort();
    await this.host?.stop();
  }

  private async installByCurl(): Promise<Install> {
    const { host, node, topology } = this;
    const { network, dhcp } = topology.site;
    const fetch = (url: string) => eventually(url, () => download(host, url), 1000, this.power.signal);
    let script = `${topology.bootUrl}/${scriptPath(node.mac)}`;
    if (dhcp === "none") await host.configure({ address: `${node.ip}/${network.cidr.split("/")[1]}` });
    else {
      const offered = () =>
        lease(host, { userClass: "iPXE" }).then((given) => (given.bootFile?.includes("://") ? given : undefined));
      const { ip, prefix, bootFile } = await eventually(
        `a boot URL for ${node.name}`,
        offered,
        1000,
        this.power.signal,
      );
      await host.configure({ address: `${ip}/${prefix}` });
      script = /^chain (.*)/m
        .exec(await fetch(bootFile!))![1]
        .replace("${netX/mac:hexhyp}", node.mac.replaceAll(":", "-"));
    }
    const kernelArguments = /^kernel \S+ (.*)/m.exec(await fetch(script))![1].split(" ");
    return { kernelArguments, ignition: await fetch(valuesOf(kernelArguments, "coreos.inst.ignition_url")[0]) };
  }

  private async configureNetwork(): Promise<string> {
    const { kernelArguments } = this.install;
    const [fixed, , gateway, netmask] = valuesOf(kernelArguments, "ip")[0]?.split(":") ?? [];
    const { ip, prefix, router, dnsServers } = fixed
      ? { ip: fixed, prefix: netmask, router: gateway, dnsServers: valuesOf(kernelArguments, "nameserver") }
      : await lease(this.host);
    await this.host.configure({ address: `${ip}/${prefix}`, gateway: router, dnsServers });
    return ip;
  }

  /** There is one real API server, and each member's port leads to it. */
  private async serveControlPlane(payload: Payload, role: string): Promise<void> {
    const unready = webListener(({ url }) => {
      if (url.pathname !== "/readyz") return { status: 200, body: "unready" };
      this.refusedChecks += 1;
      return { status: 500 };
    }, payload.identity("kube-apiserver-lb-server"));
    await this.host.listen(API_PORT, (socket, from) => {
      this.apiConnections += 1;
      if (this.ready) relay(socket, connect(API_PORT, "127.0.0.1"));
      else unready.accept(socket, from);
    });
    const configs: Web = ({ url }) => {
      if (url.pathname === "/healthz") return { status: 200 };
      const wanted = /^\/config\/(master|worker)$/.exec(url.pathname)?.[1];
      if (!wanted) return NOT_FOUND;
      if (role === "bootstrap" && wanted === "worker") return { status: 500 };
      return { status: 200, body: JSON.stringify(payload.machineConfig(wanted)) };
    };
    await this.host.listen(22623, webListener(configs, payload.identity("machine-config-server")).accept);
  }

  private async serveRoutes(payload: Payload): Promise<void> {
    const identity = await issueServer([`*.apps.${payload.domain}`], payload.identity("root-ca"));
    const router: Web = ({ url }) => ({ status: 200, body: `${url.origin} on ${this.node.name}` });
    await this.host.listen(443, webListener(router, identity).accept);
    await this.host.listen(80, webListener(router).accept);
    await this.host.listen(
      1936,
      webListener(({ url }) => ({ status: url.pathname === "/healthz/ready" ? 200 : 404 })).accept,
    );
  }
}

function valuesOf(kernelArguments: string[], name: string): string[] {
  return kernelArguments.filter((word) => word.startsWith(`${name}=`)).map((word) => word.slice(name.length + 1));
}

function relay(client: Socket, server: Socket): void {
  client.pipe(server).pipe(client);
  client.on("close", () => server.destroy());
  server.setNoDelay().on("error", () => client.destroy());
}
