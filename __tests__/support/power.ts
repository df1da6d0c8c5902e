/** What the tests of `stop` and `start` share. */
import type { PowerContext } from "../../operations/power/machines";
import type { RestartNode } from "../../operations/restart/machines";
import type { InstalledSite } from "./installed";

export function powerContext(site: InstalledSite, changes: Partial<PowerContext> = {}): PowerContext {
  const { topology, lab } = site;
  const nodes = [...topology.masters, ...topology.workers].map(({ name, fqdn, role, ip, mac, vm }) => ({
    name: fqdn,
    role,
    ip,
    vm: vm ? { id: vm.id, name, proxmox_node: vm.proxmoxNode, hardware: { mac } } : null,
  }));
  return {
    client: site.kubernetes,
    proxmox: () => site.proxmox,
    topology,
    nodes: nodes as RestartNode[],
    minutes: { drain: 1, ready: 1 },
    signal: new AbortController().signal,
    report: () => undefined,
    now: () => lab.clock.now().getTime(),
    ...changes,
  };
}

/** Lists what is wrong with the nodes of a cluster that should be in full service. */
export const listLeftovers = ({ lab }: Pick<InstalledSite, "lab">): string[] =>
  lab.cluster().nodes.flatMap(({ metadata: { name, annotations = {} }, spec, status }) => {
    const faults = [
      spec.unschedulable && "is cordoned",
      status.conditions[0]?.status !== "True" && "is not Ready",
      lab.machines.get(name).stage !== "running" && "lacks a certificate",
      Object.keys(annotations).some((key) => key.startsWith("okd-site")) && "is marked",
    ];
    return faults.flatMap((fault) => (fault ? `${name.split(".")[0]} ${fault}` : []));
  });
