/** What a new node must boot once its cluster has left the release that it was installed with. */
import type { State } from "../../../../model/attributes";
import { sha512 } from "../../../../model/hash";
import { mapValues, valueAt } from "../../../../model/json";
import type { installation } from "../../attributes";
import { findBootImages } from "../../boot-images";
import type { ClusterVersion } from "../../cluster-version";
import { PATHS } from "../../kubernetes";
import type { KubernetesClient } from "./client";

export type BootSource = Pick<State<typeof installation.attributes>, "images" | "ignition" | "ignition_sha512">;

const BOOT_IMAGES = "/api/v1/namespaces/openshift-machine-config-operator/configmaps/coreos-bootimages";

/** The config that points a node of this role at the machine config server. */
async function readPointer(client: KubernetesClient, role: string): Promise<string> {
  const path = `/api/v1/namespaces/openshift-machine-api/secrets/${role}-user-data-managed`;
  const userData = valueAt(await client.find(path), "data.userData");
  const text = typeof userData === "string" ? Buffer.from(userData, "base64").toString() : "";
  const source = valueAt(parseJson(text), "ignition.config.merge.0.source");
  if (typeof source === "string" && source.endsWith(`/config/${role}`)) return text;
  throw new UnusableBootSource(`The Secret openshift-machine-api/${role}-user-data-managed holds no Ignition config.`);
}

function parseJson(text: unknown): unknown {
  try {
    return JSON.parse(String(text));
  } catch {
    return undefined;
  }
}

/** The cluster answers, and what it publishes for new nodes cannot be booted. */
export class UnusableBootSource extends Error {}

/**
 * The source with the cluster's own images and Ignition configs, if the cluster has completed an upgrade. Both change
 * together, since an old image cannot read a newer release's config.
 */
export async function followBootSource<S extends BootSource>(client: KubernetesClient, source: S): Promise<S> {
  const history = (await client.find<ClusterVersion>(PATHS.version))?.status?.history ?? [];
  // During an upgrade, the images are already those of a release that the nodes do not run yet.
  if (history.length < 2 || history[0]?.state !== "Completed") return source;
  return readBootSource(client, source);
}

/** Returns the source with the images and Ignition configs that the cluster publishes. */
export async function readBootSource<S extends Omit<BootSource, "images">>(
  client: KubernetesClient,
  source: S,
): Promise<S & BootSource> {
  const images = findBootImages(parseJson(valueAt(await client.find(BOOT_IMAGES), "data.stream")));
  if (!images)
    throw new UnusableBootSource(
      "The ConfigMap openshift-machine-config-operator/coreos-bootimages lists no images for network boot.",
    );
  const pointers = { master: await readPointer(client, "master"), worker: await readPointer(client, "worker") };
  return {
    ...source,
    images,
    ignition: { ...source.ignition, ...pointers },
    ignition_sha512: { ...source.ignition_sha512, ...mapValues(pointers, sha512) },
  };
}
