/** Tells when the nodes of a managed cluster have let go of a time server, so that its pass rule can go too. */
import { valueAt } from "../model/json";
import { PROBE_MS } from "../model/time";
import { listStates } from "../project/stacks";
import type { Session } from "../provider/session";
import { cluster } from "../systems/okd/attributes";
import type { Pool } from "../systems/okd/health";
import { PATHS } from "../systems/okd/kubernetes";
import type { KubernetesClient } from "../systems/okd/live/client/client";
import { ClusterObjects } from "../systems/okd/live/client/objects";
import { ROLE_LABEL } from "../systems/okd/node-effects";
import { machineConfigRef, mayUseTimeServer } from "../systems/okd/settings/manifests";
import { RECORD, SETTINGS_OWNER, parseRecord } from "../systems/okd/settings/record";
import { storedResources } from "./guards/ownership";
import { isApiFailure } from "./health";

async function isUnused(client: KubernetesClient, server: string): Promise<boolean> {
  const objects = new ClusterObjects(client, SETTINGS_OWNER);
  const configs = await objects.list(machineConfigRef(""), { labelSelector: ROLE_LABEL });
  const [record, pools] = await Promise.all([objects.get(RECORD), client.list<Pool>(PATHS.pools)]);
  // A paused pool counts too, since its nodes still run the old config.
  const isSettled = pools.every(
    (pool) => valueAt(pool.status, "configuration.name") === pool.spec?.configuration?.name,
  );
  return (
    pools.length > 0 &&
    isSettled &&
    !parseRecord(record).rollout &&
    !configs.some((config) => mayUseTimeServer(config, server))
  );
}

/** The answer is no for a cluster that is not managed, or that cannot be asked. */
export async function hasLeftTimeServer(domain: string, server: string, session: Session): Promise<boolean> {
  const key = session.clusterKeys().find((each) => session.cluster(each)?.domain === domain);
  if (key === undefined || !session.cluster(key)?.manage_cluster) return false;
  const stored = listStates(await storedResources(session), cluster).find((each) => each.cluster === key);
  if (!stored) return false;
  return isUnused(session.kubernetes(stored, PROBE_MS), server).catch((error: unknown) => {
    if (isApiFailure(error)) return false;
    throw error;
  });
}
