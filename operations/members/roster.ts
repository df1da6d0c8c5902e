/** What the state and the configuration say of the control plane. */
import { listStates } from "../../project/stacks";
import type { Session } from "../../provider/session";
import { admission, cluster } from "../../systems/okd/attributes";
import type { Member } from "../departure";
import { declaredCluster, storedResources } from "../guards/ownership";
import type { Departure } from "./quorum";

/** What both of a node's resources store. */
export type StoredNode = Omit<Member, "boot_deadline">;

/** `name` is the node that goes, and no list holds it. */
export async function describeDeparture(node: StoredNode, session: Session): Promise<Departure> {
  const resources = await storedResources(session);
  const isOwn = ({ installation }: { installation: string }): boolean => installation === node.installation;
  const others = listStates(resources, admission).filter((each) => isOwn(each) && each.name !== node.name);
  const named = (role: string): string[] => others.filter((each) => each.role === role).map(({ name }) => name);
  const declared = declaredCluster(node, session)?.nodes ?? [];
  // Only a whole site tells each node's role. It also has the node that an interrupted deploy left without a state.
  const masters = session.topology(node.cluster)?.masters.map(({ fqdn }) => fqdn) ?? named("master");
  // The wait for the cluster stores a node only once it has joined.
  const joined = listStates(resources, cluster).find(isOwn)?.nodes;
  const hasJoined = (name: string): boolean => (joined ? name in joined : named("master").includes(name));
  const kept = masters.filter((name) => name !== node.name && declared.includes(name));
  return {
    name: node.name,
    alsoLeaving: named("master").filter((name) => !kept.includes(name)),
    staying: kept.filter((name) => hasJoined(name) && !named("worker").includes(name)),
    leavingWorkers: named("worker").filter((name) => !declared.includes(name)),
  };
}
