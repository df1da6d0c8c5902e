/** Makes the lab's OPNsense one of a CARP pair, as its administrator would. */
import { randomBytes } from "node:crypto";
import { isIPv4 } from "node:net";
import { contains, toAddress, toNumber, toRange } from "../../model/ipv4";
import type { Topology } from "../../model/topology";
import { addressOf, bitsOf } from "../daemons/ipv4";
import { type NetworkInterface, Opnsense, type OpnsenseOptions } from "../opnsense";
import { listUsedAddresses } from "./addresses";
import { save } from "./firewall";

const SYNCED = ["virtualip", "dnsresolver", "dnsforwarder", "kea", "haproxy", "rules"];

export const isPaired = ({ site }: Topology): boolean => site.opnsense?.peer !== undefined;

/** Each firewall gets its endpoint's address if that is on the network, and else the lowest free one. */
function chooseOwnAddresses({ site }: Topology, sites: readonly Topology[]): string[] {
  const { cidr, gateway } = site.network;
  const used = listUsedAddresses(sites);
  return [site.opnsense?.endpoint, site.opnsense?.peer?.endpoint].map((endpoint) => {
    const host = endpoint ? new URL(endpoint).hostname : "";
    if (isIPv4(host) && contains(cidr, host) && host !== gateway) return host;
    let free = toRange(cidr).first + 1;
    while (used.has(toAddress(free))) free += 1;
    used.add(toAddress(free));
    return toAddress(free);
  });
}

/** Each site's gateway becomes a CARP address, and the peer starts on a first sync. */
export async function addPeer(
  primary: Opnsense,
  sites: readonly Topology[],
  options: Omit<OpnsenseOptions, "interfaces">,
): Promise<Opnsense> {
  const shift = ({ address, ...rest }: NetworkInterface): NetworkInterface => ({
    ...rest,
    address: `${toAddress(toNumber(addressOf(address)) + 2)}/${bitsOf(address)}`,
  });
  const interfaces = Object.fromEntries(Object.entries(primary.interfaces).map(([key, each]) => [key, shift(each)]));
  const password = randomBytes(12).toString("hex");
  let target = "";
  for (const [key, topology] of new Map(
    sites.filter(isPaired).map((each) => [each.site.opnsense?.interface ?? "", each]),
  )) {
    const former = primary.interfaces[key];
    if (!former) continue;
    const [own, other = ""] = chooseOwnAddresses(topology, sites);
    const bits = bitsOf(former.address);
    await primary.readdress(key, `${own}/${bits}`);
    interfaces[key] = { ...former, address: `${other}/${bits}` };
    target = other;
    const vhid = String(topology.site.opnsense?.vhid ?? 1);
    const vip = { interface: key, mode: "carp", network: former.address, vhid, password, descr: "Gateway" };
    await save(primary, "interfaces/vip_settings/add_item", { vip });
  }
  await primary.call("POST", "interfaces/vip_settings/reconfigure");

  const ports = sites
    .flatMap(({ site }) => site.opnsense?.peer?.endpoint ?? [])
    .map((url) => Number(new URL(url).port || 443));
  const peer = new Opnsense({
    ...options,
    interfaces,
    guiPorts: ports.length > 0 ? ports : undefined,
    daemons: undefined,
  });
  await peer.ready;
  peer.ha.rootPassword = password;
  primary.ha.sync = { target, password, items: [...SYNCED] };
  primary.pairWith(peer);
  // The new firewall's factory ranges would otherwise outlast a sync from a primary that has none.
  for (const { uuid } of peer.rows("dnsmasq.range")) await peer.call("POST", `dnsmasq/settings/del_range/${uuid}`);
  await primary.ha.synchronize();
  for (const service of ["unbound", "dnsmasq", "kea", "haproxy"])
    await peer.call("POST", `${service}/service/reconfigure`);
  return peer;
}
