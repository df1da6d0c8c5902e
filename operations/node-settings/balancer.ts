/**
 * Terraform applies the load balancer before the nodes, and the routers can only move after them. So an update of the
 * site's HAProxy keeps the members that it would take from running routers, and the cluster's resource finishes it once
 * they have moved. If the deploy ends before that, the next refresh finds the extra members and the update is repeated.
 */
import { isDeepStrictEqual } from "node:util";
import type { State } from "../../model/attributes";
import { mapValues } from "../../model/json";
import { hasIngressPool, listPools } from "../../model/services";
import { PROBE_MS } from "../../model/time";
import type { Topology } from "../../model/topology";
import { findInstallation } from "../../project/stacks";
import type { Resource } from "../../provider/protocol/types";
import type { Session, SiteContext } from "../../provider/session";
import { listRouters } from "../../systems/okd/live/client/routers";
import type { haproxy } from "../../systems/opnsense/attributes";
import { ownerMark } from "../../systems/opnsense/site";
import { storedResources } from "../guards/ownership";
import { isApiFailure } from "../health";

type Balancer = State<typeof haproxy.attributes>;
type BalancerResource = Resource<typeof haproxy.attributes, Session>;
type Narrow = (context: SiteContext) => Promise<unknown>;

const pending = (session: Session): Map<string, Narrow> => session.once(["narrowing"], () => new Map<string, Narrow>());

/** Lists the nodes outside the pools with ingress that run a router. It is undefined if the cluster does not say. */
async function listOutsideHosts({ domain, nodes }: Topology, session: Session): Promise<string[] | undefined> {
  const installed = findInstallation(await storedResources(session), domain);
  if (!installed) return [];
  try {
    const hosts = (await listRouters(session.kubernetes(installed, PROBE_MS))).map(({ spec }) => spec?.nodeName);
    return nodes.filter(({ fqdn, ingress }) => !ingress && hosts.includes(fqdn)).map(({ name }) => name);
  } catch (error) {
    if (isApiFailure(error)) return undefined;
    throw error;
  }
}

/** Until the routers have their new placement, one may start on any of its earlier nodes. So all of those stay. */
function widen(planned: Balancer, prior: Balancer, topology: Topology, hosts: readonly string[]): Balancer {
  const ingress: string[] = listPools(topology).flatMap(({ name, isIngressOnly }) => (isIngressOnly ? [name] : []));
  const backends = Object.entries(planned.backends).map(([pool, backend]) => {
    const [model] = Object.values(backend.servers);
    if (!ingress.includes(pool) || !model) return [pool, backend] as const;
    const wasMember = (name: string): boolean => {
      const server = prior.backends[pool]?.servers[name];
      return server !== undefined && server.present !== false;
    };
    const kept = topology.nodes.filter(({ name }) => wasMember(name) || hosts.includes(name));
    const addresses = Object.fromEntries(kept.map(({ name, ip }) => [name, ip]));
    return [
      pool,
      { ...backend, servers: { ...mapValues(addresses, (ip) => ({ ...model, ip })), ...backend.servers } },
    ] as const;
  });
  return { ...planned, backends: Object.fromEntries(backends) };
}

export function widenFirst(resource: BalancerResource): BalancerResource {
  const update: NonNullable<BalancerResource["update"]> = (planned, prior, context) =>
    resource.update?.(planned, prior, context) ?? planned;
  return {
    ...resource,
    async update(planned, prior, context) {
      const { provider } = context;
      const isOwner = (topology?: Topology): boolean =>
        topology !== undefined && hasIngressPool(topology) && ownerMark(topology.domain, "haproxy") === planned.owner;
      const key = provider.clusterKeys().find((each) => isOwner(provider.topology(each)));
      const topology = key === undefined ? undefined : provider.topology(key);
      const hosts = topology && (await listOutsideHosts(topology, provider));
      if (key === undefined || !topology || hosts?.length === 0) return update(planned, prior, context);
      const wide = await update(widen(planned, prior, topology, hosts ?? []), prior, context);
      const narrow = { ...wide, backends: planned.backends };
      if (!isDeepStrictEqual(narrow, wide)) pending(provider).set(key, async (later) => update(narrow, wide, later));
      return narrow;
    },
  };
}

/** Finishes the update of a cluster's load balancer, if this run has left one wide. */
export async function narrowBalancer(cluster: string, context: SiteContext): Promise<void> {
  await pending(context.provider).get(cluster)?.(context);
  pending(context.provider).delete(cluster);
}
