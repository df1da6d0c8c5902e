import type { Budget, GuardPod, HealthFacts, Operand, Pool } from "../../health";
import { type KubeNode, PATHS } from "../../kubernetes";
import type { KubernetesClient } from "./client";

export async function readHealthFacts(client: KubernetesClient): Promise<HealthFacts> {
  const [nodes, etcd, apiServers, endpoints, budget, guards, pools] = await Promise.all([
    client.list<KubeNode>(PATHS.nodes),
    client.find<Operand>(PATHS.etcd),
    client.find<Operand>(PATHS.apiServers),
    client.find<{ data?: Record<string, string> }>(PATHS.etcdEndpoints),
    client.find<Budget>(PATHS.etcdBudget),
    client.list<GuardPod>(`${PATHS.etcdPods}?labelSelector=app%3Dguard`),
    client.list<Pool>(PATHS.pools),
  ]);
  return { nodes, etcd, apiServers, endpoints: endpoints?.data, budget, guards, pools };
}
