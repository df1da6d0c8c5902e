/** This module reads the firewall's release, its interfaces and the state of its daemons. */
import { SiteError } from "../../../../model/errors";
import { isIpv4 } from "../../../../model/ipv4";
import { valueAt } from "../../../../model/json";
import { isAtLeast } from "../../../../model/release";
import { isDenied } from "../../../../net/credentials";
import { WITHOUT_API } from "../../dhcp";
import type { Interface } from "../../pair";
import { selected } from "../../tables";
import type { OpnsenseClient } from "./client";

export type Daemon = "unbound" | "dnsmasq" | "kea" | "haproxy";

export const DAEMON_NAMES: Readonly<Record<Daemon, string>> = {
  unbound: "Unbound",
  dnsmasq: "Dnsmasq",
  kea: "Kea",
  haproxy: "HAProxy",
};

interface Information {
  readonly name?: string;
  readonly versions?: string[];
}

function readInformation(client: OpnsenseClient): Promise<Information> {
  const read = (action: string): Promise<Information> => client.read(`diagnostics/system/${action}`);
  // Before 25.7 a restricted user may only use the other spelling.
  return read("system_information").catch((error: unknown) => {
    if (!isDenied(error)) throw error;
    return read("systemInformation").catch(() => Promise.reject(error));
  });
}

export async function readHostName(client: OpnsenseClient): Promise<string> {
  return (await readInformation(client)).name ?? "";
}

export async function readRelease(client: OpnsenseClient): Promise<string> {
  return /\d+\.\d+(\.\d+)?/.exec((await readInformation(client)).versions?.[0] ?? "")?.[0] ?? "of an unknown release";
}

export async function requireSupportedRelease(client: OpnsenseClient): Promise<void> {
  const release = await readRelease(client);
  if (isAtLeast(release, 25, 7)) return;
  throw new SiteError(
    `${client.isPeer ? "The peer's " : ""}OPNsense ${release} is too old: 25.7 or later is needed.`,
    "Upgrade it under System: Firmware, or set dns, dhcp and loadBalancer to external.",
  );
}

/** Returns running, stopped, disabled or unknown. */
export async function readServiceStatus(client: OpnsenseClient, daemon: Daemon): Promise<string> {
  return (await client.read<{ status: string }>(`${daemon}/service/status`)).status;
}

/** Reads the saved "enabled" setting, which the status does not show while the daemon runs. */
export async function isSwitchedOn(client: OpnsenseClient, daemon: Exclude<Daemon, "kea">): Promise<boolean> {
  const path = daemon === "dnsmasq" ? "dnsmasq.enable" : `${daemon}.general.enabled`;
  return valueAt(await client.read(`${daemon}/settings/get`), path) === "1";
}

export async function readInterfaces(client: OpnsenseClient): Promise<Interface[]> {
  type Address = { ipaddr: string; vhid?: string; status?: string };
  type Found = { identifier?: string; description?: string; addr4?: string; ipv4?: Address[]; ipv6?: Address[] };
  type Link = { vlan_tag?: string | null; mtu?: string; gateways?: string[] };
  const { rows } = await client.read<{ rows: (Found & Link)[] }>("interfaces/overview/interfaces_info");
  return rows.flatMap(({ identifier, description = "", addr4, ipv4 = [], ipv6 = [], vlan_tag, mtu, gateways = [] }) => {
    if (!identifier) return [];
    const addresses = ipv4.map(({ ipaddr }) => ipaddr);
    const carp = [...ipv4, ...ipv6].flatMap(({ ipaddr, vhid, status = "" }) =>
      vhid ? [{ address: ipaddr, vhid, status }] : [],
    );
    const link = {
      vlan: Number(vlan_tag) || undefined,
      mtu: Number(mtu) || undefined,
      isUplink: gateways.some(isIpv4),
    };
    return [{ identifier, description, primary: addr4 || undefined, addresses, carp, ...link }];
  });
}

/** Says why a DHCP server would not answer on an interface, or returns undefined if it would. */
export async function dhcpFault(
  client: OpnsenseClient,
  server: "dnsmasq" | "kea",
  onInterface: string,
): Promise<SiteError | undefined> {
  const settings = await client.read(server === "kea" ? "kea/dhcpv4/get" : "dnsmasq/settings/get");
  const at = (path: string): unknown =>
    valueAt(settings, server === "kea" ? `dhcpv4.general.${path}` : `dnsmasq.${path}`);
  const listens = selected(at(server === "kea" ? "interfaces" : "interface"));
  const isOn = at(server === "kea" ? "enabled" : "enable") === "1";
  const serves = listens.includes(onInterface) || (server === "dnsmasq" && listens.length === 0);
  if (isOn && server === "kea" && at("manual_config") === "1")
    return new SiteError(
      "Kea runs on a manual configuration file, and ignores the reservations that OPNsense saves.",
      'Untick "Manual config" in Kea\'s settings, or use dhcp: external and enter what `okd-site render` writes.',
    );
  if (isOn && serves && !selected(at("dhcp.no_interface")).includes(onInterface)) return undefined;
  const [name, other] = server === "kea" ? ["Kea", "dnsmasq"] : ["Dnsmasq", "kea"];
  return new SiteError(
    `${name} ${isOn ? `does not serve DHCP on ${onInterface}` : "is switched off on OPNsense"}, and switching DHCP servers is left to you.`,
    `Enable it for ${onInterface}, or set dhcp: ${other} if that serves the network. ${WITHOUT_API}`,
  );
}

/** Returns a daemon's latest errors, or none if the API user may not read its log. */
export async function loggedErrors(client: OpnsenseClient, daemon: Daemon): Promise<string[]> {
  const query = {
    current: 1,
    rowCount: 3,
    severity: "Emergency,Alert,Critical,Error",
    validFrom: String(Math.floor(Date.now() / 1000) - 120),
  };
  const log = await client
    .call<{ rows?: { line?: string }[] }>(`diagnostics/log/core/${daemon === "unbound" ? "resolver" : daemon}`, query)
    .catch(() => undefined);
  return (log?.rows ?? []).flatMap(({ line }) => line?.trim() || []);
}
