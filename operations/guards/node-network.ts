/** This guard refuses a network that a running cluster or node cannot follow. */
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { type Change, isKnown } from "../../provider/protocol/types";
import type { admission } from "../../systems/okd/attributes";
import { findNetworkRefusal } from "../../systems/okd/network-changes";
import { storedGeneration } from "./generation";

type Admission = State<typeof admission.attributes>;

export function requireNetworkStays(prior: Admission, { planned, replace }: Change<Admission>): void {
  if (replace.has("installation")) return;
  if (!isKnown<Admission["network"]>(planned.network))
    throw new SiteError(`The network of ${prior.name} must be known when planning.`, "Give it as plain values.");
  const installed = { name: prior.name, generation: storedGeneration(prior), network: prior.network };
  const refusal = findNetworkRefusal(installed, planned.network, replace.size > 0);
  if (refusal)
    throw new SiteError(`An installed cluster cannot change ${refusal.change}. [${refusal.rule}]`, refusal.remedy);
}
