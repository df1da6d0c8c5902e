/** The real programs behind the lab's `Daemon` interface. Each gets only the lines that its platform would add. */
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Daemon } from "../../../lab/daemons";
import { INTERNET_ADDRESS } from "../../../lab/network/internet";
import type { Host } from "./host";
import type { Program } from "./programs";

interface Kind {
  complete(config: string): string;
  check: string[];
  start: string[];
  started: RegExp;
}

const UNBOUND = `server:
  interface: 0.0.0.0
  interface-automatic: yes
  access-control: 0.0.0.0/0 allow
  do-ip6: no
  module-config: "iterator"
  use-syslog: no
forward-zone:
  name: "."
  forward-addr: ${INTERNET_ADDRESS}
`;
const HAPROXY =
  "global\n  log stdout format raw local0\n  maxconn 1000\n  stats socket /run/haproxy.sock level admin\n";
const DNSMASQ = "no-resolv\nno-hosts\nlog-dhcp\nlog-facility=-\n";

/** Debian has Kea 2.6, and OPNsense has 3.0, which renamed two keys. */
function forDebiansKea(config: string): string {
  const { Dhcp4 } = JSON.parse(
    config
      .replaceAll("only-in-additional-list", "only-if-required")
      .replaceAll("evaluate-additional-classes", "require-client-classes")
      .replaceAll("/usr/local/lib/kea/", "/usr/lib/x86_64-linux-gnu/kea/"),
  );
  return JSON.stringify({ Dhcp4: { ...Dhcp4, "lease-database": { type: "memfile", persist: false } } });
}

const KINDS = {
  unbound: {
    complete: (config) => UNBOUND + config,
    check: ["unbound-checkconf"],
    start: ["unbound", "-d", "-p", "-c"],
    started: /start of service/,
  },
  haproxy: {
    complete: (config) => HAPROXY + config,
    check: ["haproxy", "-c", "-f"],
    start: ["haproxy", "-W", "-db", "-f"],
    started: /Loading success/,
  },
  dnsmasq: {
    complete: (config) => DNSMASQ + config,
    check: ["dnsmasq", "--test", "-C"],
    start: ["dnsmasq", "--keep-in-foreground", "-C"],
    started: /started, version/,
  },
  kea: {
    complete: forDebiansKea,
    check: ["kea-dhcp4", "-t"],
    start: ["sh", "-c", 'install -d -m 750 /run/kea /run/lock/kea && rm -f /run/kea/*.pid && exec kea-dhcp4 -c "$0"'],
    started: /DHCP4_STARTED/,
  },
} satisfies Record<string, Kind>;

export class RealDaemon implements Daemon {
  private program?: Program;
  private checks = 0;
  /** What it was last started on. */
  config = "";

  constructor(
    readonly host: Host,
    private readonly name: keyof typeof KINDS,
  ) {}

  get running(): boolean {
    return this.program?.running ?? false;
  }

  /** Since its last start. */
  get log(): string {
    return this.program?.output ?? "";
  }

  async check(config: string): Promise<string | undefined> {
    const { check, complete } = KINDS[this.name];
    const program = this.host.start([...check, this.host.write(`/etc/staging-${++this.checks}`, complete(config))]);
    return (await program.exited) === 0 ? undefined : program.output;
  }

  async start(config: string): Promise<void> {
    const { start, started, complete } = KINDS[this.name];
    await this.stop();
    this.config = config;
    this.program = this.host.start([...start, this.host.write(`/etc/${this.name}.conf`, complete(config))]);
    await this.program.says(started);
  }

  /** Starts it, or fails with what it said. */
  async mustStart(config: string): Promise<void> {
    await this.start(config);
    if (!this.running) throw this.program!.failure("did not start");
  }

  async stop(): Promise<void> {
    await this.program?.kill();
  }
}

export class RealHaproxy extends RealDaemon {
  constructor(host: Host) {
    super(host, "haproxy");
  }

  protected send(command: string): Promise<string> {
    const socket = connect(join(this.host.root, "/run/haproxy.sock"));
    socket.write(`${command}\n`);
    return text(socket);
  }

  /** What the running process thinks of the members of the pool on a port, such as UP or DOWN, by address. */
  async members(port: number): Promise<Record<string, string>> {
    const [header = [], ...rows] = (await this.send("show stat")).split("\n").map((line) => line.split(","));
    const cells = rows.map((row) => [row[header.indexOf("addr")] ?? "", row[header.indexOf("status")]]);
    return Object.fromEntries(
      cells
        .filter(([address = ""]) => address.endsWith(`:${port}`))
        .map(([address = "", status]) => [address.split(":")[0], status]),
    );
  }
}
