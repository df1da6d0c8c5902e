/** These rules warn where `installConfig` asks for a network that the installer accepts and the site does not build. */
import { type Finding, warning } from "../findings";
import { listNetworks } from "../install-config/networks";
import { readInstallConfig } from "../install-config/read";
import type { Topology } from "../topology";

export function* limitRules({ site }: Topology): Generator<Finding> {
  const listed = listNetworks(readInstallConfig(site.installConfig, site.release).config.networking ?? {});
  const ipv6 = listed.find(({ network }) => network?.family === 6);
  if (ipv6)
    yield warning(
      "ipv6",
      `installConfig.${ipv6.path}`,
      `${ipv6.network?.cidr} asks for IPv6, which is not supported. The site makes no IPv6 address, record or listener, and approves no certificate request that names an IPv6 address.`,
      "Remove the IPv6 networks, or provide all of that yourself.",
    );
  for (const { kind, path, network } of listed) {
    // The first entry is the site's own, and another rule reports a contradiction there.
    if (kind !== "machineNetwork" || network?.family !== 4 || path.endsWith(".0")) continue;
    yield warning(
      "routed-subnet",
      `installConfig.${path}`,
      `${network.cidr} is a second machine network, and routed node subnets are not supported. Only nodes in ${site.network.cidr} get leases, boot files and their config.`,
      "Remove it. For a network that nodes join with a further port, use networks.",
    );
  }
}
