/** The one way to change the cluster's trust bundle, which several parts share. */
import { SiteError } from "../../../../model/errors";
import { valueAt } from "../../../../model/json";
import { type ClusterObject, type ObjectRef, objectRef } from "../../cluster-object";
import { BUNDLE_KEY, changeBundle, readBundle } from "../../trust-bundle";
import type { ClusterObjects } from "./objects";

export const PROXY = objectRef("config.openshift.io/v1", "Proxy", "cluster");
const DEFAULT_NAME = "user-ca-bundle";
/** The proxy named no bundle before this library made it name this one. */
const NAMED_BY_US = "okd-site.invalid/named-by-us";

/** The network operator publishes the system's authorities and the bundle here, once it has accepted the bundle. */
export const PUBLISHED_BUNDLE = objectRef("v1", "ConfigMap", "trusted-ca-bundle", "openshift-config-managed");

const bundleRef = (name: string): ObjectRef => objectRef("v1", "ConfigMap", name, "openshift-config");

async function readBundleName(objects: ClusterObjects): Promise<string | undefined> {
  const name = valueAt(await objects.get(PROXY), "spec.trustedCA.name");
  return typeof name === "string" && name !== "" ? name : undefined;
}

/** Returns the ConfigMap that the cluster trusts, or undefined if it trusts only the system's authorities. */
export async function readTrusted(objects: ClusterObjects): Promise<ClusterObject | undefined> {
  const name = await readBundleName(objects);
  return name === undefined ? undefined : objects.get(bundleRef(name));
}

/** Tells whether `setTrusted` would change the certificates that the nodes hold, and so give them a new config. */
export async function changesNodes(objects: ClusterObjects, pem: string): Promise<boolean> {
  const current = await objects.get(bundleRef((await readBundleName(objects)) ?? DEFAULT_NAME));
  return changeBundle(current, objects.owner, pem).bundle !== readBundle(current);
}

/**
 * Makes the cluster trust the certificates in `pem` for the owner of `objects`, and drops those that only this owner
 * needed before. `installed` holds the owner's certificates that the installer put there, which may go too.
 */
export async function setTrusted(objects: ClusterObjects, pem: string, installed = ""): Promise<void> {
  const named = await readBundleName(objects);
  const name = named ?? DEFAULT_NAME;
  const ref = bundleRef(name);
  const before = await objects.get(ref);
  const { bundle, isNeeded } = changeBundle(before, objects.owner, pem, installed);
  const nameInProxy = async (value: string): Promise<void> => {
    if (await objects.edit(PROXY, () => ({ spec: { trustedCA: { name: value } } }))) return;
    throw new SiteError("The cluster has no Proxy named cluster.", "Read `oc describe clusteroperator network`.");
  };
  if (!before && !isNeeded) return;
  if (!before) await objects.apply({ ...ref });
  // The network operator degrades when the proxy names an empty bundle.
  const isOver = !isNeeded && (bundle === "" || before?.metadata.annotations?.[NAMED_BY_US] !== undefined);
  if (isOver && named) await nameInProxy("");
  await objects.edit(ref, (current) => {
    const change = changeBundle(current, objects.owner, pem, installed);
    const mark = isOver ? { [NAMED_BY_US]: null } : isNeeded && !named && { [NAMED_BY_US]: "true" };
    return {
      metadata: { annotations: { ...change.annotations, ...mark } },
      ...(change.bundle !== readBundle(current) && { data: { [BUNDLE_KEY]: change.bundle || null } }),
    };
  });
  if (isNeeded && !named) await nameInProxy(name);
}
