import type { IncomingMessage, ServerResponse } from "node:http";
import { text as readText } from "node:stream/consumers";
import { Clock } from "../clock";
import {
  type Daemon,
  type DhcpOffer,
  type DhcpRequest,
  Dnsmasq,
  Haproxy,
  type HealthCheck,
  Kea,
  Unbound,
} from "../daemons";
import { LiveAddresses } from "./addresses";
import { command, type Reply, type Route } from "./api";
import { moduleRoutes } from "./crud";
import { type ArpEntry, diagnosticRoutes } from "./diagnostics";
import { type DhcpSetup, installDhcp, installLanRules, installSettings } from "./factory";
import { haproxySocketRoutes } from "./haproxy-socket";
import { MODULES } from "./modules";
import { listDhcpInterfaces } from "./modules/dnsmasq";
import { type Packet, inOrder, passes } from "./modules/filter";
import { HighAvailability } from "./pair";
import { type ApiRequest, basicAuthorization, dispatch, type User } from "./router";
import { HaproxyService, Service } from "./services";
import { type NetworkInterface, type Row, type SettingsName, State, type StoredRow, type TableName } from "./state";

export interface OpnsenseOptions extends DhcpSetup {
  /** @default "26.7.2" */
  readonly release?: string;
  /** The administrator's API key and secret. */
  readonly key: string;
  readonly secret: string;
  /** By key, such as lan or opt1. */
  readonly interfaces: Readonly<Record<string, NetworkInterface>>;
  /** @default true */
  readonly haproxyPlugin?: boolean;
  /** Ports that the web GUI holds on every address. @default [8443] */
  readonly guiPorts?: number[];
  /** How long a daemon takes to start. @default 0 */
  readonly restartDelayMs?: number;
  /** Real programs to run on the rendered files, beside the simulated ones. */
  readonly daemons?: Partial<Record<SettingsName, Daemon>>;
  readonly clock?: Clock;
}

const DHCP_DISCOVER = { source: "0.0.0.0", sourcePort: 68, destination: "255.255.255.255", port: 67, protocol: "udp" };

/** A simulated firewall: its REST API, its saved configuration, and the daemons that run on what was applied. */
export class Opnsense {
  readonly unbound = new Unbound();
  readonly dnsmasq = new Dnsmasq();
  readonly kea = new Kea();
  readonly haproxy = new Haproxy((ip, port) => this.canBind(ip, port));
  readonly liveAddresses: LiveAddresses;
  readonly ha: HighAvailability;
  /** The backup, on the primary of a CARP pair. */
  peer?: Opnsense;
  /** Every request that came over HTTP. */
  readonly requests: { method: string; path: string }[] = [];
  /** Settles when the real programs in `daemons` have had their first start. */
  readonly ready: Promise<unknown>;
  haproxyPlugin: boolean;
  guiPorts: number[];
  /** Other programs that listen on every address. They show only in the list of sockets. */
  otherListeners: { command: string; port: number }[] = [];
  /** Neighbours in the ARP table, besides the firewall's own addresses. */
  arp: ArpEntry[] = [];
  /** Answers HAProxy's health checks for its statistics. */
  memberHealth: (check: HealthCheck) => boolean = () => false;

  private readonly state: State;
  private readonly admin: User;
  private readonly users: User[];
  private readonly isc = new Dnsmasq();
  private readonly services: Record<SettingsName, Service>;
  private readonly routes: Route[];
  private readonly legacyRules: Row[];
  private readonly reloads = { filter: 0, vip: 0 };
  private appliedRules: Row[];
  /** Where the applied rules include Dnsmasq's automatic ones. */
  private dhcpInterfaces: string[];

  constructor(options: OpnsenseOptions) {
    const { key, secret, daemons = {}, restartDelayMs = 0, clock = new Clock() } = options;
    const state = (this.state = new State(options.release ?? "26.7.2", options.interfaces));
    this.haproxyPlugin = options.haproxyPlugin ?? true;
    this.guiPorts = options.guiPorts ?? [8443];
    this.admin = { name: "root", key, secret, privileges: ["page-all"] };
    this.users = [this.admin];
    this.liveAddresses = new LiveAddresses(state);

    installSettings(state);
    const iscScope = installDhcp(state, options);
    this.legacyRules = installLanRules(state);
    this.appliedRules = state.rows("filter.rule");
    this.dhcpInterfaces = listDhcpInterfaces(state);

    const service = (name: SettingsName, Kind = Service): Service =>
      new Kind(name, state, this[name], daemons[name], restartDelayMs);
    this.services = {
      unbound: service("unbound"),
      dnsmasq: service("dnsmasq"),
      kea: service("kea"),
      haproxy: service("haproxy", HaproxyService),
    };
    const { liveAddresses, services } = this;
    this.ha = new HighAvailability({ state, liveAddresses, services, reloadFilter: () => this.reloadFilter() });
    this.routes = [
      ...this.ha.routes(),
      ...MODULES.flatMap((module) => moduleRoutes(module, state)),
      ...diagnosticRoutes(this, state, () => clock.now()),
      ...haproxySocketRoutes(this.haproxy, (check) => this.memberHealth(check), daemons.haproxy),
      ...this.applyRoutes(clock),
    ];
    const boots = Object.values(this.services).map((each) => each.boot());
    this.ready = Promise.all([...boots, iscScope && this.isc.start(iscScope)]);
  }

  get release(): string {
    return this.state.release;
  }

  set release(release: string) {
    this.state.release = release;
  }

  get interfaces(): Readonly<Record<string, NetworkInterface>> {
    return this.state.interfaces;
  }

  /** The firewall that carries the traffic: this one, or its peer after a failover. */
  get master(): Opnsense | undefined {
    return [this, this.peer].find((each) => each?.ha.isMaster);
  }

  /** Starts and reloads since the firewall booted. Reconfiguring Dnsmasq also reloads the filter. */
  get restarts(): Record<SettingsName | "filter" | "vip", number> {
    const { unbound, dnsmasq, kea, haproxy } = this.services;
    return {
      unbound: unbound.starts,
      dnsmasq: dnsmasq.starts,
      kea: kea.starts,
      haproxy: haproxy.starts,
      ...this.reloads,
    };
  }

  /** Addresses that the next VIP reconfigure will remove. */
  get queuedForRemoval(): string[] {
    return [...this.state.vipMarkers.values()].flat();
  }

  /** A request listener for node:http or node:https. */
  readonly handle = (request: IncomingMessage, response: ServerResponse): void => {
    const { method = "GET", url = "/", headers } = request;
    if (this.ha.isDown) return void request.socket.destroy();
    this.requests.push({ method, path: url });
    void readText(request)
      .then((text) =>
        this.answer({ method, url, text, authorization: headers.authorization, contentType: headers["content-type"] }),
      )
      .catch((error: unknown): Reply => ({ status: 500, body: { errorMessage: String(error) } }))
      .then(({ status, body, location }) => {
        response.writeHead(status, location ? { location } : { "content-type": "application/json; charset=UTF-8" });
        response.end(JSON.stringify(body));
      });
  };

  /** Calls the API as the administrator, unlogged, and returns the body. `path` may leave out "/api/". */
  async call<Body = Record<string, unknown>>(method: string, path: string, body: object = {}): Promise<Body> {
    const reply = await this.answer({
      method,
      url: `/api/${path.replace(/^\/?(api\/)?/, "")}`,
      authorization: basicAuthorization(this.admin),
      contentType: "application/json",
      text: JSON.stringify(body),
    });
    if (reply.status !== 200) throw new Error(`${method} ${path} gave ${reply.status}: ${JSON.stringify(reply.body)}`);
    return JSON.parse(JSON.stringify(reply.body ?? null)) as Body;
  }

  pairWith(peer: Opnsense): void {
    this.peer = peer;
    peer.memberHealth = (check) => this.memberHealth(check);
    [this.ha.partner, peer.ha.partner] = [peer.ha, this.ha];
  }

  /** Which of this firewall and its peer answers at an address. A backup has CARP addresses, but is silent on them. */
  holderOf(ip: string): Opnsense | undefined {
    return [this, this.peer].find((each) => {
      const address = each?.liveAddresses.list().find((live) => live.ip === ip);
      return each && address && (address.vhid ? each.ha.isMaster : !each.ha.isDown);
    });
  }

  async readdress(key: string, address: string): Promise<void> {
    const former = this.state.interfaces[key];
    if (!former) throw new Error(`The lab's OPNsense has no interface ${key}.`);
    this.state.interfaces = { ...this.state.interfaces, [key]: { ...former, address } };
    await this.liveAddresses.readdress(key, former.address, address);
  }

  rows(table: TableName): StoredRow[] {
    return this.state.rows(table);
  }

  /** A copy of everything that is saved. Empty tables are left out. */
  snapshot(): { settings: Record<SettingsName, Row>; tables: Partial<Record<TableName, StoredRow[]>> } {
    const filled = [...this.state.tables].filter(([, rows]) => rows.size > 0);
    const tables = Object.fromEntries(filled.map(([name]) => [name, this.rows(name)]));
    return { settings: structuredClone(this.state.settings), tables };
  }

  /** The file that a daemon was last started on. */
  liveConfig(service: SettingsName): string {
    return this.services[service].live;
  }

  offer(interfaceKey: string, client: Omit<DhcpRequest, "network" | "device">): DhcpOffer | undefined {
    const arrival = this.state.interfaces[interfaceKey];
    if (!arrival) return undefined;
    const addresses = this.liveAddresses.list().filter((address) => address.interfaceKey === interfaceKey);
    const request = { ...client, network: arrival.address, device: arrival.device, addresses };
    // ISC and Kea read from raw sockets. Only Dnsmasq is behind the filter.
    const isPassed = this.dhcpInterfaces.includes(interfaceKey) || this.passes({ interfaceKey, ...DHCP_DISCOVER });
    return this.isc.offer(request) ?? (isPassed ? this.dnsmasq.offer(request) : undefined) ?? this.kea.offer(request);
  }

  /** Whether the applied filter rules let a new connection in. */
  permits(interfaceKey: string, source: string, destination: string, port: number, protocol = "tcp"): boolean {
    return this.passes({ interfaceKey, source, destination, port, protocol });
  }

  addUser(user: User): void {
    this.users.push(user);
  }

  /** The daemon stays down after the next reconfigure, which still answers "ok", and logs this. */
  failNextStart(service: SettingsName, logged = "fatal error"): void {
    this.services[service].nextFault = logged;
  }

  /** Fails every save to a table with this message for the field. Without a message, stops doing so. */
  rejectField(table: TableName | SettingsName, field: string, message = ""): void {
    this.state.rejections.set(table, { ...this.state.rejections.get(table), [field]: message });
  }

  /** Rules from the API stand before the legacy ones. */
  private passes(packet: Packet): boolean {
    const own = this.liveAddresses.list().map(({ ip }) => ip);
    return passes([...inOrder(this.appliedRules), ...this.legacyRules], packet, this.state, own);
  }

  private answer(request: ApiRequest): Promise<Reply> {
    const routes = this.routes.filter(({ path }) => this.haproxyPlugin || !path.startsWith("haproxy/"));
    return dispatch(request, routes, this.users, this.state);
  }

  private canBind(ip: string, port: number): boolean {
    return !this.guiPorts.includes(port) && (ip === "0.0.0.0" || ip === "127.0.0.1" || this.liveAddresses.has(ip));
  }

  private reloadFilter(): void {
    this.reloads.filter += 1;
    this.appliedRules = this.rows("filter.rule");
    this.dhcpInterfaces = listDhcpInterfaces(this.state);
  }

  private applyRoutes(clock: Clock): Route[] {
    const { unbound, dnsmasq, kea, haproxy } = this.services;
    const logs = new Map(Object.entries({ resolver: unbound, dnsmasq, kea, haproxy }));
    const reloadFilter = (): void => this.reloadFilter();
    return [
      ...[unbound, kea, haproxy].flatMap((service) => service.routes()),
      ...dnsmasq.routes(reloadFilter),
      {
        path: "diagnostics/log/core",
        run: ({ post, argument, body }) => (post && logs.get(argument)?.log(body)) || [],
      },
      command("firewall/filter/apply", reloadFilter, "OK\n\n"),
      {
        path: "firewall/filter/savepoint",
        until: "26.7",
        run: () => ({ status: "ok", retention: "100", revision: (clock.now().getTime() / 1000).toFixed(2) }),
      },
      command("interfaces/vip_settings/reconfigure", () => {
        this.reloads.vip += 1;
        return this.liveAddresses.apply();
      }),
    ];
  }
}
