import { type Finding, error, warning } from "../findings";
import { listReservedRanges } from "../install-config/networks";
import { readInstallConfig } from "../install-config/read";
import { contains, overlaps, toRange } from "../ipv4";
import type { Site } from "../site/schema";
import type { Topology } from "../topology";
import { listServers } from "./servers";

export function nodeCapacity({ clusterCidr, hostPrefix }: Site["network"]): number {
  return Math.floor(2 ** (hostPrefix - toRange(clusterCidr).prefix));
}

export function* networkRules({ site, masters, workers }: Topology): Generator<Finding> {
  const { cidr, clusterCidr, serviceCidr, hostPrefix } = site.network;
  const ranges = Object.entries({
    "network.cidr": cidr,
    "network.clusterCidr": clusterCidr,
    "network.serviceCidr": serviceCidr,
  });
  const { networking = {} } = readInstallConfig(site.installConfig, site.release).config;
  const reservedRanges = Object.entries(listReservedRanges(networking, site.release));
  for (const [index, [path, range]] of ranges.entries()) {
    for (const [otherPath, other] of ranges.slice(0, index).filter(([, earlier]) => overlaps(range, earlier))) {
      yield error(
        "network-overlap",
        path,
        `${range} overlaps ${otherPath} (${other}).`,
        `Set ${path} to a range that nothing else uses.`,
      );
    }
    for (const [name, reserved] of reservedRanges.filter(([, each]) => overlaps(range, each))) {
      const move = name.includes("join")
        ? ", or move it with installConfig.networking.ovnKubernetesConfig.ipv4.internalJoinSubnet"
        : "";
      yield error(
        "network-reserved",
        path,
        `${range} overlaps ${name}, ${reserved}.`,
        `Pick a range outside it${move}.`,
      );
    }
    if (overlaps(range, "172.17.0.0/16")) {
      yield warning(
        "network-docker",
        path,
        `${range} overlaps Docker's default bridge, 172.17.0.0/16.`,
        "Machines that run Docker cannot reach it. Prefer another range.",
      );
    }
  }

  if (toRange(serviceCidr).prefix < 12) {
    yield error(
      "service-network-size",
      "network.serviceCidr",
      `${serviceCidr} is larger than /12.`,
      "Use /12 or smaller; /16 is usual.",
    );
  }
  const capacity = nodeCapacity(site.network);
  const count = masters.length + workers.length;
  if (capacity < count) {
    const message = `/${hostPrefix} out of ${clusterCidr} has room for ${capacity} nodes, and the site has ${count}.`;
    yield error("host-prefix", "network.hostPrefix", message, "Raise hostPrefix, or enlarge network.clusterCidr.");
  } else if (hostPrefix > 25) {
    const message = `/${hostPrefix} leaves each node ${2 ** (32 - hostPrefix)} pod addresses, and OKD's own pods need most of them.`;
    yield warning("host-prefix", "network.hostPrefix", message, "Use 23, or at most 25.");
  }

  const vips = (["apiVip", "ingressVip"] as const).map((key) => ({
    path: `network.${key}`,
    host: site.network[key] ?? "",
  }));
  // A host inside the machine network is skipped, since network-overlap already reports that fault.
  const hosts = [...listServers(site).filter(({ forPods }) => forPods), ...vips].filter(
    ({ host }) => !contains(cidr, host),
  );
  for (const { path, host } of hosts) {
    const inside = [clusterCidr, serviceCidr].find((range) => contains(range, host));
    if (inside)
      yield error(
        "address-in-cluster-network",
        path,
        `${host} lies inside the cluster's own ${inside}, so pods cannot reach it.`,
        "Move network.clusterCidr or network.serviceCidr.",
      );
  }
}
