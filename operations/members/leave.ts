/** The steps before a control-plane node's machine is taken away. */
import { MINUTE_MS } from "../../model/time";
import { poll } from "../../net/retry";
import { type EtcdMember, listVotingMembers } from "../../systems/okd/etcd";
import type { HealthQuestion } from "../../systems/okd/health";
import { type KubeNode, PATHS, holds } from "../../systems/okd/kubernetes";
import type { KubernetesClient } from "../../systems/okd/live/client/client";
import { readMembers } from "../../systems/okd/live/client/etcd";
import { takeBackup } from "../backup";
import type { OperationContext } from "../context";
import { drain, markDrained, undoDrain } from "../drain";
import { requireHealth, waitForHealth } from "../health";
import { type Departure, findFirstToLeave, requireOthersPresent, requireQuorum } from "./quorum";
import { repeatUntilDone } from "./wait";

/** etcd's operator asks its members once a minute, so after this long the gate knows what etcd knows. */
const REPORT_LAG_MS = 90_000;

const askAbout = ({ name, leavingWorkers }: Departure): HealthQuestion => ({ node: name, alsoLeaving: leavingWorkers });

/** Throws unless the cluster can spare the node now. It only reads, so a plan can ask. */
export async function checkDeparture(client: KubernetesClient, departure: Departure): Promise<void> {
  const { name } = departure;
  const members = await readMembers(client);
  requireQuorum(members, departure);
  // A node that waits for another is asked about when its turn has come.
  if (findFirstToLeave(members, await client.list<KubeNode>(PATHS.nodes), departure) !== name) return;
  requireOthersPresent(members, departure);
  if (listVotingMembers(members).some((voter) => voter.name === name)) await requireHealth(client, askAbout(departure));
}

function awaitTurn(context: OperationContext, departure: Departure): Promise<void> {
  const { client } = context;
  const step = async (): Promise<string | undefined> => {
    const first = findFirstToLeave(await readMembers(client), await client.list<KubeNode>(PATHS.nodes), departure);
    return first === departure.name ? undefined : `${departure.name} stays until ${first} has left etcd`;
  };
  return repeatUntilDone(context, step, ["Mend any other error first, and leave Terraform's -parallelism at 10."]);
}

async function passGate(context: OperationContext, departure: Departure, minutes: number): Promise<void> {
  const { client, signal, report } = context;
  const end = performance.now() + minutes * MINUTE_MS;
  let members: EtcdMember[] = [];
  // The gate's reports lag. A member that restarts for a new revision is down in etcd's own answer first.
  const isSettled = async (): Promise<true | undefined> => {
    await waitForHealth(client, { ...askAbout(departure), timeoutMs: end - performance.now(), signal, report });
    members = await readMembers(client);
    const others = listVotingMembers(members).filter(({ name }) => name !== departure.name);
    return others.every(({ isHealthy }) => isHealthy) || undefined;
  };
  await poll(isSettled, Math.min(REPORT_LAG_MS, minutes * MINUTE_MS), signal);
  requireQuorum(members, departure);
  requireOthersPresent(members, departure);
}

/** A node that is down runs nothing that could move, and its pods go with its Node. */
async function emptyNode({ client, minutes, signal, report }: OperationContext, name: string): Promise<void> {
  if (!holds(await client.find<KubeNode>(`${PATHS.nodes}/${name}`), "Ready")) return markDrained(client, name);
  report(`Draining ${name}.`);
  await drain(client, name, minutes.drain * MINUTE_MS, signal);
}

/** Gate, backup, drain, and the gate again. After that the node's machine may be switched off. */
export async function prepareDeparture(
  context: OperationContext,
  departure: Departure,
  projectDir: string,
): Promise<void> {
  const { client, minutes } = context;
  const { name, alsoLeaving } = departure;
  const members = await readMembers(client);
  requireQuorum(members, departure);
  if (alsoLeaving.length > 0) await awaitTurn(context, departure);
  // A node that never came to vote holds nothing that etcd needs.
  if (!listVotingMembers(members).some((voter) => voter.name === name)) return emptyNode(context, name);

  await passGate(context, departure, minutes.ready);
  await takeBackup(context, { projectDir, reason: `before ${name} left etcd` });
  await emptyNode(context, name);
  try {
    await passGate(context, departure, minutes.drain);
  } catch (error) {
    await undoDrain(client, name).catch(() => undefined);
    throw error;
  }
}
