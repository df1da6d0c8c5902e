/** The installer's rules for networks, the proxy and mirrors. */
import { isIP } from "node:net";
import { isAtLeast } from "../../model/release";
import { type Faults, contains, findSubnetFault, invalid, isSubdomain, overlap, parseCidr, requireOneOf } from "./net";
import type { InstallConfig } from "./unmarshal";

type Networking = InstallConfig["networking"];

const OVN_JOIN = "100.64.0.0/16";
const OVN_OTHERS = ["100.88.0.0/16", "169.254.0.0/17", "fd98::/64", "fd97::/64", "fd69::/112"];
const isIpv6 = (cidr: string): boolean => cidr.includes(":");
const ones = (cidr: string): number => parseCidr(cidr)?.ones ?? 0;

function listByKind({ machineNetwork, serviceNetwork, clusterNetwork }: Networking): [string, string[]][] {
  return Object.entries({
    machine: machineNetwork.map(({ cidr }) => cidr),
    service: serviceNetwork,
    cluster: clusterNetwork.map(({ cidr }) => cidr),
  });
}

export function* networkFaults({ networking }: InstallConfig, release: string): Faults {
  const { networkType, clusterNetworkMTU, ovnKubernetesConfig } = networking;
  if (/^(OpenShiftSDN|Kuryr)$/i.test(networkType)) {
    const detail = `networkType ${networkType} is not supported, please use OVNKubernetes`;
    yield invalid("networking.networkType", networkType, detail);
  }
  if (clusterNetworkMTU)
    yield invalid("networking.clusterNetworkMTU", clusterNetworkMTU, "is allowed only in AWS deployments");

  const isOvn = networkType === "OVNKubernetes";
  const join = ovnKubernetesConfig?.ipv4?.internalJoinSubnet;
  const defaults = isOvn && isAtLeast(release, 4, 19) ? [...(join ? [] : [OVN_JOIN]), ...OVN_OTHERS] : [];
  const taken = defaults.map((cidr) => ({ cidr, name: `OVNKubernetes default subnet ${cidr}` }));
  for (const [kind, cidrs] of listByKind(networking)) {
    for (const [index, cidr] of cidrs.entries()) {
      const other = taken.find((each) => overlap(each.cidr, cidr));
      const isHuge = kind === "service" && ones(cidr) < (isIpv6(cidr) ? 108 : 12);
      const fault =
        findSubnetFault(cidr) ??
        (isHuge ? "subnet size is too large" : other && `${kind} network must not overlap with ${other.name}`);
      if (fault) yield invalid(`networking.${kind}Network[${index}]`, cidr, fault);
      taken.push({ cidr, name: `${kind} network ${index}` });
    }
  }
  if (ovnKubernetesConfig && !isOvn)
    yield invalid("networking.networkType", networkType, "ovnKubernetesConfig needs the OVNKubernetes networkType");
  if (join) yield* joinFaults(networking, join);
  yield* hostPrefixFaults(networking, release);
  yield* stackFaults(networking, release);
}

function* joinFaults(networking: Networking, join: string): Faults {
  const nodes = networking.clusterNetwork
    .filter(({ cidr }) => !isIpv6(cidr))
    .reduce((sum, { cidr, hostPrefix }) => sum + 2 ** (hostPrefix - ones(cidr)), 0);
  const [kind] = listByKind(networking).find(([, cidrs]) => cidrs.some((cidr) => overlap(cidr, join))) ?? [];
  const isSmall = nodes >= 2 ** (32 - ones(join)) - 3;
  const fault =
    findSubnetFault(join) ??
    (kind ? `must not overlap with ${kind}Network` : isSmall && "is not large enough for the maximum number of nodes");
  if (fault) yield invalid("networking.ovnKubernetesConfig.ipv4.internalJoinSubnet", join, fault);
}

function* hostPrefixFaults({ networkType, clusterNetwork }: Networking, release: string): Faults {
  const first = clusterNetwork.find(({ cidr }) => !isIpv6(cidr));
  for (const [index, { cidr, hostPrefix }] of clusterNetwork.entries()) {
    if (networkType !== "OVNKubernetes" && hostPrefix === 0) continue;
    const fault = (rule: string): string =>
      invalid(`networking.clusterNetwork[${index}].hostPrefix`, hostPrefix, `host subnetwork prefix must ${rule}`);
    if (hostPrefix < ones(cidr)) yield fault(`not be larger size than CIDR ${cidr}`);
    else if (isIpv6(cidr) && hostPrefix !== 64) yield fault("be 64 for IPv6 networks");
    else if (!isIpv6(cidr) && hostPrefix !== first?.hostPrefix && isAtLeast(release, 4, 19))
      yield fault("be the same value for IPv4 networks");
  }
}

function* stackFaults(networking: Networking, release: string): Faults {
  const { serviceNetwork } = networking;
  const hasBoth = (cidrs: string[]): boolean => cidrs.some(isIpv6) && !cidrs.every(isIpv6);
  if (serviceNetwork.length > (hasBoth(serviceNetwork) ? 2 : 1) && !serviceNetwork.every(isIpv6))
    yield invalid("networking.serviceNetwork", serviceNetwork.join(", "), "only one for each IP address type");
  for (const [kind, cidrs] of hasBoth(serviceNetwork) ? listByKind(networking) : []) {
    const fault = (detail: string): string => invalid(`networking.${kind}Network`, cidrs.join(", "), detail);
    if (!hasBoth(cidrs)) yield fault("dual-stack IPv4/IPv6 requires a network of each type in this list");
    else if (isIpv6(cidrs[0] ?? "") && !isAtLeast(release, 4, 20))
      yield fault("IPv4 addresses must be listed before IPv6 addresses");
  }
}

export function* proxyFaults({ proxy, networking }: InstallConfig): Faults {
  if (!proxy) return;
  const { httpProxy, httpsProxy, noProxy } = proxy;
  if (!httpProxy && !httpsProxy) yield "proxy: Required value: must include httpProxy or httpsProxy";
  const inner = [
    ...networking.clusterNetwork.map(({ cidr }) => cidr),
    ...networking.serviceNetwork,
    networking.ovnKubernetesConfig?.ipv4?.internalJoinSubnet ?? "",
  ];
  for (const [key, uri] of Object.entries({ httpProxy, httpsProxy })) {
    if (!uri) continue;
    const url = URL.canParse(uri) && !uri.includes(" ") ? new URL(uri) : undefined;
    if (!url) yield invalid(`proxy.${key}`, uri, "invalid URI for request");
    else if (inner.some((cidr) => contains(cidr, url.hostname.replace(/[[\]]/g, ""))))
      yield invalid(`proxy.${key}`, uri, "proxy value is part of the cluster networks");
    else
      yield* requireOneOf(
        `proxy.${key}`,
        url.protocol.slice(0, -1),
        key === "httpProxy" ? ["http"] : ["http", "https"],
      );
  }
  const isEntry = (entry: string): boolean =>
    Boolean(parseCidr(entry) ?? isIP(entry)) || isSubdomain(entry.replace(/^\.|\.$/g, ""));
  if (noProxy && noProxy !== "*" && !noProxy.split(",").every(isEntry))
    yield invalid("proxy.noProxy", noProxy, "each element of noProxy must be a IP, CIDR or domain");
}

const HOST_PART = "[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?";
const PATH_PART = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
/** The grammar of containers/image: a registry, a path, and a tag or digest. */
const REFERENCE = new RegExp(
  `^(?:(${HOST_PART}(?:\\.${HOST_PART})*(?::\\d+)?)/)?(${PATH_PART}(?:/${PATH_PART})*)(:\\w[\\w.-]*|@\\w+:[0-9a-f]{32,})?$`,
);

function findRepositoryFault(name: string): string | undefined {
  const [, registry = "", path = "", version] = REFERENCE.exec(name) ?? [];
  if (!path) return "failed to parse: invalid reference format";
  const isExpanded = registry === "index.docker.io" || (registry === "docker.io" && !path.includes("/"));
  if (/[.:]|^localhost$/.test(registry) && !isExpanded) return version && "must be repository--not reference";
  // A name that is not canonical may still be a registry alone.
  return isSubdomain(name.replace(/:[^:/]*$/, "")) ? undefined : "the repository provided is invalid";
}

export function* mirrorFaults({ imageDigestSources, imageContentSources }: InstallConfig): Faults {
  if (imageDigestSources.length > 0 && imageContentSources.length > 0)
    yield "imageContentSources: Invalid value: cannot set imageContentSources and imageDigestSources at the same time";
  for (const [key, groups] of Object.entries({ imageDigestSources, imageContentSources })) {
    for (const name of groups.flatMap(({ source, mirrors }) => [source, ...mirrors])) {
      const fault = findRepositoryFault(name);
      if (fault) yield invalid(key, name, fault);
    }
  }
  for (const [index, { sourcePolicy, mirrors }] of imageDigestSources.entries()) {
    const field = `imageDigestSources[${index}].sourcePolicy`;
    if (!sourcePolicy) continue;
    if (mirrors.length === 0) yield invalid(field, sourcePolicy, "sourcePolicy cannot be configured without a mirror");
    yield* requireOneOf(field, sourcePolicy, ["NeverContactSource", "AllowContactingSource"]);
  }
}
