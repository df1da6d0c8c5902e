/** This module finds the changes that leave every disk alone and still take the cluster off the network. */
import type { Kind } from "../model/review/part";
import { groupBy, isSame } from "../model/review/values";
import type { Descriptions, Part } from "./describe";
import type { Difference } from "./diff";

const CLUSTER_RECORDS = ["api", "api-int", "*.apps"];
/** These are the ports of the API, the machine config server and ingress. */
const CLUSTER_PORTS: readonly unknown[] = [6443, 22623, 80, 443];
const DNS_PORT = 53;

const EFFECTS = {
  port: "The node keeps its address, so it is cut off unless the machine network is there too.",
  balancer: "The API or ingress is cut off, for the nodes too, unless another load balancer already serves it.",
  vip: "The API or ingress is cut off, for the nodes too, unless something else answers at that address.",
  dns: "The cluster is cut off, unless another DNS server already has these names.",
  leases: "A node is cut off when its lease ends or it restarts, unless another DHCP server gives it the same address.",
  interface: "The cluster is cut off, unless the machine network is on that interface.",
  gateway: "Each node takes the new gateway when it renews its lease, and is cut off unless that one routes.",
  resolvers:
    "Each node takes the new DNS servers when it renews its lease, and is cut off unless they know the cluster.",
  rules: "The nodes are cut off from the API, ingress or DNS, unless a rule of your own lets them pass.",
} as const;

/** Returns a function that says how a difference cuts the cluster off, or nothing if it does not. */
export function findCutOffs({ before, after }: Descriptions): (difference: Difference) => string | undefined {
  const [old, fresh] = [before, after].map((side) => groupBy(side.values(), ({ kind }) => kind));
  const existing = (kind: Kind): Part[] => old?.get(kind) ?? [];
  const remaining = (kind: Kind): Part[] => fresh?.get(kind) ?? [];
  const machineNetworks = existing("cluster").map(({ facts }) => facts["network.cidr"]);

  /** Tells whether an equal part remains, as after a construct has been renamed. */
  const survives = (part: Part, ...labels: string[]): boolean =>
    remaining(part.kind).some((each) =>
      labels.length > 0
        ? labels.every((label) => isSame(each.facts[label], part.facts[label]))
        : each.name === part.name,
    );
  const isNodes = ({ owner = "" }: Part): boolean => before.get(owner)?.kind === "node" && after.has(owner);
  const isNodesRule = ({ facts: { source, port } }: Part): boolean =>
    machineNetworks.includes(source) && (port === DNS_PORT || CLUSTER_PORTS.includes(port));
  /** A VIP is vacated when all its listeners have moved to another address. */
  const isVacated = ({ name }: Part): boolean => {
    const listeners = existing("listener").filter(({ facts }) => facts.address === name);
    const hasMoved = ({ key }: Part): boolean => after.has(key) && after.get(key)?.facts.address !== name;
    return listeners.length > 0 && listeners.every(hasMoved);
  };
  const isLastMember = ({ address, pool }: Part): boolean =>
    !remaining("member").some((each) => each.address === address && each.pool === pool) &&
    remaining("listener").some((each) => each.address === address && each.facts.pool === pool);

  function findRemovalEffect(part: Part): string | false {
    const isClusterPort = CLUSTER_PORTS.includes(part.facts.port);
    switch (part.kind) {
      case "vip":
        return !survives(part) && !isVacated(part) && EFFECTS.vip;
      case "listener":
        return isClusterPort && !survives(part, "address", "port") && EFFECTS.balancer;
      case "member":
        return isClusterPort && isLastMember(part) && EFFECTS.balancer;
      case "record":
        return (CLUSTER_RECORDS.includes(part.name) || isNodes(part)) && !survives(part) && EFFECTS.dns;
      case "lease":
        return isNodes(part) && !survives(part, "address", "MAC") && EFFECTS.leases;
      case "rule":
        return isNodesRule(part) && !survives(part, "source", "port") && EFFECTS.rules;
      case "subnet":
        return !survives(part) && EFFECTS.leases;
      default:
        return false;
    }
  }

  function findChangeEffect(part: Part, was: Part, facts: readonly string[]): string | false {
    const has = (...labels: string[]): boolean => labels.some((label) => facts.includes(label));
    const resolvers = ({ facts }: Part): unknown[] => [facts["DNS servers"] ?? []].flat();
    switch (part.kind) {
      case "vm":
        return isNodes(part) && has("bridge", "VLAN", "link down") && EFFECTS.port;
      case "vip":
        return has("interface") && EFFECTS.interface;
      case "listener":
        return has("port") && CLUSTER_PORTS.includes(was.facts.port) && EFFECTS.balancer;
      case "zone":
        return has("domain") && EFFECTS.dns;
      case "rule":
        return isNodesRule(was) && has("interface", "source", "protocol", "port") && EFFECTS.rules;
      case "subnet":
        if (has("interface", "network")) return EFFECTS.interface;
        if (has("gateway")) return EFFECTS.gateway;
        return has("DNS servers") && !resolvers(was).some((ip) => resolvers(part).includes(ip)) && EFFECTS.resolvers;
      default:
        return false;
    }
  }

  return ({ action, part, before: was, facts, isDrift }) => {
    // Undoing a change that was made by hand brings back what worked.
    if (!was || isDrift) return undefined;
    return (action === "remove" ? findRemovalEffect(part) : findChangeEffect(part, was, facts)) || undefined;
  };
}
