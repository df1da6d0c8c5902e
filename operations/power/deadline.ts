import type { KubeObject } from "../../systems/okd/kubernetes";
import type { KubernetesClient } from "../../systems/okd/live/client/client";

const SIGNER = "/api/v1/namespaces/openshift-kube-apiserver-operator/secrets/kube-apiserver-to-kubelet-signer";

/** Reads the date that OKD documents as the limit of a shutdown. It is undefined when the cluster does not name one. */
export async function readDeadline(client: KubernetesClient): Promise<number | undefined> {
  const signer = await client.find<KubeObject>(SIGNER);
  return Date.parse(signer?.metadata.annotations?.["auth.openshift.io/certificate-not-after"] ?? "") || undefined;
}
