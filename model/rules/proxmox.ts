/** These rules concern how the site reaches Proxmox, and what the failure of one Proxmox host would take along. */
import { type Finding, error, warning } from "../findings";
import { groupBy } from "../review/values";
import { listPools } from "../services";
import { type Node, type Topology, listMachines } from "../topology";

/** Finds the host that runs the most of these nodes. A physical machine fails by itself. */
function findBusiestHost(nodes: readonly Node[]): [host: string, nodes: Node[]] | undefined {
  const byHost = groupBy(
    nodes.filter(({ vm }) => vm),
    ({ vm }) => vm?.proxmoxNode ?? "",
  );
  return [...byHost].sort(([, a], [, b]) => b.length - a.length)[0];
}

function* spreadRules(topology: Topology): Generator<Finding> {
  const hosts = [...new Set(listMachines(topology).flatMap(({ vm }) => vm?.proxmoxNode ?? []))].sort();
  if (hosts.length < 2) return;
  const { masters } = topology;
  const [host, crowded = []] = findBusiestHost(masters) ?? [];
  if (crowded.length > 1 && crowded.length >= masters.length / 2) {
    yield warning(
      "one-host-majority",
      `${crowded.at(-1)?.path}.proxmoxNode`,
      `${host} runs ${crowded.length} of the ${masters.length} control-plane nodes, so the cluster's API stops whenever that host does.`,
      hosts.length > 2
        ? `Spread them with proxmoxNode over ${hosts.slice(0, 5).join(", ")}.`
        : "Only three hosts can avoid that. With two, accept it by adding one-host-majority to skipChecks.",
    );
  }
  const routers = listPools(topology).find(({ name }) => name === "https")?.members ?? [];
  const [routerHost, together = []] = findBusiestHost(routers) ?? [];
  if (together.length > 1 && together.length === routers.length) {
    yield warning(
      "one-host-routers",
      `${together.at(-1)?.path}.proxmoxNode`,
      `${routerHost} runs every node that can run a router, so the console and all routes stop whenever that host does.`,
      `Move one of them to ${hosts.find((each) => each !== routerHost)} with proxmoxNode.`,
    );
  }
}

export function* proxmoxRules(topology: Topology): Generator<Finding> {
  const { insecure, caFile } = topology.site.proxmox ?? {};
  if (insecure && caFile)
    yield error("trust-conflict", "proxmox.insecure", "is true, though a caFile is given.", "Remove insecure.");
  yield* spreadRules(topology);
}
