/** A restore leaves the lost control-plane nodes with their old etcd data. Two of them would form a second cluster. */
import { SiteError } from "../../model/errors";
import { listVoters } from "../../systems/okd/health";
import type { KubernetesClient } from "../../systems/okd/live/client/client";
import { readHealthFacts } from "../../systems/okd/live/client/health";
import { isApiFailure } from "../health";

interface Master {
  readonly name: string;
  readonly ip: string;
}

/** Refuses to power on a control-plane node that has neither a Node nor a member. A silent API refuses nothing. */
export async function requireStillMembers(client: KubernetesClient, masters: readonly Master[]): Promise<void> {
  if (masters.length === 0) return;
  const facts = await readHealthFacts(client).catch((error: unknown) => {
    if (!isApiFailure(error)) throw error;
  });
  if (!facts?.endpoints) return;
  const voters = listVoters(facts);
  const former = masters.find(
    ({ name, ip }) =>
      !voters.some(({ address }) => address === ip) && !facts.nodes.some(({ metadata }) => metadata.name === name),
  );
  if (!former) return;
  throw new SiteError(
    `${former.name} has left the cluster, and its VM would start with the old etcd data on its disk. [former-member]`,
    "Delete its VM on Proxmox, raise its generation, and deploy. That builds it again with an empty disk.",
  );
}
