/** Installs a site in the lab the way a person would, with no Terraform. */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type ConnectionOptions, connect as secure } from "node:tls";
import { promisify } from "node:util";
import * as dns from "dns-packet";
import { parse } from "yaml";
import { Lab, type LabProps } from "../../lab";
import { stockIso } from "../../lab/boot-host/iso";
import { bootImage, buildOf } from "../../lab/installer/release";
import { sha512 } from "../../model/hash";
import { type Json, merge } from "../../model/json";
import type { VmPort } from "../../model/node-network";
import { DISPATCHER } from "../../model/services";
import { resolveSite } from "../../model/site/check";
import { BOOT_HOST_IMAGE_URL } from "../../model/sources";
import { type Node, type Topology, deriveStaticNetwork } from "../../model/topology";
import { connect, connectThrough } from "../../net/connect";
import { generateKeyPair, withSsh } from "../../net/ssh";
import * as boot from "../../systems/boot-host/boot-files";
import { bootIso } from "../../systems/boot-host/iso";
import { BOOT_HOST_ROOT } from "../../systems/boot-host/layout";
import { setUp } from "../../systems/boot-host/live/set-up";
import { renderFiles } from "../../systems/external/rendered-files";

export function sample(name: string, changes: Json = {}): Topology {
  return resolveSite(
    merge(parse(readFileSync(join(__dirname, "../../examples/sites", `${name}.yaml`), "utf8")), changes),
  );
}

/** A sample site whose services run on the rendered files. */
export function withoutOpnsense(name: string, changes: Json = {}): Topology {
  return sample(name, { dns: "external", dhcp: "external", loadBalancer: "external", opnsense: null, ...changes });
}

const running: Lab[] = [];

export async function startLab(site: Topology, props: Partial<LabProps> = {}): Promise<Lab> {
  const lab = await Lab.start({ sites: [site], engine: false, ...props });
  running.push(lab);
  process.env.OKD_SITE_CONNECT_TO = lab.env.OKD_SITE_CONNECT_TO;
  return lab;
}

export async function stopLabs(): Promise<void> {
  await Promise.all(running.splice(0).map((lab) => lab.stop()));
}

export async function eventually(check: () => unknown): Promise<void> {
  for (let attempt = 0; ; attempt++) {
    try {
      return void (await check());
    } catch (error) {
      if (attempt === 1500) throw error;
      await sleep(20);
    }
  }
}

export function openshiftInstall(lab: Lab, ...args: string[]): Promise<{ stdout: string; stderr: string }> {
  return promisify(execFile)("openshift-install", args, { env: lab.env });
}

export interface Call {
  readonly method?: string;
  readonly headers?: Record<string, string>;
  readonly body?: object;
  readonly address?: string;
  readonly proxy?: string;
  readonly tls?: ConnectionOptions;
}

/** An HTTP request through the lab's seam. */
export async function open(lab: Lab, address: string, call: Call = {}): Promise<IncomingMessage> {
  const url = new URL(address);
  const [host, port] = [call.address ?? url.hostname, Number(url.port || (url.protocol === "https:" ? 443 : 80))];
  const plain = await (call.proxy ? connectThrough(new URL(call.proxy), host, port, 9000) : connect(host, port, 9000));
  const tls = { socket: plain, host: url.hostname, ca: readFileSync(lab.caFile), ...call.tls };
  const socket = url.protocol === "https:" ? secure(tls) : plain;
  const headers = { host: url.host, ...(call.body && { "content-type": "application/json" }), ...call.headers };
  const sent = request({
    method: call.method,
    path: url.pathname + url.search,
    headers,
    createConnection: () => socket,
  });
  return (await once(sent.end(call.body && JSON.stringify(call.body)), "response"))[0];
}

export async function fetchText(lab: Lab, url: string, call?: Call): Promise<{ status?: number; body: string }> {
  const reply = await open(lab, url, call);
  return { status: reply.statusCode, body: await text(reply) };
}

/** The answers, or the name of the error code. */
export async function dig(server: string, name: string, type: "A" | "PTR" = "A"): Promise<unknown> {
  const socket = await connect(server, 53, 9000);
  socket.write(dns.streamEncode({ type: "query", id: 7, questions: [{ name, type }] }));
  const reply = dns.streamDecode((await once(socket, "data"))[0]) as dns.Packet & { rcode: string };
  socket.destroy();
  return reply.rcode === "NOERROR" ? reply.answers?.map((answer) => (answer as dns.StringAnswer).data) : reply.rcode;
}

const printPort = ({ mac, bridge, vlan, mtu }: VmPort) =>
  `virtio=${mac},bridge=${bridge}${vlan ? `,tag=${vlan}` : ""}${mtu ? `,mtu=${mtu}` : ""}`;

export class ByHand {
  readonly site: Topology;
  readonly dir: string;
  private readonly key = generateKeyPair();

  constructor(readonly lab: Lab) {
    this.site = lab.sites[0];
    this.dir = mkdtempSync(join(lab.dir, "install-"));
  }

  static async prepare(site: Topology, props?: Partial<LabProps>): Promise<ByHand> {
    const hand = new ByHand(await startLab(site, props));
    await hand.generate();
    if (site.bootVm) await hand.createBootHost();
    hand.publish();
    return hand;
  }

  read(name: string): string {
    return readFileSync(join(this.dir, name), "utf8");
  }

  async generate(): Promise<void> {
    const run = (asset: string) =>
      this.lab.installer.run({ release: this.site.site.release, program: "", args: ["create", asset], cwd: this.dir });
    writeFileSync(
      join(this.dir, "install-config.yaml"),
      renderFiles(this.site, { bootstrap: true })["install-config.yaml"],
    );
    await run("manifests");
    const scheduler = "manifests/cluster-scheduler-02-config.yml";
    writeFileSync(
      join(this.dir, scheduler),
      this.read(scheduler).replace("true", String(this.site.mastersSchedulable)),
    );
    await run("ignition-configs");
  }

  async createBootHost(): Promise<string> {
    const { bootVm, site, dnsServers, nodes } = this.site;
    const { ip, mac, vm } = bootVm!;
    const download = { content: "import", filename: `${Math.random()}.qcow2`, url: BOOT_HOST_IMAGE_URL };
    await this.lab.proxmox.call("POST", `/nodes/${vm.proxmoxNode}/storage/local/download-url`, download);
    await this.createVm("boot-host", vm.id, vm.proxmoxNode, mac, {
      scsi0: `${site.proxmox!.datastore}:0,import-from=local:import/${download.filename}`,
      ide2: `${site.proxmox!.datastore}:cloudinit`,
      ciuser: "okd",
      sshkeys: encodeURIComponent(this.key.publicKey),
      ipconfig0: `ip=${ip}/${site.network.cidr.split("/")[1]},gw=${site.network.gateway}`,
      nameserver: dnsServers[0],
    });
    const target = { host: ip, port: 22, user: "okd", privateKey: this.key.privateKey };
    await withSsh(target, (session) => setUp(session, { bootstrapIp: nodes[0].ip, tftp: true, proxy: site.proxy }));
    return this.lab.bootHost()!.hostKeyFingerprint;
  }

  publish(): void {
    const { site, nodes, bootUrl } = this.site;
    for (const kind of boot.IMAGE_KINDS) this.put(boot.imagePath(kind), bootImage(buildOf(site.release), kind));
    this.put(DISPATCHER, boot.renderDispatcher(bootUrl));
    for (const node of nodes) {
      const config = this.read(boot.rolePath(node.role));
      this.put(boot.rolePath(node.role), config);
      this.put(
        boot.wrapperPath(node.name),
        boot.renderWrapper(node, bootUrl, sha512(config), [], {
          cidr: this.site.site.network.cidr,
          fixed: deriveStaticNetwork(this.site),
        }),
      );
      this.put(boot.scriptPath(node.mac), boot.renderNodeScript(node, bootUrl, deriveStaticNetwork(this.site)));
      if (site.dhcp === "none") this.put(boot.isoPath(node.name), this.isoOf(node));
    }
  }

  put(path: string, content: Buffer | string): void {
    this.lab.bootHost()!.files.write(this.hosted(path), content);
  }

  edit(path: string, from: string | RegExp, to: string): void {
    this.put(path, this.lab.bootHost()!.files.read(this.hosted(path))!.toString().replace(from, to));
  }

  node(name: string): Node {
    return this.site.nodes.find((node) => node.name === name)!;
  }

  async boot(name: string, changes: Record<string, string | undefined> = {}): Promise<void> {
    const node = this.node(name);
    const { datastore } = this.site.site.proxmox!;
    const { id, proxmoxNode, furtherPorts } = node.vm!;
    const fromIso = this.site.site.dhcp === "none";
    if (fromIso) {
      const url = `https://isos.example.net/${name}.iso`;
      this.lab.world.internet.files.set(url, this.isoOf(node));
      const download = { content: "iso", filename: `${name}.iso`, url };
      await this.lab.proxmox.call("POST", `/nodes/${proxmoxNode}/storage/local/download-url`, download);
    }
    await this.createVm(name, id, proxmoxNode, node.mac, {
      ...(node.firmware === "uefi" && { bios: "ovmf", efidisk0: `${datastore}:1,efitype=4m`, rng0: "/dev/urandom" }),
      ...(fromIso && { ide2: `local:iso/${name}.iso,media=cdrom`, boot: "order=scsi0;ide2" }),
      ...Object.fromEntries(furtherPorts.map((port, index) => [`net${index + 1}`, printPort(port)])),
      ...changes,
    });
  }

  async bootAll(): Promise<void> {
    for (const { name, vm } of this.site.nodes) if (vm) await this.boot(name);
  }

  /** Boots everything and approves whatever asks, until the cluster is installed with all its nodes. */
  async install(): Promise<void> {
    await this.bootAll();
    await eventually(async () => {
      await this.approveAll();
      const stages = [...this.lab.machines].map(({ name, stage, stall }) => ({ name, stage, stall }));
      expect(stages.filter(({ stage }) => stage !== "running")).toEqual([]);
      expect(this.lab.cluster().installed).toBe(true);
      expect(this.lab.cluster().installation?.bootstrapMemberRemoved).toBe(true);
    });
  }

  async approveAll(): Promise<void> {
    if (!this.lab.cluster().bootstrapComplete) return;
    const path = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
    for (const csr of (await this.kube(path)).body.items) {
      if (csr.status.conditions) continue;
      const body = { ...csr, status: { conditions: [{ type: "Approved", status: "True" }] } };
      await this.kube(`${path}/${csr.metadata.name}/approval`, { method: "PUT", body });
    }
  }

  /** How the kubeconfig's admin reaches the API. */
  get admin(): Call {
    const { clusters, users } = parse(this.read("auth/kubeconfig"));
    const [ca, cert, key] = [
      clusters[0].cluster["certificate-authority-data"],
      users[0].user["client-certificate-data"],
      users[0].user["client-key-data"],
    ].map((data) => Buffer.from(data, "base64"));
    return { address: this.site.apiVip, tls: { ca, cert, key } };
  }

  async kube(path: string, call: Call = {}) {
    const { status, body } = await fetchText(this.lab, `https://api.${this.site.domain}:6443${path}`, {
      ...this.admin,
      ...call,
    });
    return { status, body: JSON.parse(body) };
  }

  async power(name: string, action: "start" | "stop"): Promise<void> {
    const { id, proxmoxNode } = this.node(name).vm!;
    await this.lab.proxmox.call("POST", `/nodes/${proxmoxNode}/qemu/${id}/status/${action}`);
  }

  private hosted(path: string): string {
    return `${this.site.site.bootHost.root ?? BOOT_HOST_ROOT}/${path}`;
  }

  private isoOf(node: Node): Buffer {
    return bootIso(stockIso(), boot.renderIsoScript(node, this.site.bootUrl, deriveStaticNetwork(this.site)!));
  }

  private async createVm(name: string, vmid: number, host: string, mac: string, changes: object): Promise<void> {
    const { datastore, bridge, vlan } = this.site.site.proxmox!;
    const net0 = printPort({ mac, bridge, vlan, mtu: this.site.site.network.mtu });
    const config = { vmid, name, cpu: "host", memory: 8192, scsi0: `${datastore}:120`, net0, boot: "order=scsi0;net0" };
    await this.lab.proxmox.call("POST", `/nodes/${host}/qemu`, JSON.parse(JSON.stringify({ ...config, ...changes })));
    await this.lab.proxmox.call("POST", `/nodes/${host}/qemu/${vmid}/status/start`);
  }
}
