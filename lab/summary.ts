import { holds } from "../systems/okd/kubernetes";
import type { Lab } from ".";

/** What the lab's systems hold, as their own state tells it. */
export function describeLab(lab: Lab): string {
  const { opnsense, proxmox } = lab;
  const servers = new Map(opnsense.rows("haproxy.server").map((row) => [row.uuid, row.address]));
  const membersOf = (uuid?: string): string => {
    const backend = opnsense.rows("haproxy.backend").find((row) => row.uuid === uuid);
    return (backend?.linkedServers ?? "")
      .split(",")
      .map((server) => servers.get(server))
      .join(" ");
  };
  const ours = (table: Parameters<Lab["opnsense"]["rows"]>[0]): ReturnType<Lab["opnsense"]["rows"]> =>
    opnsense.rows(table).filter((row) => (row.description ?? row.descr)?.startsWith("okd-site "));
  const sections = {
    "Proxmox VMs": [...proxmox.vms.values()]
      .filter(({ config }) => config.tags?.includes("okd"))
      .map((vm) => `${vm.id}  ${vm.name}`)
      .sort((a, b) => a.slice(11).localeCompare(b.slice(11))),
    Unbound: ours("unbound.host").map((row) => `${row.server?.padEnd(15)} ${row.hostname}.${row.domain}`),
    "DHCP reservations": ours("dnsmasq.host").map((row) => `${row.ip?.padEnd(15)} ${row.hwaddr}`),
    "Virtual IPs": ours("vip").map((row) => `${row.subnet} on ${row.interface}`),
    HAProxy: ours("haproxy.frontend").map((row) => `${row.bind?.padEnd(21)} -> ${membersOf(row.defaultBackend)}`),
    "Pass rules": ours("filter.rule").map(
      (row) => `${row.source_net} -> ${row.destination_net}:${row.destination_port}`,
    ),
    Nodes: lab
      .cluster()
      .nodes.map((node) => `${node.metadata.name}  ${holds(node, "Ready") ? "Ready" : "NotReady"}`)
      .sort(),
  };
  return Object.entries(sections)
    .flatMap(([title, lines]) => [`  ${title}`, ...lines.map((line) => `    ${line}`)])
    .join("\n");
}
