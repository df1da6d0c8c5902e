import type { Dnsmasq, Haproxy, Kea, Unbound } from "../daemons";
import { contains } from "../daemons/ipv4";
import type { LiveAddresses } from "./addresses";
import { page, type Route } from "./api";
import { HOSTNAME, type NetworkInterface, type State, SYSTEM_DOMAIN } from "./state";

export interface ArpEntry {
  readonly ip: string;
  readonly mac: string;
  /** @default - the interface whose network holds the address */
  readonly interfaceKey?: string;
}

/** What the read-only endpoints look at. */
export interface Observed {
  readonly unbound: Unbound;
  readonly dnsmasq: Dnsmasq;
  readonly kea: Kea;
  readonly haproxy: Haproxy;
  readonly liveAddresses: LiveAddresses;
  readonly ha: { readonly isMaster: boolean };
  readonly guiPorts: number[];
  readonly otherListeners: readonly { command: string; port: number }[];
  readonly arp: ArpEntry[];
}

function listLeases({ leases }: Dnsmasq | Kea): Route["run"] {
  return ({ body }) =>
    page(
      leases.addresses.map((address) => ({ address })),
      body,
    );
}

export function diagnosticRoutes(firewall: Observed, state: State, now: () => Date): Route[] {
  const booted = now();
  const interfaces = (): [string, NetworkInterface][] => Object.entries(state.interfaces);
  const views: Record<string, Route["run"]> = {
    "diagnostics/system/system_information": () => ({
      name: `${HOSTNAME}.${SYSTEM_DOMAIN}`,
      versions: [`OPNsense ${state.release}-amd64`, "FreeBSD 14.3-RELEASE", "OpenSSL 3.0.17"],
      updates: "Click to check for updates.",
    }),
    "diagnostics/system/system_time": () => ({
      uptime: new Date(now().getTime() - booted.getTime()).toISOString().slice(11, 19),
      datetime: phpDate(now()),
      boottime: phpDate(booted),
      config: phpDate(booted),
      loadavg: "0.10, 0.10, 0.10",
    }),
    "diagnostics/interface/get_socket_statistics": () => sockets(firewall),
    "diagnostics/interface/get_interface_config": () =>
      Object.fromEntries(interfaces().map(([key, { device }]) => [device, ifconfig(key, firewall, state)])),
    "diagnostics/interface/get_arp": () => arpTable(firewall, state),
    "interfaces/overview/interfaces_info": ({ body }) => {
      const rows = interfaces().map(([key, details]) => overview(key, details, firewall, state));
      return page(rows, body);
    },
    "dnsmasq/leases/search": listLeases(firewall.dnsmasq),
    "kea/leases4/search": listLeases(firewall.kea),
    "unbound/diagnostics/listlocaldata": () => localData(firewall.unbound),
  };
  return Object.entries(views).map(([path, run]) => ({ path, run }));
}

/** PHP's "D M j G:i:s T Y". */
function phpDate(date: Date): string {
  const [weekday, day, month, year, time = ""] = date.toUTCString().split(/,? /);
  return `${weekday} ${month} ${Number(day)} ${time.replace(/^0/, "")} UTC ${year}`;
}

function macOf(key: string, state: State): string {
  return `02:00:00:00:fe:${Object.keys(state.interfaces).indexOf(key).toString(16).padStart(2, "0")}`;
}

function ifconfig(key: string, { liveAddresses }: Observed, state: State): { ipv4: Address[]; [key: string]: unknown } {
  const addresses = liveAddresses.list().filter(({ interfaceKey }) => interfaceKey === key);
  return {
    device: state.devices(key)[0],
    flags: ["up", "broadcast", "running", "simplex", "multicast"],
    macaddr: macOf(key, state),
    mtu: String(state.interfaces[key]?.mtu ?? 1500),
    status: "active",
    is_physical: true,
    ipv4: addresses.map(({ ip, bits, vhid }) => ({ ipaddr: ip, subnetbits: bits, tunnel: false, vhid })),
    ipv6: [],
  };
}

interface Address {
  readonly ipaddr: string;
  readonly subnetbits: number;
  readonly vhid?: string;
}

function overview(
  key: string,
  { label, device, address, vlan }: NetworkInterface,
  firewall: Observed,
  state: State,
): object {
  const details = ifconfig(key, firewall, state);
  const [ipaddr, subnet] = address.split("/");
  return {
    ...details,
    status: "up",
    identifier: key,
    description: label,
    enabled: true,
    link_type: "static",
    addr4: address,
    addr6: "",
    ipv4: details.ipv4.map((entry) => ({
      ipaddr: `${entry.ipaddr}/${entry.subnetbits}`,
      vhid: entry.vhid,
      status: entry.vhid && (firewall.ha.isMaster ? "MASTER" : "BACKUP"),
    })),
    ipv6: undefined,
    vlan_tag: vlan ? String(vlan) : null,
    gateways: [],
    config: { identifier: key, if: device, descr: label, enable: "1", ipaddr, subnet },
  };
}

function arpTable({ arp, liveAddresses }: Observed, state: State): object[] {
  const own = liveAddresses.list().map((live) => ({ ...live, mac: macOf(live.interfaceKey, state) }));
  return [...own, ...arp].map(({ ip, mac, interfaceKey }, index) => {
    const permanent = index < own.length;
    const via = interfaceKey
      ? state.interfaces[interfaceKey]
      : Object.values(state.interfaces).find(({ address }) => contains(address, ip));
    const timing = { expired: false, expires: permanent ? -1 : 1200, permanent };
    const names = { manufacturer: "", hostname: "", intf_description: via?.label ?? "" };
    return { mac, ip, intf: via?.device ?? "", type: "ethernet", ...timing, ...names };
  });
}

function sockets({ guiPorts, otherListeners, haproxy }: Observed): object {
  const listeners = [
    ...guiPorts.map((port) => ({ ip: "0.0.0.0", port, command: "lighttpd", user: "root" })),
    ...otherListeners.map((listener) => ({ ip: "0.0.0.0", ...listener, user: "www" })),
    ...haproxy.frontends.flatMap(({ binds }) => binds.map((bind) => ({ ...bind, command: "haproxy", user: "www" }))),
  ];
  const entries = listeners.map(({ ip, port, ...process }) => {
    const address = ip === "0.0.0.0" ? "*" : ip;
    // The controller merges in sockstat's text form of each end, which lands under the key "0".
    const local = { address, port: String(port), 0: `${address}:${port}` };
    const remote = { address: "*", port: "*", 0: "*:*" };
    const socket = { protocol: "tcp4", proto: "tcp4", local, remote, "tcp-state": "LISTEN", ...process };
    return [`tcp4/[${address}:${port}-*:*]`, socket] as const;
  });
  return {
    statistics: { "Active Internet connections": Object.fromEntries(entries), "Active UNIX domain sockets": [] },
  };
}

function localData({ running, records }: Unbound): object {
  if (!running) return { status: "failed" };
  const data = records.map(({ name, ttl, type, value }) => ({
    name: `${name}.`,
    ttl: String(ttl),
    type: "IN",
    rrtype: type,
    value,
  }));
  return { status: "ok", data };
}
