/** What each release puts into its cluster: admin gates, boot images, and the configs that new nodes start from. */
import { isAtLeast } from "../../model/release";
import { toDataUrl } from "../ignition";
import { streamOf } from "../installer/release";
import type { Payload } from "./payload";
import type { Store } from "./store";

/** A gate outlives its minor version here, as it can in a cluster, so a client must pick those that apply. */
const GATES = {
  "ack-4.18-kube-1.32-api-removals-in-4.19":
    "Kubernetes 1.32 and therefore 4.19 remove several APIs. Check that no workload still uses them.",
  "ack-4.19-admissionregistration-v1beta1-api-removals-in-4.20":
    "The admissionregistration.k8s.io/v1beta1 API is removed in 4.20. Check that no workload still uses it.",
};

export function publishRelease(store: Store, payload: Payload, release: string): void {
  const putConfig = (namespace: string, name: string, data: Record<string, string>): unknown =>
    store.put("configmaps", { metadata: { namespace, name }, data });
  putConfig("openshift-config-managed", "admin-gates", GATES);
  if (!store.get("configmaps", "openshift-config/admin-acks")) putConfig("openshift-config", "admin-acks", {});
  const stream = JSON.stringify(streamOf(release));
  putConfig("openshift-machine-config-operator", "coreos-bootimages", { releaseVersion: release, stream });
  for (const role of ["master", "worker"]) {
    const ignition = {
      config: { merge: [{ source: `https://api-int.${payload.domain}:22623/config/${role}` }] },
      security: { tls: { certificateAuthorities: [{ source: toDataUrl(payload.identity("root-ca").cert) }] } },
      version: isAtLeast(release, 4, 19) ? "3.5.0" : "3.4.0",
    };
    store.put("secrets", {
      metadata: { namespace: "openshift-machine-api", name: `${role}-user-data-managed` },
      type: "Opaque",
      data: { userData: Buffer.from(JSON.stringify({ ignition })).toString("base64") },
    });
  }
}
