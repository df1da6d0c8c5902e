/** A token outlives its user's line in a file, and even its provider. Only deleting these objects ends the access. */
import { valueAt } from "../../../../model/json";
import { type ClusterObject, objectRef } from "../../cluster-object";
import type { ClusterObjects } from "../client/objects";

const USERS = "user.openshift.io/v1";
const TOKENS = { apiVersion: "oauth.openshift.io/v1", kind: "OAuthAccessToken" };

type Test = (provider: string, user: string) => boolean;

export async function listIdentities(objects: ClusterObjects, matches: Test): Promise<ClusterObject[]> {
  const all = await objects.list({ apiVersion: USERS, kind: "Identity" });
  return all.filter(({ providerName, providerUserName }) => matches(String(providerName), String(providerUserName)));
}

const listLinked = (user: ClusterObject | undefined): unknown[] => [user?.identities ?? []].flat();

/** The Identity goes last, since it is what tells a repeated run that there is work left. */
export async function revokeIdentities(objects: ClusterObjects, isRevoked: Test): Promise<void> {
  const identities = await listIdentities(objects, isRevoked);
  const tokens = identities.length > 0 ? await objects.list(TOKENS) : [];
  for (const identity of identities) {
    const { name, uid } = (valueAt(identity, "user") ?? {}) as { name?: string; uid?: string };
    for (const token of tokens.filter(({ userUID }) => uid !== undefined && userUID === uid))
      await objects.remove(token);
    const user = name ? await objects.get(objectRef(USERS, "User", name)) : undefined;
    const listOthers = (current: ClusterObject): unknown[] =>
      listLinked(current).filter((each) => each !== identity.metadata.name);
    if (user && listLinked(user).includes(identity.metadata.name)) {
      // A user who can also log in another way stays.
      if (listOthers(user).length === 0) await objects.remove(user);
      else await objects.edit(user, (current) => ({ identities: listOthers(current) }));
    }
    await objects.remove(identity);
  }
}
