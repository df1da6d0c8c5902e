/** These rules check the fields under `networking`. */
import { isCidr } from "../ipv4";
import { isAtLeast } from "../release";
import { didYouMean } from "../site/keys";
import { quoted } from "../site/secrets";
import { type Network, networksOverlap, parseNetwork } from "./addresses";
import { type Fault, doubtful, ignored, refused } from "./faults";
import type { InstallConfig, Networking } from "./fields";

/** OKD has had these network types built in. Only the first can still be installed. */
export const NETWORK_TYPES = ["OVNKubernetes", "OpenShiftSDN", "Kuryr"];

const KINDS = ["machineNetwork", "serviceNetwork", "clusterNetwork"] as const;
/** Each field of early releases maps to the field that the installer now prefers to it. */
const OLD_FIELDS = {
  type: "networkType",
  machineCIDR: "machineNetwork",
  serviceCIDR: "serviceNetwork",
  clusterNetworks: "clusterNetwork",
} as const;
const JOIN_PATH = "networking.ovnKubernetesConfig.ipv4.internalJoinSubnet";
const MAX_NETWORKS = 100;
const OVN_IPV6 = {
  "OVN's join subnet": "fd98::/64",
  "OVN's transit subnet": "fd97::/64",
  "OVN's masquerade subnet": "fd69::/112",
};

export interface ListedNetwork {
  readonly kind: (typeof KINDS)[number];
  readonly path: string;
  /** The network is absent when the entry names none. */
  readonly network?: Network;
  readonly hostPrefix: number;
}

export function readNetworkType({ networkType, type }: Networking): string {
  return networkType || type || "OVNKubernetes";
}

const usesOvn = (networking: Networking): boolean => readNetworkType(networking).toLowerCase() === "ovnkubernetes";

/** Lists, by description, the IPv4 ranges that no network of the cluster may overlap. */
export function listReservedRanges(networking: Networking, release: string): Record<string, string> {
  const moved = networking.ovnKubernetesConfig?.ipv4?.internalJoinSubnet;
  return {
    ...(usesOvn(networking) && {
      "OVN's join subnet": moved && isCidr(moved) ? moved : "100.64.0.0/16",
      "OVN's transit subnet": "100.88.0.0/16",
      "OVN's masquerade subnet": isAtLeast(release, 4, 17) ? "169.254.0.0/17" : "169.254.169.0/29",
    }),
    "the range that means this host": "0.0.0.0/8",
    "the loopback range": "127.0.0.0/8",
    "the multicast range": "224.0.0.0/4",
  };
}

export function listNetworks(networking: Networking): ListedNetwork[] {
  return KINDS.flatMap((kind) =>
    (networking[kind] ?? []).slice(0, MAX_NETWORKS).map((entry, index) => {
      const fields: NonNullable<Networking["clusterNetwork"]>[number] =
        typeof entry === "string" ? { cidr: entry } : entry;
      const network = parseNetwork(fields.cidr ?? "");
      // hostSubnetLength is the old form of hostPrefix, and counts the host bits instead of the network bits.
      const converted = fields.hostSubnetLength && (network?.family === 6 ? 128 : 32) - fields.hostSubnetLength;
      return { kind, path: `networking.${kind}.${index}`, network, hostPrefix: fields.hostPrefix || converted || 0 };
    }),
  );
}

export function* validateNetworking({ networking = {} }: InstallConfig, release: string): Generator<Fault> {
  const type = readNetworkType(networking);
  // The installer takes a misspelt type for someone else's plugin, and the nodes never become Ready.
  const meant = didYouMean(type, NETWORK_TYPES);
  if (type !== meant && usesOvn(networking) && isAtLeast(release, 4, 19)) {
    yield doubtful("networking.networkType", `${quoted(type)} is read as OVNKubernetes.`, "Leave it out.");
  } else if (meant && type !== "OVNKubernetes") {
    const fault = meant === "OVNKubernetes" ? "is not how OVNKubernetes is spelt" : "can no longer be installed";
    yield refused("networking.networkType", `${quoted(type)} ${fault}.`, "Leave it out, for OVNKubernetes.");
  }
  if (networking.clusterNetworkMTU)
    yield refused(
      "networking.clusterNetworkMTU",
      "is accepted on AWS only.",
      "Set network.mtu, from which OKD derives the pod network's.",
    );
  for (const [old, current] of Object.entries(OLD_FIELDS)) {
    if (old in networking && networking[current]?.length)
      yield ignored(`networking.${old}`, `is the old form of ${current}, which is set and wins.`, "Remove it.");
  }
  for (const kind of KINDS.filter((each) => (networking[each]?.length ?? 0) > MAX_NETWORKS))
    yield refused(`networking.${kind}`, "is too long.", `List at most ${MAX_NETWORKS}.`);

  const listed = listNetworks(networking);
  const faults = [...validateRanges(listed, networking, release), ...validateSizes(listed, networking, release)];
  yield* faults;
  if (faults.length === 0) yield* validateFamilies(listed, release);
  yield* validateJoinSubnet(listed, networking);
}

function* validateRanges(listed: readonly ListedNetwork[], networking: Networking, release: string): Generator<Fault> {
  const reserved = [listReservedRanges(networking, release), usesOvn(networking) ? OVN_IPV6 : {}];
  const taken = reserved
    .flatMap((ranges) => Object.entries<string>(ranges))
    .map(([name, cidr]) => ({ name, network: parseNetwork(cidr) }));
  // The first entries are the site's own networks, so an overlap is blamed on the entry that was added.
  const isFirst = ({ path }: ListedNetwork): boolean => path.endsWith(".0");
  for (const { path, network } of [...listed.filter(isFirst), ...listed.filter((each) => !isFirst(each))]) {
    if (!network || !isSound(network)) {
      const message = network ? `${network.cidr} is not a network's own address.` : "names no network.";
      yield refused(path, message, "Write an address without host bits, and a prefix.");
      continue;
    }
    const other = taken.find((each) => each.network && networksOverlap(each.network, network));
    if (other)
      yield refused(
        path,
        `${network.cidr} overlaps ${other.name}, ${other.network?.cidr}.`,
        "Pick a range outside it.",
      );
    taken.push({ name: path, network });
  }
}

const isSound = ({ hasHostBits, first }: Network): boolean => !hasHostBits && first > 0;

function* validateSizes(listed: readonly ListedNetwork[], networking: Networking, release: string): Generator<Fault> {
  const firstPods = listed.find(({ kind, network }) => kind === "clusterNetwork" && network?.family === 4);
  for (const { kind, path, network, hostPrefix } of listed) {
    if (!network) continue;
    const { cidr, family, prefix } = network;
    const largest = family === 4 ? 12 : 108;
    if (kind === "serviceNetwork" && prefix < largest)
      yield refused(path, `${cidr} is larger than /${largest}.`, `Use /${family === 4 ? 16 : 112}.`);
    // Another plugin may share out the pod network by itself.
    if (kind !== "clusterNetwork" || (hostPrefix === 0 && !usesOvn(networking))) continue;
    const needed = family === 6 ? 64 : isAtLeast(release, 4, 19) ? firstPods?.hostPrefix : undefined;
    if (needed && hostPrefix !== needed)
      yield refused(
        path,
        `${cidr} must be shared out in /${needed}${family === 4 ? ", like the first pod network, from release 4.19" : ""}.`,
        `Set hostPrefix: ${needed}, on a network at least that large.`,
      );
    else if (hostPrefix < prefix)
      yield refused(
        path,
        `${cidr} cannot be shared out in /${hostPrefix}.`,
        `Set a hostPrefix of ${prefix} or more, or enlarge the network.`,
      );
  }
}

/** The service networks decide whether a cluster is dual-stack. */
function* validateFamilies(listed: readonly ListedNetwork[], release: string): Generator<Fault> {
  const services = listed.filter(({ kind }) => kind === "serviceNetwork");
  const families = services.map(({ network }) => network?.family);
  const isDualStack = families.includes(4) && families.includes(6);
  for (const [index, { path, network }] of services.entries()) {
    if (families.includes(4) && families.indexOf(network?.family) < index)
      yield refused(
        path,
        `${network?.cidr} is a second IPv${network?.family} service network.`,
        "Keep one for each IP version.",
      );
  }
  for (const kind of isDualStack ? KINDS : []) {
    const has = listed.filter((each) => each.kind === kind).map(({ network }) => network?.family);
    const lacking = ([4, 6] as const).find((family) => !has.includes(family));
    if (lacking)
      yield refused(
        `networking.${kind}`,
        `has no IPv${lacking} network, and serviceNetwork makes the cluster dual-stack.`,
        "List an IPv4 and an IPv6 network in each of machineNetwork, clusterNetwork and serviceNetwork.",
      );
    else if (has[0] === 6 && !isAtLeast(release, 4, 20))
      yield refused(`networking.${kind}`, `starts with an IPv6 network, which ${release} refuses.`, "List IPv4 first.");
  }
}

function* validateJoinSubnet(listed: readonly ListedNetwork[], networking: Networking): Generator<Fault> {
  if (networking.ovnKubernetesConfig && !usesOvn(networking))
    yield refused("networking.ovnKubernetesConfig", "is only for the network type OVNKubernetes.", "Remove it.");
  const join = parseNetwork(networking.ovnKubernetesConfig?.ipv4?.internalJoinSubnet ?? "");
  if (!join) return;
  const nodes = listed.reduce(
    (sum, { kind, network, hostPrefix }) =>
      sum + (kind === "clusterNetwork" && network?.family === 4 ? 2 ** (hostPrefix - network.prefix) : 0),
    0,
  );
  // The network's address, its broadcast address and the router's are not for nodes.
  const smallest = 32 - Math.ceil(Math.log2(nodes + 4));
  if (join.family === 6 || !isSound(join))
    yield refused(
      JOIN_PATH,
      `${join.cidr} is not an IPv4 network's own address.`,
      "Write one without host bits, such as 100.65.0.0/16.",
    );
  else if (join.prefix > smallest)
    yield refused(
      JOIN_PATH,
      `${join.cidr} is too small for the ${nodes} nodes that the pod network has room for.`,
      `Use /${smallest} or larger.`,
    );
}
