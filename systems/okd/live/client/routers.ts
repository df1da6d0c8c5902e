/** Reads the default IngressController and its routers. */
import type { IngressController, RouterPod } from "../../node-settings/routers";
import type { KubernetesClient } from "./client";

export const ROUTER_PODS = "/api/v1/namespaces/openshift-ingress/pods";
const CONTROLLER = "/apis/operator.openshift.io/v1/namespaces/openshift-ingress-operator/ingresscontrollers/default";
const OF_DEFAULT = "ingresscontroller.operator.openshift.io/deployment-ingresscontroller=default";

export function readIngressController(client: KubernetesClient): Promise<IngressController | undefined> {
  return client.find<IngressController>(CONTROLLER);
}

/** Lists the routers that have a node, and that are neither ending nor over. */
export async function listRouters(client: KubernetesClient): Promise<RouterPod[]> {
  const pods = await client.list<RouterPod>(`${ROUTER_PODS}?labelSelector=${encodeURIComponent(OF_DEFAULT)}`);
  return pods.filter(
    ({ metadata, spec, status }) =>
      spec?.nodeName && !metadata.deletionTimestamp && !["Failed", "Succeeded"].includes(status?.phase ?? ""),
  );
}
