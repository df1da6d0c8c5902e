/** A machine of the wire lab: a copy-on-write Debian with its own network, mounts and processes. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import type { Server, Socket } from "node:net";
import { dirname, join } from "node:path";
import { DEBIAN, Program, run } from "./programs";

/** The two switches: the machine network, and the Internet. */
export type Bridge = "lan" | "wan";

export interface Addressing {
  /** With its prefix length. */
  address: string;
  broadcast?: string;
  gateway?: string;
  dnsServers?: readonly string[];
}

/** Node cannot enter a namespace, but it can be handed a socket that was opened in one. */
const LISTEN = `const server = require("net").createServer().listen(+process.argv[1], "0.0.0.0", () =>
  process.send("", server, () => server.close(() => process.disconnect())));`;
/** The first process must stay, and reap what daemons leave to it. */
const INIT = 'mount -t proc proc "$0/proc" && echo up && while :; do sleep 1d & wait; done';

let cables = 0;
export const newCable = () => `cable${++cables}`;

export function scratch(): string {
  if (!process.env.WIRE_LAB) throw new Error("Run these tests with `npm run test:wire`.");
  return process.env.WIRE_LAB;
}

export class Host {
  static readonly running = new Set<Host>();
  private readonly servers: Server[] = [];
  private readonly sockets = new Set<Socket>();
  private readonly cables: string[] = [];

  /** With `ownNetwork` false it shares the test's network, where the switches are. */
  static async start(name: string, ownNetwork = true): Promise<Host> {
    const dir = mkdtempSync(join(scratch(), `${name}-`));
    const [root, upper, work] = [join(dir, "root"), join(dir, "upper"), join(dir, "work")];
    for (const folder of [root, upper, work]) mkdirSync(folder, { mode: 0o755 });
    await run("mount", "-t", "overlay", name, "-o", `lowerdir=${DEBIAN},upperdir=${upper},workdir=${work}`, root);
    const spaces = ["--mount", "--uts", "--pid", ...(ownNetwork ? ["--net"] : [])];
    const init = new Program(["unshare", ...spaces, "--fork", "--kill-child", "sh", "-c", INIT, root]);
    if (!(await init.says(/^up$/m))) throw init.failure("did not start");
    const host = new Host(name, root, init);
    Host.running.add(host);
    host.write("/etc/hosts", `127.0.0.1 localhost ${name}\n`);
    host.write("/etc/resolv.conf", "");
    await host.sh(`hostname ${name} && ip link set lo up`);
    return host;
  }

  private constructor(
    readonly name: string,
    readonly root: string,
    private readonly init: Program,
  ) {}

  start(argv: string[], env = {}): Program {
    const { pid } = this.init;
    const enter = [`--target=${pid}`, "--mount", "--uts", "--net", `--pid=/proc/${pid}/ns/pid_for_children`];
    return new Program(["nsenter", ...enter, "chroot", this.root, ...argv], { HOME: "/root", ...env });
  }

  run(...argv: string[]): Promise<string> {
    return this.start(argv).result();
  }

  sh(script: string): Promise<string> {
    return this.run("sh", "-ec", script);
  }

  /** Returns the path. */
  write(path: string, content: string | Buffer, mode = 0o644): string {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), content, { mode });
    return path;
  }

  read(path: string): Buffer {
    return readFileSync(join(this.root, path));
  }

  async plug(bridge: Bridge, device = "eth0", mac?: string): Promise<void> {
    const cable = newCable();
    const end = ["name", device, ...(mac ? ["address", mac] : []), "netns", String(this.init.pid)];
    await run("ip", "link", "add", "name", cable, "up", "master", bridge, "type", "veth", "peer", ...end);
    this.cables.push(cable);
    await this.run("ip", "link", "set", device, "up");
  }

  async configure({ address, broadcast, gateway, dnsServers }: Addressing, device = "eth0"): Promise<void> {
    await this.run("ip", "address", "replace", address, ...(broadcast ? ["broadcast", broadcast] : []), "dev", device);
    if (gateway) await this.run("ip", "route", "replace", "default", "via", gateway);
    if (dnsServers) this.write("/etc/resolv.conf", resolvConf(dnsServers));
  }

  /** Opens a port of this machine, whose connections arrive in the test's process. */
  async listen(port: number, accept: (socket: Socket, from: string) => void): Promise<void> {
    const args = [`--target=${this.init.pid}`, "--net", process.execPath, "-e", LISTEN, String(port)];
    const child = spawn("nsenter", args, { stdio: ["ignore", "ignore", "inherit", "ipc"] });
    const closed = once(child, "exit");
    const [, server] = await Promise.race([once(child, "message"), once(child, "disconnect")]);
    if (!server) throw new Error(`${this.name} cannot listen on port ${port}.`);
    this.servers.push(server);
    server.on("connection", (socket: Socket) => {
      this.sockets.add(socket.setNoDelay());
      socket.on("error", () => socket.destroy()).once("close", () => this.sockets.delete(socket));
      accept(socket, socket.remoteAddress ?? "");
    });
    await closed;
  }

  /** Ends every service that `listen` began, and its connections. */
  closePorts(): void {
    for (const server of this.servers.splice(0)) server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  /** Pulls the plug. */
  async stop(): Promise<void> {
    if (!Host.running.delete(this)) return;
    this.closePorts();
    // A namespace outlives its processes for a moment, and would keep answering at its address.
    for (const cable of this.cables) await run("ip", "link", "delete", cable);
    await this.init.kill();
  }
}

export const resolvConf = (servers: readonly string[]) => servers.map((ip) => `nameserver ${ip}\n`).join("");
