/** This module predicts which changes of the nodes' networks the plan will refuse. */
import type { Node } from "../model/topology";
import { findNetworkRefusal, renderNetwork } from "../systems/okd/network-changes";

/** It takes the nodes that both files declare. Each refusal completes "the plan will refuse ...". */
export function findNetworkRefusals(kept: readonly { readonly old: Node; readonly fresh: Node }[]): string[] {
  const refusals = kept.flatMap(({ old, fresh }) => {
    // These replace the node's admission. A VM that is replaced under the same admission does not count.
    const isRebuilt =
      fresh.generation > old.generation || (["ip", "mac", "role"] as const).some((key) => old[key] !== fresh[key]);
    const installed = { name: old.name, generation: old.generation, network: renderNetwork(old.network) };
    const refusal = findNetworkRefusal(installed, renderNetwork(fresh.network), isRebuilt);
    return refusal ? [`to change ${refusal.change}. ${refusal.remedy.replace(/\.$/, "")}`] : [];
  });
  // Every node has the same to say of the machine network's MTU.
  return [...new Set(refusals)];
}
