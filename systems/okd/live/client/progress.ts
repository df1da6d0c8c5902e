import { describeCause } from "../../../../model/errors";
import { type KubeObject, PATHS, holds } from "../../kubernetes";
import type { KubernetesClient } from "./client";

/** `running` is proof that the cluster is not installed. `leaving` lies between that and `complete`. */
export type Bootstrap =
  { readonly state: "running" | "leaving" | "complete" } | { readonly state: "unknown"; readonly cause: string };

/** Bootstrap is complete only once it has left etcd too, since removing it earlier can cost the quorum. */
export async function readBootstrap(client: KubernetesClient): Promise<Bootstrap> {
  try {
    const marker = await client.find<{ data?: { status?: string } }>(PATHS.bootstrap);
    // An available cluster version counts too, since anyone can delete that ConfigMap from an installed cluster.
    const isDone =
      marker?.data?.status === "complete" || holds(await client.find<KubeObject>(PATHS.version), "Available");
    if (!isDone) return { state: "running" };
    return {
      state: holds(await client.find<KubeObject>(PATHS.etcd), "EtcdBootstrapMemberRemoved") ? "complete" : "leaving",
    };
  } catch (error) {
    return { state: "unknown", cause: describeCause(error) };
  }
}
