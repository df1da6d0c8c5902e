/** As much of iPXE as boot scripts use: settings, `&&` and `||`, labels, and the commands that load a kernel. */
import { toNetmask } from "../../model/ipv4";
import type { DhcpOffer } from "../daemons";
import { Link, type Segment } from "./link";
import { Stall } from "./stall";

export interface Loaded {
  readonly kernel: Buffer;
  readonly args: readonly string[];
  /** By name. */
  readonly initrds: ReadonlyMap<string, Buffer>;
}

const MAX_COMMANDS = 1000;

export class Ipxe {
  private readonly settings = new Map<string, string>();
  private readonly initrds = new Map<string, Buffer>();
  private selected?: { kernel: Buffer; args: string[] };
  private booted?: Loaded;
  private lastFailure?: Stall;
  private readonly devices = new Set(["net0"]);
  private open = false;
  private commands = 0;

  constructor(
    private readonly segment: Segment,
    private readonly mac: string,
    private readonly architecture: number,
    /** The machine network is only on this VLAN of the port. */
    private readonly vlan?: number,
  ) {
    this.settings.set("net0/mac", mac);
  }

  /** What iPXE does without a script: DHCP, then the boot file. */
  autoboot(): Loaded {
    const { bootFile } = this.dhcp();
    if (!bootFile) throw new Stall("DHCP offered no boot file");
    if (!bootFile.includes("://")) throw new Stall(`DHCP hands iPXE the chain-loader ${bootFile} again, so it loops`);
    return this.run(`#!ipxe\nchain ${bootFile}`);
  }

  run(script: string): Loaded {
    this.interpret(script);
    if (!this.booted) throw new Stall("the iPXE script ended without booting");
    return this.booted;
  }

  private interpret(script: string, base?: string): void {
    const lines = script
      .replace(/\\\r?\n/g, "")
      .split(/\r?\n/)
      .map((line) => line.trim());
    for (let index = 0; index < lines.length && !this.booted; index++) {
      const line = lines[index] ?? "";
      const label = /^[#:]/.test(line) ? undefined : this.runLine(line, base);
      if (label === undefined) continue;
      const target = lines.indexOf(`:${label}`);
      if (target < 0) throw new Stall(`iPXE: no such label ${label}`);
      // Nothing changes while a script runs here, so its retry is the machine's next try.
      if (target < index && this.lastFailure) throw this.lastFailure;
      index = target;
    }
  }

  /** Returns the label to go to, if any. A line that ends in failure ends the script. */
  private runLine(line: string, base?: string): string | undefined {
    let failure: Stall | undefined;
    let skip = false;
    for (const part of ` ${line} `.split(/(?<=\s)(&&|\|\|)(?=\s)/)) {
      if (part === "&&" || part === "||") skip = (part === "&&") === (failure !== undefined);
      else if (!skip && !this.booted) {
        if (++this.commands > MAX_COMMANDS) throw new Stall("the iPXE script loops");
        const [name = "", ...args] = part
          .trim()
          .split(/\s+/)
          .map((word) => this.expand(word));
        if (name === "goto") return args[0];
        try {
          failure = undefined;
          this.execute(name, args, base);
        } catch (error) {
          if (!(error instanceof Stall)) throw error;
          failure = this.lastFailure = error;
        }
      }
    }
    if (failure) throw failure;
    return undefined;
  }

  private execute(name: string, args: string[], base?: string): void {
    const [first = "", ...rest] = args;
    switch (name) {
      case "":
      case "echo":
      case "sleep":
        return;
      case "imgfree":
        this.selected = undefined;
        return this.initrds.clear();
      case "set":
        if (/^net[1-9]\//.test(first) || first.startsWith("/")) throw new Stall(`iPXE: no such setting ${first}`);
        return void this.settings.set(scoped(first), rest.join(" "));
      case "iseq":
      case "isset":
        if (name === "iseq" ? first !== rest[0] : first === "") throw new Stall(`iPXE: ${name} failed`);
        return;
      case "dhcp":
        return void this.dhcp();
      case "ifopen":
        if (args.length > 0 && !this.devices.has(first)) throw new Stall(`iPXE: "${first}": no such network device`);
        this.open = true;
        return;
      case "vcreate":
        if (first !== "--tag" || rest[1] !== "net0") throw new Stall("iPXE: vcreate needs --tag and a device");
        return void this.devices.add(`net0-${rest[0]}`);
      case "kernel":
        this.selected = { kernel: this.fetch(first, base), args: rest };
        return;
      case "initrd": {
        const [given, url = ""] = first === "--name" ? rest : [first.split("/").at(-1), first];
        return void this.initrds.set(given ?? "", this.fetch(url, base));
      }
      case "chain": {
        const url = args.find((word) => !word.startsWith("--")) ?? "";
        const script = this.fetch(url, base).toString();
        if (!script.startsWith("#!ipxe")) throw new Stall(`iPXE: ${url}: Exec format error`);
        return this.interpret(script, new URL(url, base).href);
      }
      case "boot":
        if (!this.selected) throw new Stall("iPXE: No image selected");
        this.booted = { ...this.selected, initrds: this.initrds };
        return;
      default:
        throw new Stall(`iPXE: ${name}: command not found`);
    }
  }

  private dhcp(): DhcpOffer {
    const offer = this.segment.offer({ mac: this.mac, userClass: "iPXE", architecture: this.architecture });
    if (!offer) throw new Stall("no DHCP offer");
    const given = {
      ip: offer.ip,
      gateway: offer.router ?? "",
      dns: offer.dnsServers[0] ?? "",
      netmask: toNetmask(this.segment.cidr),
    };
    for (const [name, value] of Object.entries(given)) this.settings.set(scoped(name), value);
    this.open = true;
    return offer;
  }

  private fetch(address: string, base?: string): Buffer {
    const device = this.vlan === undefined ? "net0" : `net0-${this.vlan}`;
    const setting = (name: string): string =>
      this.settings.get(name === "dns" ? scoped(name) : `${device}/${name}`) ?? "";
    if (!this.open || !this.devices.has(device) || !setting("ip") || !setting("netmask"))
      throw new Stall("iPXE: Network unreachable");
    const url = URL.canParse(address, base) ? new URL(address, base).href : address;
    if (!url.startsWith("http://")) throw new Stall(`iPXE: ${url}: Operation not supported`);
    const link = new Link(this.segment, {
      ip: setting("ip"),
      router: setting("gateway"),
      dnsServers: [setting("dns")],
    });
    const { status, body = "" } = link.request("GET", url);
    if (status !== 200) throw new Stall(`iPXE: ${url}: HTTP ${status}`);
    return Buffer.from(body);
  }

  /** Innermost first, so that a setting can name another. */
  private expand(word: string): string {
    const match = /\$\{([^${}:]*)(?::(\w+))?\}/.exec(word);
    if (!match) return word;
    const value = this.settings.get(scoped(match[1] ?? "")) ?? "";
    return this.expand(word.replace(match[0], () => (match[2] === "hexhyp" ? value.replaceAll(":", "-") : value)));
  }
}

/** The machine has one port, on which every setting without a scope lives too. */
function scoped(name: string): string {
  return name.includes("/") ? name.replace(/^netX\//, "net0/") : `net0/${name}`;
}
