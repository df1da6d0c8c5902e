/** These rules check further networks, the nodes' addresses on them, and the bonds and VLANs of physical machines. */
import { type Finding, error, warning } from "../findings";
import { FORMATS } from "../formats";
import { listReservedRanges } from "../install-config/networks";
import { readInstallConfig } from "../install-config/read";
import { overlaps } from "../ipv4";
import { findNetwork } from "../node-network";
import { findNetworkFaults } from "../node-network-faults";
import { didYouMean } from "../site/keys";
import { dotted } from "../site/secrets";
import { type Node, type Topology, listMachines } from "../topology";
import { repeats } from "./repeats";
import { listServers } from "./servers";

const RULE = "further-network";

export function* furtherNetworkRules(topology: Topology): Generator<Finding> {
  yield* validateNetworks(topology);
  yield* validateRanges(topology);
  for (const node of topology.nodes) yield* validateNode(node, topology);
  yield* validateDuplicates(topology);
}

function* validateNetworks({ site, nodes }: Topology): Generator<Finding> {
  for (const [name, { bridge }] of Object.entries(site.networks ?? {})) {
    const path = dotted(["networks", name]);
    const members = nodes.filter(({ network }) => network?.addresses?.some((address) => address.name === name));
    const vm = members.find((node) => node.vm);
    if (!FORMATS.label.accepts(name))
      yield error(
        "name",
        path,
        "is not a network's name.",
        "Use up to 63 lower-case letters, digits and inner hyphens.",
      );
    else if (vm && bridge === undefined)
      yield error(
        "missing-key",
        `${path}.bridge`,
        `is missing, and the VM ${vm.name} has an address there.`,
        "Name the Proxmox bridge that carries the network.",
      );
  }
}

function* validateRanges({ site }: Topology): Generator<Finding> {
  if (!site.networks) return;
  const { cidr: machines, clusterCidr, serviceCidr } = site.network;
  const own = { "network.cidr": machines, "network.clusterCidr": clusterCidr, "network.serviceCidr": serviceCidr };
  const { networking = {} } = readInstallConfig(site.installConfig, site.release).config;
  const reserved = listReservedRanges(networking, site.release);
  for (const [name, { cidr }] of Object.entries(site.networks)) {
    const path = dotted(["networks", name, "cidr"]);
    for (const [rule, ranges] of Object.entries({ "network-overlap": own, "network-reserved": reserved }))
      for (const [other, range] of Object.entries(ranges).filter(([, each]) => overlaps(cidr, each)))
        yield error(rule, path, `${cidr} overlaps ${other} (${range}).`, "Pick a range outside it.");
  }
}

function* validateNode(
  { path, settings, vm, mac, firmware, network }: Node,
  { site, backends }: Topology,
): Generator<Finding> {
  const { addresses = {}, macs = {} } = settings;
  for (const name of Object.keys(addresses).filter((each) => !findNetwork(site, each))) {
    const guess = didYouMean(name, Object.keys(site.networks ?? {}));
    const fix = guess ? `Did you mean ${guess}?` : "Declare it under networks, with its cidr and its bridge.";
    yield error(RULE, `${path}.${dotted(["addresses", name])}`, "names no network of the site.", fix);
  }
  for (const name of Object.keys(macs).filter((each) => !Object.hasOwn(addresses, each)))
    yield warning(
      "ignored-key",
      `${path}.${dotted(["macs", name])}`,
      "has no effect, since the node has no address on that network.",
      "Add one under addresses, or remove it.",
    );
  if (vm && settings.bond)
    yield warning("ignored-key", `${path}.bond`, "has no effect on a VM.", "Bond the ports of the Proxmox host.");
  if (vm && settings.vlan !== undefined)
    yield warning("ignored-key", `${path}.vlan`, "has no effect on a VM.", "Set proxmox.vlan.");
  if (network?.vlan !== undefined && firmware === "bios" && !backends.dhcp && !site.bootIso)
    yield error(
      "vlan-boot",
      `${path}.vlan`,
      "needs iPXE's vcreate in the boot ISO, and iPXE's own release has that only for UEFI.",
      "Use firmware: uefi, or set bootIso.url to a build that has it, such as Debian's ipxe.iso.",
    );
  // A physical machine without its mac is reported by another rule, and its bond cannot be held against that mac.
  const faults = findNetworkFaults(vm || settings.mac ? mac : (settings.bond?.macs[0] ?? mac), network ?? {});
  for (const { rule, key, message, fix } of faults) yield error(rule, `${path}.${key}`, message, fix);
}

function* validateDuplicates(topology: Topology): Generator<Finding> {
  const addresses = topology.nodes.flatMap(({ path, network }) =>
    (network?.addresses ?? []).map(({ name, ip, mac }) => ({ ip, mac, node: path, name })),
  );
  const uses = [
    ...listServers(topology.site).map(({ path, host }) => ({ path, ip: host, isFurther: false })),
    ...addresses.map(({ node, name, ip }) => ({ path: `${node}.addresses.${name}`, ip, isFurther: true })),
  ];
  for (const [{ path, ip, isFurther }, earlier] of repeats(uses, ({ ip }) => ip))
    if (isFurther)
      yield error(
        "address-duplicate",
        path,
        `${ip} is also the address of ${earlier.path}.`,
        "Give each its own address.",
      );

  const ports = [
    ...listMachines(topology).map(({ path, mac }) => ({ path: `${path}.mac`, mac, isFurther: false })),
    ...topology.nodes.flatMap(({ path, mac: own, network }) =>
      [...new Set(network?.bond?.macs)]
        .filter((mac) => mac !== own)
        .map((mac) => ({ path: `${path}.bond.macs`, mac, isFurther: true })),
    ),
    ...addresses.map(({ node, name, mac }) => ({ path: `${node}.macs.${name}`, mac, isFurther: true })),
  ];
  for (const [{ path, mac, isFurther }, earlier] of repeats(ports, ({ mac }) => mac))
    if (isFurther) yield error("mac-duplicate", path, `${mac} is also ${earlier.path}.`, "Give each port its own.");
}
