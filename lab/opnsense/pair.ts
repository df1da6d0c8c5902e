/** A firewall's part in a CARP pair: its role, and the configuration sync to its partner. */
import type { LiveAddresses } from "./addresses";
import type { Call, Route } from "./api";
import type { Service } from "./services";
import type { Row, SettingsName, State, TableName } from "./state";

/** What the sync reads on one firewall, and changes on the other. */
export interface Parts {
  readonly state: State;
  readonly liveAddresses: LiveAddresses;
  readonly services: Readonly<Record<SettingsName, Service>>;
  reloadFilter(): void;
}

const ITEMS: Readonly<Record<string, { label: string; section?: string }>> = {
  dnsforwarder: { label: "Dnsmasq DNS/DHCP", section: "dnsmasq" },
  rules: { label: "Firewall Rules", section: "filter" },
  haproxy: { label: "HAProxy Load Balancer", section: "haproxy" },
  kea: { label: "Kea DHCP", section: "kea" },
  nat: { label: "NAT", section: "nat" },
  dnsresolver: { label: "Unbound DNS", section: "unbound" },
  users: { label: "Users and Groups" },
  virtualip: { label: "Virtual IPs" },
};

const SERVICE_NAMES: Readonly<Record<string, SettingsName>> = {
  unbound: "unbound",
  dnsmasq: "dnsmasq",
  haproxy: "haproxy",
  "kea-dhcp": "kea",
};

const isLocal = ([, row]: [string, Row]): boolean => row.nosync === "1";
const vipKey = ({ mode, interface: key, vhid, subnet, subnet_bits: bits }: Row): string =>
  [mode, key, vhid, ...(mode === "carp" ? [] : [subnet, bits])].join();

export class HighAvailability {
  partner?: HighAvailability;
  /** The settings under System: High Availability. A backup has no target. */
  sync = { target: "", password: "", items: [] as string[] };
  /** The password of this firewall's root user, with which the partner's sync logs in. */
  rootPassword = "";
  isDown = false;
  /** The persistent maintenance mode, in which the partner takes over. */
  isInMaintenance = false;
  /** If this is true, the partner takes the sync's login and then drops its settings. */
  losesSyncs = false;

  constructor(private readonly parts: Parts) {}

  /** Of two firewalls that are up, the one that advertises more often is master. */
  get isMaster(): boolean {
    const { partner } = this;
    return !this.isDown && (!partner || partner.isDown || this.skew < partner.skew);
  }

  routes(): Route[] {
    const act = (action: "start" | "restart"): Route => ({
      path: `core/hasync_status/${action}`,
      run: (call) => this.actOnPartner(action, call),
    });
    return [
      { path: "core/hasync/get", run: () => ({ hasync: this.describeSettings() }) },
      { path: "core/hasync_status/version", run: () => this.askVersion() },
      act("start"),
      act("restart"),
    ];
  }

  /** Copies the ticked sections, and has the partner reload its filter. A failure is only logged on the real one. */
  async synchronize(): Promise<void> {
    const partner = this.logIn();
    if (!partner || this.losesSyncs) return;
    for (const { section } of this.sync.items.flatMap((id) => ITEMS[id] ?? []))
      if (section) this.copySection(section, partner.parts.state);
    if (this.sync.items.includes("virtualip")) await this.copyVips(partner.parts);
    partner.parts.reloadFilter();
  }

  private get skew(): number {
    const group = this.parts.state.rows("vip").find(({ mode }) => mode === "carp");
    return group ? Number(group.advskew) + (this.isInMaintenance ? 240 : 0) : Infinity;
  }

  private logIn(): HighAvailability | undefined {
    const { partner, sync } = this;
    const isReached = partner && !partner.isDown && partner.parts.liveAddresses.has(sync.target);
    return isReached && partner.rootPassword === sync.password ? partner : undefined;
  }

  private describeSettings(): object {
    const { target, password, items } = this.sync;
    const choices = Object.entries(ITEMS).map(
      ([id, { label }]) => [id, { value: label, selected: Number(items.includes(id)) }] as const,
    );
    return { synchronizetoip: target, username: "root", password, syncitems: Object.fromEntries(choices) };
  }

  private askVersion(): object {
    if (!this.sync.target) return { response: false };
    const partner = this.logIn();
    if (!partner) return { status: "error", message: "fetch error. remote host down?" };
    return { response: { firmware: { version: partner.parts.state.release, _my_version: this.parts.state.release } } };
  }

  /** The answer says nothing of the sync, and is "ok" also when the partner knows no such service. */
  private async actOnPartner(action: "start" | "restart", { post, argument }: Call): Promise<object> {
    if (!post) return { status: "failed" };
    await this.synchronize();
    const parts = this.logIn()?.parts;
    if (!parts) return { status: "error", message: "fetch error. remote host down?" };
    for (const service of Object.values(parts.services)) await service.reloadTemplates();
    const name = SERVICE_NAMES[argument];
    const service = name && parts.services[name];
    if (argument === "pf" && action === "restart") parts.reloadFilter();
    else if (argument === "pf") return { status: "ok", response: "Could not start service `pf'" };
    else if (service?.enabled) await service.reconfigure();
    else return { status: "ok", response: `Could not find unknown service \`${argument}'` };
    return { status: "ok", response: `Service \`${argument}' has been ${action}ed.` };
  }

  private copySection(section: string, target: State): void {
    const { state } = this.parts;
    if (section in state.settings)
      target.settings[section as SettingsName] = { ...state.settings[section as SettingsName] };
    const names = new Set<TableName>([...state.tables.keys(), ...target.tables.keys()]);
    for (const name of [...names].filter((each) => each.startsWith(`${section}.`))) {
      // Dnsmasq's lists have no element around them, so an empty one is not sent and the partner keeps its rows.
      if (section === "dnsmasq" && state.table(name).size === 0) continue;
      const sent = [...structuredClone(state.table(name))].filter((entry) => !isLocal(entry));
      target.tables.set(name, new Map([...[...target.table(name)].filter(isLocal), ...sent]));
    }
  }

  /** The partner sets the new addresses before it removes the old, so one that changes its group or mask ends up off. */
  private async copyVips({ state, liveAddresses }: Parts): Promise<void> {
    const isSynced = (entry: [string, Row]): boolean => Boolean(entry[1].vhid) && !isLocal(entry);
    const raiseSkew = (row: Row): Row => ({ ...row, advskew: String(Math.min(Number(row.advskew) + 100, 254)) });
    const sent = [...this.parts.state.table("vip")].filter(isSynced).map(([id, row]) => [id, raiseSkew(row)] as const);
    const old = [...state.table("vip")];
    state.tables.set("vip", new Map([...old.filter((entry) => !isSynced(entry)), ...sent]));
    const gone = old.filter(isSynced).filter(([, row]) => !sent.some(([, each]) => vipKey(each) === vipKey(row)));
    await liveAddresses.apply();
    await liveAddresses.remove(gone.map(([, { subnet = "" }]) => subnet));
  }
}
