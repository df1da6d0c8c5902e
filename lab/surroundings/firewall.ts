/** An OPNsense that fits the sites, and that has been in use before they came. */
import { SiteError } from "../../model/errors";
import { toRange, toAddress } from "../../model/ipv4";
import type { Topology } from "../../model/topology";
import { type NetworkInterface, Opnsense, type OpnsenseOptions } from "../opnsense";
import { spareAddresses } from "./addresses";

const OFFICE = "10.254.254.1/24";

export async function buildFirewall(
  sites: readonly Topology[],
  options: Omit<OpnsenseOptions, "interfaces">,
): Promise<Opnsense> {
  const served = sites.filter(({ site }) => site.dhcp === "dnsmasq" || site.dhcp === "kea");
  const [first, ...others] = served.filter(
    ({ site }, index) => served.findIndex((other) => other.site.network.cidr === site.network.cidr) === index,
  );
  const ports = sites.flatMap(({ site }) =>
    site.opnsense?.endpoint ? Number(new URL(site.opnsense.endpoint).port || 443) : [],
  );
  const opnsense = new Opnsense({
    interfaces: interfacesOf(sites),
    guiPorts: ports.length > 0 ? [...new Set(ports)] : undefined,
    dhcp: first?.site.dhcp === "kea" ? "kea" : "dnsmasq",
    dhcpInterface: first?.site.opnsense?.interface ?? "opt9",
    dhcpRange: first && spareAddresses(first.site.network.cidr, sites).dhcpRange,
    ...options,
  });
  await opnsense.ready;
  for (const other of others) await serveDhcp(opnsense, other, sites);
  await addForeignObjects(opnsense);
  return opnsense;
}

/** Saves something as the administrator would. */
export async function save(opnsense: Opnsense, path: string, body: object): Promise<string> {
  const reply = await opnsense.call<{ result?: string; uuid?: string }>("POST", path, body);
  if (reply.result !== "saved") throw new Error(`The lab's OPNsense refused ${path}: ${JSON.stringify(reply)}`);
  return reply.uuid ?? "";
}

export async function addHostOverride(
  opnsense: Opnsense,
  hostname: string,
  domain: string,
  server: string,
): Promise<void> {
  await save(opnsense, "unbound/settings/add_host_override", {
    host: { hostname, domain, server, description: "By hand" },
  });
  await opnsense.call("POST", "unbound/service/reconfigure");
}

function interfacesOf(sites: readonly Topology[]): Record<string, NetworkInterface> {
  const addresses = new Map<string, string>();
  for (const { site, domain } of sites) {
    if (!site.opnsense) continue;
    const key = site.opnsense.interface;
    const address = `${site.network.gateway}/${toRange(site.network.cidr).prefix}`;
    if ((addresses.get(key) ?? address) !== address) {
      throw new SiteError(
        `${domain} puts ${address} on the OPNsense interface ${key}, where another site has ${addresses.get(key)}.`,
        "The lab has one OPNsense. Give each network its own opnsense.interface.",
      );
    }
    addresses.set(key, address);
  }
  const clients = sites
    .flatMap(({ site }) => site.opnsense?.clients ?? [])
    .map(({ interface: key, cidr }) => [key, `${toAddress(toRange(cidr).first + 1)}/${toRange(cidr).prefix}`] as const);
  const all = new Map([
    ["wan", "192.0.2.2/24"],
    ["lan", "10.254.253.1/24"],
    ["opt9", OFFICE],
    ...clients,
    ...addresses,
  ]);
  const entries = [...all].map(([key, address], index): [string, NetworkInterface] => {
    const { proxmox, network } = sites.find(({ site }) => site.opnsense?.interface === key)?.site ?? {};
    return [
      key,
      { label: key.toUpperCase(), device: `vtnet${index}`, address, vlan: proxmox?.vlan, mtu: network?.mtu },
    ];
  });
  return Object.fromEntries(entries);
}

async function serveDhcp(opnsense: Opnsense, { site }: Topology, sites: readonly Topology[]): Promise<void> {
  const keys = sites.flatMap((other) => (other.site.dhcp === site.dhcp ? (other.site.opnsense?.interface ?? []) : []));
  const interfaces = [...new Set(keys)].join();
  const [from, to] = spareAddresses(site.network.cidr, sites).dhcpRange;
  if (site.dhcp === "kea") {
    await save(opnsense, "kea/dhcpv4/set", { dhcpv4: { general: { enabled: "1", interfaces } } });
    await save(opnsense, "kea/dhcpv4/add_subnet", { subnet4: { subnet: site.network.cidr, pools: `${from}-${to}` } });
  } else {
    await save(opnsense, "dnsmasq/settings/set", { dnsmasq: { enable: "1", interface: interfaces } });
    const range = { interface: site.opnsense?.interface, start_addr: from, end_addr: to };
    await save(opnsense, "dnsmasq/settings/add_range", { range });
  }
  await opnsense.call("POST", `${site.dhcp}/service/reconfigure`);
}

async function addForeignObjects(opnsense: Opnsense): Promise<void> {
  await addHostOverride(opnsense, "nas", "office.internal", "10.254.254.20");
  const printer = { host: "printer", ip: "10.254.254.21", hwaddr: "00:11:32:00:00:21", descr: "By hand" };
  await save(opnsense, "dnsmasq/settings/add_host", { host: printer });
  const vip = { interface: "opt9", mode: "ipalias", network: "10.254.254.2/24", descr: "By hand" };
  await save(opnsense, "interfaces/vip_settings/add_item", { vip });
  await opnsense.call("POST", "interfaces/vip_settings/reconfigure");
  const server = { name: "wiki", address: "10.254.254.22", port: "8080" };
  const linkedServers = await save(opnsense, "haproxy/settings/add_server", { server });
  await save(opnsense, "haproxy/settings/add_backend", { backend: { name: "wiki", linkedServers } });
}
