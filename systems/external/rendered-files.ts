import { PLACEHOLDER_PULL_SECRET, renderInstallConfig, withFiles } from "../../model/install-config/render";
import { DISPATCHER } from "../../model/services";
import { type Topology, deriveStaticNetwork } from "../../model/topology";
import { toYaml } from "../../model/yaml";
import { renderDispatcher, renderNodeScript, scriptPath } from "../boot-host/boot-files";
import { renderNetworkFiles } from "../boot-host/network/files";
import { renderAccessObjects } from "../okd/access/rendered";
import * as external from "./instructions";

/** Renders every file that can be written offline, by file name. */
export function renderFiles(
  whole: Topology,
  options: { bootstrap: boolean; trustBundle?: string },
): Record<string, string> {
  const topology = { ...whole, nodes: whole.nodes.filter((node) => options.bootstrap || node.role !== "bootstrap") };
  const scripts = topology.nodes.map((node): [string, string] => [
    `boot/${scriptPath(node.mac)}`,
    renderNodeScript(node, topology.bootUrl, deriveStaticNetwork(topology)),
  ]);
  const machine = { cidr: topology.site.network.cidr, fixed: deriveStaticNetwork(topology) };
  const networkFiles = topology.nodes.flatMap((node) =>
    renderNetworkFiles(node, machine).map(({ path, content }): [string, string] => [
      `nodes/${node.name}${path}`,
      content,
    ]),
  );
  return {
    "install-config.yaml": toYaml(
      withFiles(renderInstallConfig(topology), PLACEHOLDER_PULL_SECRET, options.trustBundle),
    ),
    "haproxy.cfg": external.renderHaproxy(topology),
    "dns/forward.zone": external.renderZone(topology),
    "dns/reverse.zone": external.renderReverseZone(topology),
    "dns/unbound.conf": external.renderUnbound(topology),
    "dns/dnsmasq.conf": external.renderDnsmasqDns(topology),
    ...(topology.backends.dhcp && { "dhcp/dnsmasq.conf": external.renderDnsmasqDhcp(topology) }),
    "router.txt": external.renderRouterTable(topology),
    [`boot/${DISPATCHER}`]: renderDispatcher(topology.bootUrl),
    ...renderAccessObjects(topology),
    ...Object.fromEntries([...scripts, ...networkFiles]),
  };
}
