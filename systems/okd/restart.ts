/** The order of a rolling restart, and what its users will notice. The review and the command say the same. */
import { byName } from "../../model/review/values";

export interface NamedNode {
  /** The full name. */
  readonly name: string;
  readonly role: string;
}

export interface ClusterShape {
  readonly nodes: readonly NamedNode[];
  readonly mastersSchedulable: boolean;
  /** Whether the load balancer is the site's own HAProxy, whose pools a node can leave. */
  readonly ownsBalancer: boolean;
  /** The full names of the nodes in the pools with ingress. @default - none */
  readonly ingressNodes?: readonly string[];
}

export const isMaster = ({ role }: NamedNode): boolean => role === "master";

export const shortName = (name: string): string => name.split(".")[0] ?? name;

export const isOnlyMaster = (node: NamedNode, nodes: readonly NamedNode[]): boolean =>
  isMaster(node) && nodes.filter(isMaster).length === 1;

/** The control plane and then the workers, each by name. */
export function orderRestarts<N extends NamedNode>(nodes: readonly N[]): N[] {
  return nodes.toSorted((a, b) => Number(isMaster(b)) - Number(isMaster(a)) || byName(a.name, b.name));
}

/** Whole sentences, the worst first. */
export function listRestartEffects(restarting: readonly NamedNode[], shape: ClusterShape): string[] {
  const { nodes, mastersSchedulable, ownsBalancer, ingressNodes = [] } = shape;
  const onlyMaster = restarting.find((node) => isOnlyMaster(node, nodes));
  if (onlyMaster && nodes.length === 1)
    return [
      `${shortName(onlyMaster.name)} is the only node: the API, the console and every application are down until it is back. It is not drained.`,
    ];
  const hosts = nodes.filter((node) => mastersSchedulable || !isMaster(node));
  const onlyHost = hosts.length === 1 ? restarting.find(({ name }) => name === hosts[0]?.name) : undefined;
  const onlyRouter = ingressNodes.length === 1 ? restarting.find(({ name }) => name === ingressNodes[0]) : undefined;
  const drained = restarting.filter((node) => node !== onlyMaster);
  const effects = [
    onlyMaster &&
      `${shortName(onlyMaster.name)} is the only control-plane node: the API and the console are down until it is back. It is not drained.`,
    onlyHost &&
      `${shortName(onlyHost.name)} is the only node for ordinary pods: applications and their routes are down until it is back, and a disruption budget can block its drain.`,
    onlyRouter &&
      `${shortName(onlyRouter.name)} runs the only router: the console and every route are down until it is back.`,
    drained.some(isMaster) &&
      "The API stays up, and etcd has one member fewer at a time. Open connections to that node, such as watches, break.",
    drained.length > 0 &&
      "Each node is drained under its disruption budgets. An application with one replica pauses while its pod moves. A pod without a controller, and what is in an emptyDir, is lost.",
    drained.length > 0 &&
      (ownsBalancer
        ? "Each node leaves HAProxy's pools first, so new connections go to the others. HAProxy is not reloaded."
        : "The load balancer is not this site's, so a node stays in its pools: new connections can fail until its health checks notice."),
  ];
  return effects.filter((effect) => typeof effect === "string");
}
