/** A picture holds what a diagram shows of a site: addresses, the pools behind them, and machines by where they run. */
import { findOpnsenseServices } from "../model/backends";
import { groupBy, show } from "../model/review/values";
import { listPools } from "../model/services";
import type { Topology } from "../model/topology";
import { describeNetwork, renderNetwork, summarizeNetwork } from "../systems/okd/network-changes";
import type { Descriptions, Part } from "./describe";
import type { Story } from "./explain";

export type Mark = "added" | "removed" | "replaced" | "changed";

export interface PoolBox {
  readonly name: string;
  readonly port: string;
  readonly vip: string;
  readonly mark?: Mark;
}

export interface MachineBox {
  readonly name: string;
  readonly ip: string;
  /** These lines give its bond, VLAN, MTU and further addresses. */
  readonly network?: readonly string[];
  /** These lines give its VM's PCI devices and resource pool, and whether the site asks HA to run it. */
  readonly proxmox?: readonly string[];
  readonly role: string;
  /** A worker of a further pool has that pool's name here. */
  readonly nodePool?: string;
  /** A physical machine has no host. */
  readonly host?: string;
  readonly pools: readonly PoolBox[];
  readonly mark?: Mark;
}

export interface Picture {
  readonly vips: readonly {
    readonly ip: string;
    readonly was?: string;
    readonly carp?: string;
    readonly mark?: Mark;
  }[];
  readonly pools: readonly PoolBox[];
  readonly machines: readonly MachineBox[];
}

function describeCarp(vhid: unknown, peer: unknown): string | undefined {
  return vhid ? `CARP group ${show(vhid)}${peer ? ", on both firewalls" : ""}` : undefined;
}

function describeVm(pciDevices: unknown, resourcePool: unknown, wantsHa: boolean): string[] {
  return [
    ...(pciDevices ? [`PCI ${show(pciDevices)}`] : []),
    ...(resourcePool ? [`resource pool ${show(resourcePool)}`] : []),
    ...(wantsHa ? ["HA requested"] : []),
  ];
}

const BOOT_HOST = { name: "boot host", role: "boot host", pools: [] };

/** The picture shows the pools whoever runs the load balancer. */
export function pictureOfSite(topology: Topology, withBootstrap: boolean): Picture {
  const { nodes, bootVm, site } = topology;
  const carp = findOpnsenseServices(site).loadBalancer
    ? describeCarp(site.opnsense?.vhid, site.opnsense?.peer)
    : undefined;
  const pools = listPools(topology).map(({ name, port, vip, members }) => ({
    members: new Set(members.map((node) => node.name)),
    box: { name, port: `${port}`, vip },
  }));
  const machines = nodes
    .filter(({ role }) => withBootstrap || role !== "bootstrap")
    .map(({ name, ip, network, role, pool, vm }) => ({
      name,
      ip,
      network: summarizeNetwork(describeNetwork(renderNetwork(network))),
      proxmox:
        vm &&
        describeVm(vm.pciDevices.join(", "), site.proxmox?.pool, site.proxmox?.ha === true && role !== "bootstrap"),
      role,
      nodePool: pool,
      host: vm?.proxmoxNode,
      pools: pools.filter(({ members }) => members.has(name)).map(({ box }) => box),
    }));
  return {
    vips: [...new Set(pools.map(({ box }) => box.vip))].map((ip) => ({ ip, carp })),
    pools: pools.map(({ box }) => box),
    machines: [...machines, ...(bootVm ? [{ ...BOOT_HOST, ip: bootVm.ip, host: bootVm.vm.proxmoxNode }] : [])],
  };
}

const MARKS = { add: "added", remove: "removed", replace: "replaced", change: "changed" } as const;

/** Pictures the site after a change, together with what the change removes. */
export function pictureOfChange(
  { before, after }: Descriptions,
  stories: readonly Story[],
  nodePools: ReadonlyMap<string, string | undefined> = new Map(),
): Picture {
  const parts = [...new Map([...before, ...after]).values()];
  const kinds = groupBy(parts, ({ kind }) => kind);
  const owned = groupBy(parts, ({ kind, owner }) => `${kind} ${owner}`);
  const all = stories.flatMap(({ head, rest }) => [head, ...rest]);
  const marks = new Map<string | undefined, Mark>([
    ...all.filter(({ part }) => part.kind !== "file").map(({ part }) => [part.owner, "changed"] as const),
    ...all.map(({ part, action }) => [part.key, MARKS[action]] as const),
  ]);

  const poolKey = (address: string, name: unknown): string => `${address} ${show(name)}`;
  const touched = new Set(
    all
      .filter(({ part }) => part.kind === "pool" || (part.kind === "member" && !part.owner))
      .map(({ part }) => poolKey(part.address, part.pool ?? part.name)),
  );
  const listeners = (kinds.get("listener") ?? []).map(({ key, address, name, facts }) => {
    const pool = poolKey(address, facts.pool);
    const mark = marks.get(key) ?? (touched.has(pool) ? "changed" : undefined);
    return { pool, box: { name, port: show(facts.port), vip: show(facts.address), mark } };
  });
  const aliases = (kinds.get("vip") ?? []).map(({ key, name, facts }) => {
    const carp = describeCarp(facts["CARP group"], facts["peer firewall"]);
    const was = before.get(key)?.name;
    return { ip: name, was: was === name ? undefined : was, carp, mark: marks.get(key) };
  });
  const bound = new Set(listeners.map(({ box }) => box.vip).filter((vip) => !aliases.some(({ ip }) => ip === vip)));

  const findOwned = (kind: Part["kind"], { key }: Part): Part | undefined =>
    owned.get(`${kind} ${key}`)?.find((each) => after.has(each.key) === after.has(key));
  const findHost = (owner: Part): string | undefined => {
    const vm = findOwned("vm", owner);
    return vm && show(vm.facts["Proxmox host"]);
  };
  const nodes = (kinds.get("node") ?? []).map((node) => {
    const members = (owned.get(`member ${node.key}`) ?? []).filter(({ key }) => after.has(key) === after.has(node.key));
    const pools = members.map(({ address, pool }) => poolKey(address, pool));
    const vm = findOwned("vm", node)?.facts;
    return {
      name: node.title,
      proxmox: vm && describeVm(vm.pciDevices, vm["resource pool"], findOwned("ha", node) !== undefined),
      ip: show(node.facts.address),
      network: summarizeNetwork(node.facts),
      role: show(node.facts.role),
      nodePool: nodePools.get(node.name),
      host: findHost(node),
      pools: listeners.filter(({ pool }) => pools.includes(pool)).map(({ box }) => box),
      mark: marks.get(node.key),
    };
  });
  const hosts = (kinds.get("host") ?? [])
    .map((host) => ({ ...BOOT_HOST, ip: host.name, host: findHost(host), mark: marks.get(host.key) }))
    .filter(({ host }) => host !== undefined);
  return {
    vips: [...aliases, ...[...bound].map((ip) => ({ ip }))],
    pools: listeners.map(({ box }) => box),
    machines: [...nodes, ...hosts],
  };
}
