/** The lab's OPNsense on loopback, and the provider's resources called in Terraform's order, without its cost. */
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { serverFor } from "../../lab/network/listeners";
import { Loopback } from "../../lab/network/loopback";
import type { Opnsense, OpnsenseOptions, TableName } from "../../lab/opnsense";
import { MODULES } from "../../lab/opnsense/modules";
import { createAuthority, issueServer } from "../../lab/pki";
import { type RequestHook, interceptWith } from "../../lab/request-hook";
import { buildFirewall, save } from "../../lab/surroundings/firewall";
import { addPeer } from "../../lab/surroundings/pair";
import { packageRoot } from "../../model/package";
import { resolveSite } from "../../model/site/check";
import { Session } from "../../provider/session";
import { dhcpSubnetResource } from "../../systems/opnsense/live/resources/dhcp-subnet";
import { dnsZoneResource } from "../../systems/opnsense/live/resources/dns-zone";
import { firewallRulesResource } from "../../systems/opnsense/live/resources/firewall-rules";
import { haproxyResource } from "../../systems/opnsense/live/resources/haproxy";
import { virtualIpResource } from "../../systems/opnsense/live/resources/virtual-ip";
import { type Draft, asPair, sample } from "./sites";

export const DOMAIN = "okd.example.com";
export const VIP = "192.168.50.10";
export const BOOT_URL = "http://192.168.50.5/boot.ipxe";
/** The oldest release that is supported, and the newest that is known. */
export const RELEASES = ["25.7", "26.7.2"];

const manual = readFileSync(join(packageRoot, "docs", "opnsense.md"), "utf8");
const required = [...manual.matchAll(/^\| (\S.*?) +\| `(page-\S+)` +\| (?!optional)(`opnsense\.peer`)?/gm)];
/** The id and the name of each privilege that the manual does not call optional, and of those that a pair adds. */
export const [PRIVILEGES, PAIR_PRIVILEGES] = [false, true].map((forPairs) =>
  required.filter(([, , , peer]) => Boolean(peer) === forPairs).map(([, name, id]) => [id, name]),
);

export const ip = (host: number) => `192.168.50.${host}`;
export const mac = (host: number) => `bc:24:11:00:00:${host.toString(16).padStart(2, "0")}`;
export const record = (host: number, ptr = true) => ({ ip: ip(host), ptr, ttl: null });
export const reservation = (host: number, chainload: string | null = null) => ({
  ip: ip(host),
  mac: mac(host),
  chainload,
});
export const member = (host: number) => ({ ip: ip(host), port: 6443 });

const subnet = (server: string) => ({
  server,
  interface: "lan",
  cidr: "192.168.50.0/24",
  gateway: ip(1),
  dns_servers: [ip(1)],
  boot_url: BOOT_URL,
  tftp_server: null,
  reservations: { one: reservation(11), two: reservation(12) },
});
const check = { path: "/readyz", tls: true, port: null };

/** Each resource, with a small configuration. */
const KINDS = {
  dns: [
    dnsZoneResource,
    {
      domain: DOMAIN,
      records: { api: record(10, false), "api-int": record(10), "*.apps": record(10, false), one: record(11) },
    },
  ],
  dnsmasq: [dhcpSubnetResource, subnet("dnsmasq")],
  kea: [dhcpSubnetResource, subnet("kea")],
  vip: [virtualIpResource, { interface: "lan", ip: VIP }],
  haproxy: [
    haproxyResource,
    {
      name_prefix: "okd-",
      backends: {
        api: { balance: "roundrobin", idle_timeout: "1h", check, servers: { one: member(11), two: member(12) } },
      },
      frontends: { api: { ip: VIP, port: 6443, backend: "api", idle_timeout: "1h", allow_from: null } },
    },
  ],
  rules: [
    firewallRulesResource,
    { rules: { api: { interface: "opt9", protocol: "TCP", source: "10.254.254.0/24", destination: VIP, port: 6443 } } },
  ],
} satisfies Record<string, [unknown, object]>;

export type Kind = keyof typeof KINDS;
export const ALL_KINDS = Object.keys(KINDS) as Kind[];

/** One resource and its state. Edit `config` freely. Every command has a new session, as a new process would. */
export class Managed {
  state: Draft = null;
  /** Of the last command. */
  warnings: string[] = [];

  constructor(
    private readonly firewall: Firewall,
    private readonly resource: Draft,
    readonly config: Draft,
  ) {}

  async drift(): Promise<Record<string, string>> {
    return (await this.resource.read(this.state, this.context())).drift;
  }

  async plan(): Promise<{ prior: Draft; planned: Draft; isEmpty: boolean }> {
    const context = this.context();
    const prior = this.state && (await this.resource.read(this.state, context));
    const planned = JSON.parse(JSON.stringify({ ...prior, ...this.config }));
    await this.resource.plan({ prior, planned }, context);
    return { prior, planned, isEmpty: isDeepStrictEqual(structuredClone(prior), structuredClone(planned)) };
  }

  async apply(): Promise<this> {
    const { prior, planned, isEmpty } = await this.plan();
    if (isEmpty) return this;
    const context = this.context(this.warnings);
    this.state = await (prior ? this.resource.update(planned, prior, context) : this.resource.create(planned, context));
    return this;
  }

  async destroy(): Promise<void> {
    await this.resource.planDelete(this.state, this.context());
    await this.resource.delete(this.state, this.context(this.warnings));
    this.state = null;
  }

  private context(warnings: string[] = []) {
    this.warnings = warnings;
    return { provider: this.firewall.session(), warn: (_: string, detail: string) => warnings.push(detail) };
  }
}

const identity = createAuthority("test").then((authority) => issueServer(["127.0.0.1"], authority));
const started: Firewall[] = [];
const environment = { ...process.env };
afterEach(() => {
  for (const firewall of started.splice(0)) firewall.stop();
  process.env = { ...environment };
});

/** Stopped after each test. It has other people's objects on it, and Dnsmasq or Kea serving lan. */
export class Firewall {
  requestHook?: RequestHook;
  /** The provider's settings for this firewall. */
  settings: Draft;
  private readonly loopback = new Loopback();
  private readonly cache = mkdtempSync(join(tmpdir(), "okd-cache-"));

  static async start(options: Partial<OpnsenseOptions> = {}): Promise<Firewall> {
    const login = { key: "lab-key", secret: "lab-secret" };
    const firewall = new Firewall(await buildFirewall([resolveSite(sample())], { ...login, ...options }));
    started.push(firewall);
    firewall.settings = { ...(await firewall.serve(firewall.opnsense)), services: [] };
    Object.assign(process.env, {
      OPNSENSE_API_KEY: login.key,
      OPNSENSE_API_SECRET: login.secret,
      XDG_CACHE_HOME: firewall.cache,
      // A quarter of this is the wait for a daemon that does not come up.
      OKD_SITE_REQUEST_SECONDS: "6",
    });
    return firewall;
  }

  /** A firewall that is ready for a resource, and that resource, not yet applied. */
  static async with(kind: Kind, options: Partial<OpnsenseOptions> = {}) {
    const firewall = await Firewall.start({ ...(kind === "kea" && { dhcp: "kea" }), ...options });
    if (kind === "haproxy") await firewall.manage("vip").apply();
    return { firewall, opnsense: firewall.opnsense, ours: firewall.manage(kind) };
  }

  private constructor(readonly opnsense: Opnsense) {}

  /** Makes this firewall the primary of a pair, whose CARP group on lan is 50. */
  async addPeer(login = { key: "lab-key", secret: "lab-secret" }): Promise<Opnsense> {
    const peer = await addPeer(this.opnsense, [resolveSite(asPair(sample()))], {
      ...login,
      release: this.opnsense.release,
    });
    Object.assign(this.settings, { vhid: 50, peer: await this.serve(peer) });
    return peer;
  }

  private async serve(opnsense: Opnsense) {
    const handle = interceptWith((request) => this.requestHook?.(request))("opnsense", opnsense.handle);
    const port = await this.loopback.listen(serverFor(handle, await identity));
    return { endpoint: `https://127.0.0.1:${port}`, insecure: true };
  }

  manage(kind: Kind, changes: object = {}): Managed {
    const [resource, config] = KINDS[kind];
    const owned = { opnsense: "main", owner: `test/${kind}`, adopt: null };
    return new Managed(this, resource, JSON.parse(JSON.stringify({ ...owned, ...config, ...changes })));
  }

  logIn(privileges: string[]): void {
    this.opnsense.addUser({ name: "okd", key: "okd-key", secret: "okd-secret", privileges });
    Object.assign(process.env, { OPNSENSE_API_KEY: "okd-key", OPNSENSE_API_SECRET: "okd-secret" });
  }

  session(): Session {
    return new Session({ opnsense: { main: this.settings } } as Draft);
  }

  /** Runs work that must fail without a lasting change, and returns the error's text. */
  async refusal(work: () => Promise<unknown>): Promise<string> {
    const before = contentOf(this.opnsense);
    const error = await work().then(
      () => undefined,
      (thrown: Error) => thrown,
    );
    expect(error).toBeDefined();
    expect(contentOf(this.opnsense)).toEqual(before);
    return error!.message;
  }

  stop(): void {
    this.loopback.close();
    rmSync(this.cache, { recursive: true, force: true });
  }
}

/** What is saved, whatever the order: a row that is put back goes to the end of its table. */
export function contentOf(opnsense: Opnsense) {
  const { settings, tables } = opnsense.snapshot();
  const rows = Object.values(tables).flat();
  return { settings, rows: Object.fromEntries(rows.map((row) => [row.uuid, { ...row, id: undefined }])) };
}

/** What an administrator does in the web GUI. */
export function byHand(opnsense: Opnsense) {
  const place = (name: TableName) => {
    const { controller, tables } = MODULES.find((module) => module.tables.some((table) => table.name === name))!;
    const { noun, root } = tables.find((table) => table.name === name)!;
    return { root, path: (verb: string) => `${controller}/${verb}_${noun}` };
  };
  /** The row with a value that includes `text`. */
  const find = (name: TableName, text: string) => {
    const rows = opnsense.rows(name).filter((row) => Object.values(row).some((value) => value.includes(text)));
    expect(rows).toHaveLength(1);
    return rows[0];
  };
  return {
    find,
    add: (name: TableName, fields: object) => save(opnsense, place(name).path("add"), { [place(name).root]: fields }),
    edit: (name: TableName, text: string, fields: object) =>
      save(opnsense, `${place(name).path("set")}/${find(name, text).uuid}`, { [place(name).root]: fields }),
    remove: (name: TableName, text: string) =>
      opnsense.call("POST", `${place(name).path("del")}/${find(name, text).uuid}`),
    set: (controller: string, settings: object) => save(opnsense, `${controller}/set`, settings),
    apply: (service: string) =>
      opnsense.call(
        "POST",
        service === "vip" ? "interfaces/vip_settings/reconfigure" : `${service}/service/reconfigure`,
      ),
  };
}
