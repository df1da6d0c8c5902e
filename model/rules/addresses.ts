import { isBuiltIn } from "../backends";
import { type Finding, error } from "../findings";
import { contains, toRange, toNumber } from "../ipv4";
import { type Topology, listMachines } from "../topology";
import { repeats } from "./repeats";
import { listServers } from "./servers";

const ONE_SUBNET = "Routed node subnets are not supported. An address on a further network goes under addresses.";

interface Use {
  readonly path: string;
  readonly ip: string;
}

export function* addressRules(topology: Topology): Generator<Finding> {
  const { network } = topology.site;
  const ownsVips = isBuiltIn(topology.backends.loadBalancer);
  const machines: Use[] = listMachines(topology).map(({ path, ip }) => ({ path: `${path}.ip`, ip }));
  const vips: Use[] = [{ path: "network.apiVip", ip: topology.apiVip }];
  if (topology.ingressVip !== topology.apiVip) vips.push({ path: "network.ingressVip", ip: topology.ingressVip });
  // A load balancer that the site does not manage may have any address, even the router's.
  const claimed = ownsVips ? [...vips, ...machines] : machines;

  const { first, last } = toRange(network.cidr);
  const inside = ownsVips ? [] : vips.filter(({ ip }) => ip !== network.gateway && contains(network.cidr, ip));
  for (const { path, ip } of [{ path: "network.gateway", ip: network.gateway }, ...inside, ...claimed]) {
    if (!contains(network.cidr, ip)) {
      yield error(
        "address-outside-network",
        path,
        `${ip} lies outside the machine network ${network.cidr}.`,
        `Pick an address inside it, or correct network.cidr.${path.endsWith(".ip") ? ` ${ONE_SUBNET}` : ""}`,
      );
    } else if ([first, last].includes(toNumber(ip))) {
      const kind = toNumber(ip) === first ? "network" : "broadcast";
      yield error("address-reserved", path, `${ip} is the ${kind} address of ${network.cidr}.`, "Pick a host address.");
    } else if (ip === network.gateway && path !== "network.gateway") {
      yield error("address-on-gateway", path, `${ip} is the gateway's address.`, "Pick a free address.");
    }
  }

  const taken = (use: Use, other: Use): Finding =>
    error(
      "address-duplicate",
      use.path,
      `${use.ip} is also the address of ${other.path}.`,
      "Give each its own address.",
    );
  for (const [use, earlier] of repeats([...vips, ...machines], ({ ip }) => ip)) yield taken(use, earlier);
  const owners = new Map(claimed.filter(({ ip }) => ip !== network.gateway).map((use) => [use.ip, use]));
  for (const { path, host } of listServers(topology.site)) {
    const use = owners.get(host);
    const isOwnTftp = path === "bootHost.tftpServer" && use?.path === "bootHost.ip";
    if (!use || isOwnTftp) continue;
    owners.delete(host);
    yield taken(use, { path, ip: host });
  }
}
