/** The steps after a control-plane node's machine is gone. OKD takes none of them without the Machine API. */
import { type MemberNode, SAFE_VOTERS, isMemberOn, listSecretPaths, listVotingMembers } from "../../systems/okd/etcd";
import type { Operand } from "../../systems/okd/health";
import { type KubeNode, PATHS, holds } from "../../systems/okd/kubernetes";
import type { KubernetesClient } from "../../systems/okd/live/client/client";
import { readMembers, removeMember, setOverride } from "../../systems/okd/live/client/etcd";
import type { OperationContext } from "../context";
import { deleteNode } from "../drain";
import { repeatUntilDone } from "./wait";

/** The operators that record, by the node's name alone, which revision of their static pod it has. */
const OPERANDS = [
  PATHS.etcd,
  PATHS.apiServers,
  "/apis/operator.openshift.io/v1/kubecontrollermanagers/cluster",
  "/apis/operator.openshift.io/v1/kubeschedulers/cluster",
];

/** The operator would add the member of a running machine again. */
async function removeStoppedMember(client: KubernetesClient, node: MemberNode): Promise<string | undefined> {
  const members = await readMembers(client);
  const member = members.find((each) => isMemberOn(each, node));
  if (member?.isHealthy || holds(await client.find<KubeNode>(`${PATHS.nodes}/${node.name}`), "Ready"))
    return `${node.name} is still running`;
  if (member) await removeMember(client, member.id);
  if (listVotingMembers(members).filter((each) => each !== member).length < SAFE_VOTERS) await setOverride(client);
  return undefined;
}

/** A new machine of the same name would otherwise pass for one that has its static pods. */
async function forgetNode(client: KubernetesClient, name: string): Promise<string | undefined> {
  if (await client.find(`${PATHS.nodes}/${name}`)) await deleteNode(client, name);
  for (const path of OPERANDS) {
    const statuses = (await client.find<Operand>(path))?.status?.nodeStatuses;
    if (statuses?.some(({ nodeName }) => nodeName === name)) return `the cluster's operators still list ${name}`;
  }
  // The operator makes them again for as long as it knows the Node.
  for (const path of listSecretPaths(name)) await client.find(path, "DELETE");
  return undefined;
}

/** Removes a node's member, its Node and its secrets. An override that this sets stays until `awaitMembers`. */
export async function retireMember(context: OperationContext, node: MemberNode): Promise<void> {
  const { client, report } = context;
  report(`Removing the etcd member of ${node.name}.`);
  await repeatUntilDone(context, () => removeStoppedMember(client, node), [
    `If ${node.name} is a physical machine, switch it off.`,
  ]);
  await repeatUntilDone(context, () => forgetNode(client, node.name));
}
