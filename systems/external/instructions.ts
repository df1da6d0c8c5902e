/** This module renders what to enter in DNS, DHCP and a load balancer that the site does not manage itself. */
import { toNetmask, toRange, reverseName, toAddress } from "../../model/ipv4";
import {
  DISPATCHER,
  type DnsEntry,
  HEALTH_CHECK,
  type Pool,
  hasIngressPool,
  listDnsEntries,
  listPools,
} from "../../model/services";
import type { Topology } from "../../model/topology";
import { TFTP_FILES } from "../boot-host/layout";
import { listPortRows } from "./network-table";
import { listPairRows } from "./pair-table";

const INGRESS_STEPS = [
  "Ports 80 and 443 lead only to the pools with ingress. If the routers of a running cluster are elsewhere now,",
  "add these members before you deploy, and remove the earlier ones only after the deploy has ended.",
];

const file = (lines: readonly (string | false | undefined)[]): string =>
  `${lines.filter((line) => typeof line === "string").join("\n")}\n`;
const isWildcard = (entry: DnsEntry): boolean => entry.name.startsWith("*.");
const fullName = (entry: DnsEntry, { domain }: Topology): string => `${entry.name}.${domain}`;
const withPtr = (topology: Topology): DnsEntry[] => listDnsEntries(topology).filter((entry) => entry.ptr);

/** Renders the records to $INCLUDE in the zone that holds the cluster's domain. */
export function renderZone(topology: Topology): string {
  return file(listDnsEntries(topology).map((entry) => `${fullName(entry, topology)}. IN A ${entry.ip}`));
}

export function renderReverseZone(topology: Topology): string {
  return file(withPtr(topology).map((entry) => `${reverseName(entry.ip)}. IN PTR ${fullName(entry, topology)}.`));
}

export function renderUnbound(topology: Topology): string {
  const lines = listDnsEntries(topology).flatMap((entry) => {
    const name = fullName(entry, topology).replace("*.", "");
    return [
      isWildcard(entry) && `  local-zone: "${name}." redirect`,
      `  local-data: "${name}. IN A ${entry.ip}"`,
      entry.ptr && `  local-data-ptr: "${entry.ip} ${name}."`,
    ];
  });
  return file(["server:", ...lines]);
}

export function renderDnsmasqDns(topology: Topology): string {
  // host-record makes a PTR, and address does not.
  const line = (entry: DnsEntry): string => {
    const name = fullName(entry, topology).replace("*.", "");
    return entry.ptr ? `host-record=${name},${entry.ip}` : `address=/${name}/${entry.ip}`;
  };
  return file(listDnsEntries(topology).map(line));
}

export function renderDnsmasqDhcp({ site, domain, nodes, dnsServers, bootUrl, tftpServer }: Topology): string {
  const tag = `okd-${domain.replaceAll(".", "-")}`;
  const chainload = (loader: string, efi: string): string =>
    `dhcp-boot=tag:${tag},tag:!${tag}-ipxe,tag:${efi}${tag}-efi,${loader},${tftpServer},${tftpServer}`;
  const { cidr, gateway } = site.network;
  return file([
    `dhcp-range=${toAddress(toRange(cidr).first)},static,${toNetmask(cidr)}`,
    ...nodes.map((node) => `dhcp-host=${node.mac},set:${tag},${node.ip},24h`),
    `dhcp-option=tag:${tag},option:router,${gateway}`,
    `dhcp-option=tag:${tag},option:dns-server,${dnsServers.join(",")}`,
    `dhcp-match=set:${tag}-ipxe,77,iPXE`,
    ...(tftpServer
      ? [
          ...[7, 9].map((architecture) => `dhcp-match=set:${tag}-efi,93,${architecture}`),
          chainload(TFTP_FILES.bios, "!"),
          chainload(TFTP_FILES.uefi, ""),
        ]
      : []),
    `dhcp-boot=tag:${tag},tag:${tag}-ipxe,${bootUrl}/${DISPATCHER}`,
  ]);
}

function poolSections(pool: Pool, domain: string): (string | false | undefined)[] {
  const name = `${domain}-${pool.name}`;
  const { intervalSeconds, fall, rise } = HEALTH_CHECK;
  const check = [
    `check inter ${intervalSeconds}s fall ${fall} rise ${rise}`,
    pool.check.port && `port ${pool.check.port}`,
    pool.check.tls && "check-ssl verify none",
  ];
  return [
    "",
    // HAProxy 3.3 refuses a frontend that has a backend's name.
    `frontend ${name}-in`,
    `  bind ${pool.vip}:${pool.port}`,
    "  mode tcp",
    `  timeout client ${pool.idleTimeout}`,
    pool.onlyFrom && `  tcp-request connection reject unless { src ${pool.onlyFrom} }`,
    `  default_backend ${name}`,
    "",
    `backend ${name}`,
    "  mode tcp",
    `  balance ${pool.balance}`,
    "  timeout connect 10s",
    `  timeout server ${pool.idleTimeout}`,
    "  option redispatch",
    "  option httpchk",
    `  http-check send meth GET uri ${pool.check.path} ver HTTP/1.0`,
    ...pool.members.map((node) =>
      [`  server ${node.name} ${node.ip}:${pool.port}`, ...check, node.role === "bootstrap" && "backup"]
        .filter(Boolean)
        .join(" "),
    ),
  ];
}

/** The file sets no globals or defaults, so it works alone or appended to an existing file. */
export function renderHaproxy(topology: Topology): string {
  return file([
    `# Load balancer of ${topology.domain}`,
    ...(hasIngressPool(topology) ? INGRESS_STEPS.map((step) => `# ${step}`) : []),
    ...listPools(topology).flatMap((pool) => poolSections(pool, topology.domain)),
  ]);
}

function table(title: string, rows: readonly (readonly string[])[]): string[] {
  const widths = rows.reduce<number[]>(
    (most, row) => row.map((cell, index) => Math.max(cell.length, most[index] ?? 0)),
    [],
  );
  return [
    title,
    ...rows.map((row) =>
      row
        .map((cell, index) => cell.padEnd(widths[index] ?? 0))
        .join("  ")
        .trimEnd(),
    ),
    "",
  ];
}

/** Renders tables to copy by hand into a router that only has a web page. */
export function renderRouterTable(topology: Topology): string {
  const { site, nodes, bootUrl, tftpServer, dnsServers } = topology;
  const chainloaders = Object.entries(TFTP_FILES).map(([firmware, loader]) => [
    `Boot file, ${firmware.toUpperCase()} without iPXE`,
    `${loader} from ${tftpServer}`,
  ]);
  const ports = listPortRows(topology);
  const pair = listPairRows(topology);
  const dhcp = [
    ...table("DHCP reservations", [["Name", "MAC", "Address"], ...nodes.map((node) => [node.name, node.mac, node.ip])]),
    ...table("DHCP options for those machines", [
      ["Router", site.network.gateway],
      ["DNS servers", dnsServers.join(", ")],
      [tftpServer ? "Boot file, user class iPXE" : "Boot file", `${bootUrl}/${DISPATCHER}`],
      ...(tftpServer ? chainloaders : []),
    ]),
  ];
  return file([
    ...(pair.length > 0 ? table("Firewall pair", pair) : []),
    ...table("DNS records", [
      ["Name", "Address", "Reverse record"],
      ...listDnsEntries(topology).map((entry) => [fullName(entry, topology), entry.ip, entry.ptr ? "yes" : "no"]),
    ]),
    ...(topology.backends.dhcp ? dhcp : []),
    ...(ports.length > 0 ? table("Node ports", [["Name", "Network", "Address", "Port", "VLAN", "MTU"], ...ports]) : []),
    ...table("Load balancer (TCP passthrough)", [
      ["Listen on", "Allow", "Health check", "Members"],
      ...listPools(topology).map(({ vip, port, onlyFrom, check, members }) => [
        `${vip}:${port}`,
        onlyFrom ?? "any",
        `${check.tls ? "https" : "http"} :${check.port ?? port}${check.path}`,
        members.map((node) => node.ip).join(" "),
      ]),
    ]),
    ...(hasIngressPool(topology) ? [...INGRESS_STEPS, ""] : []),
  ]).replace(/\n$/, "");
}
