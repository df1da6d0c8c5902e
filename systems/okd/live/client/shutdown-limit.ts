import type { KubeObject } from "../../kubernetes";
import type { KubernetesClient } from "./client";

const SIGNER = "/api/v1/namespaces/openshift-kube-apiserver-operator/secrets/kube-apiserver-to-kubelet-signer";

/** Reads the date that OKD documents as the limit of a shutdown. It is undefined when the cluster does not name one. */
export async function readShutdownLimit(client: KubernetesClient): Promise<number | undefined> {
  const signer = await client.find<KubeObject>(SIGNER);
  return Date.parse(signer?.metadata.annotations?.["auth.openshift.io/certificate-not-after"] ?? "") || undefined;
}
