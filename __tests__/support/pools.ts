import { type Draft, sample } from "./sites";

export const INFRA_TAINT = "node-role.kubernetes.io/infra:NoSchedule";

/** The reference site with a tainted pool of two nodes, which runs the routers. */
export function withInfraPool(pool: Draft = {}): Draft {
  const nodes = { "infra-0": "192.168.50.31", "infra-1": "192.168.50.32" };
  return { ...sample(), pools: { infra: { ingress: true, taints: [INFRA_TAINT], nodes, ...pool } } };
}
