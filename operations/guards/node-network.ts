/** This guard refuses a network that a running cluster or node cannot follow. */
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { ETHERNET_MTU } from "../../model/node-network";
import { type Change, isKnown } from "../../provider/protocol/types";
import type { Session } from "../../provider/session";
import type { admission } from "../../systems/okd/attributes";
import { findNetworkRefusal } from "../../systems/okd/network-changes";
import { readPortMtu } from "../../systems/proxmox/port-changes";
import { findVm } from "./existing-vm";
import { storedGeneration } from "./generation";

type Admission = State<typeof admission.attributes>;

/** Returns the MTU of a node whose site set none, as far as it is certain. */
async function findActualMtu({ vm }: Admission, session: Session): Promise<number | undefined> {
  return vm ? readPortMtu((await findVm(vm, session))?.config.net0) : ETHERNET_MTU;
}

export async function requireNetworkStays(
  prior: Admission,
  { planned, replace }: Change<Admission>,
  session: Session,
): Promise<void> {
  if (replace.has("installation")) return;
  if (!isKnown<Admission["network"]>(planned.network))
    throw new SiteError(`The network of ${prior.name} must be known when planning.`, "Give it as plain values.");
  const [stored, wanted] = [prior.network?.mtu, planned.network?.mtu];
  // To write down the MTU that a node has already changes nothing.
  const isOnlyStated = !stored && wanted && wanted === (await findActualMtu(prior, session));
  const network = isOnlyStated ? { ...prior.network, mtu: wanted } : prior.network;
  const installed = { name: prior.name, generation: storedGeneration(prior), network };
  const refusal = findNetworkRefusal(installed, planned.network, replace.size > 0);
  if (refusal)
    throw new SiteError(`An installed cluster cannot change ${refusal.change}. [${refusal.rule}]`, refusal.remedy);
}
