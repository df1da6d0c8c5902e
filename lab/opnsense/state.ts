/** A saved object. Every value is text, and a nested field has a dotted key. */
export type Row = Record<string, string>;
export type StoredRow = Row & { uuid: string };

export interface NetworkInterface {
  readonly label: string;
  readonly device: string;
  /** The firewall's address and prefix, such as 192.168.50.1/24. */
  readonly address: string;
  readonly vlan?: number;
  /** @default 1500 */
  readonly mtu?: number;
}

export type TableName =
  | `unbound.${"host" | "alias"}`
  | `haproxy.${"healthcheck" | "server" | "backend" | "frontend"}`
  | `dnsmasq.${"tag" | "host" | "option" | "boot" | "range"}`
  | `kea.${"subnet" | "reservation" | "option"}`
  | "vip"
  | "nat.rule"
  | "filter.rule";

export type SettingsName = "unbound" | "haproxy" | "dnsmasq" | "kea";

const NUMERIC = new Intl.Collator("en", { numeric: true });

export const HOSTNAME = "OPNsense";
export const SYSTEM_DOMAIN = "internal";

/** What config.xml holds, and what the models need in order to judge a change to it. */
export class State {
  readonly settings: Record<SettingsName, Row> = { unbound: {}, haproxy: {}, dnsmasq: {}, kea: {} };
  /** Addresses that the next VIP reconfigure removes, by the uuid of the VIP that had them. */
  readonly vipMarkers = new Map<string, string[]>();
  /** Faults that a test has ordered, by table and field. */
  readonly rejections = new Map<TableName | SettingsName, Row>();
  readonly tables = new Map<TableName, Map<string, Row>>();

  constructor(
    public release: string,
    public interfaces: Readonly<Record<string, NetworkInterface>>,
  ) {}

  since(release: string): boolean {
    return NUMERIC.compare(this.release, release) >= 0;
  }

  table(name: TableName): Map<string, Row> {
    const table = this.tables.get(name) ?? new Map<string, Row>();
    this.tables.set(name, table);
    return table;
  }

  /** Copies of the rows, in stored order. */
  rows(name: TableName): StoredRow[] {
    return [...this.table(name)].map(([uuid, row]) => ({ uuid, ...row }));
  }

  /** The rows that a relation field names, in the field's order. */
  linked(name: TableName, uuids: string | undefined): StoredRow[] {
    return split(uuids).flatMap((uuid) => {
      const row = this.table(name).get(uuid);
      return row ? { uuid, ...row } : [];
    });
  }

  devices(keys: string | undefined): string[] {
    return split(keys).flatMap((key) => this.interfaces[key]?.device ?? []);
  }
}

export function split(list: string | undefined): string[] {
  return list ? list.split(",") : [];
}

export function isEnabled(row: Row): boolean {
  return row.enabled === "1";
}
