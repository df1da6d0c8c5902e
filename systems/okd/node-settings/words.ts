/** A plan's warning and the review tell the owner of a load balancer the same steps. */
import { shortName } from "../restart";
import type { Wanted } from "./declared";

/** Returns undefined if the routers' nodes stay the same. */
export function describeBalancerSteps({ routers: old }: Wanted, { routers: fresh }: Wanted): string | undefined {
  if (old?.nodes.toSorted().join() === fresh?.nodes.toSorted().join()) return undefined;
  if (!fresh)
    return "Before you deploy, give the pools of ports 80 and 443 every member that `okd-site render` lists. Remove none until the deploy has ended.";
  const names = fresh.nodes.map(shortName).join(", ");
  return `Before you deploy, make sure that the pools of ports 80 and 443 include ${names}. Remove their other members only after the deploy has ended.`;
}
