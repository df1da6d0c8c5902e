/** A node that must be off for its move goes through a restart: drained, behind the health gate, and put back. */
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { PROBE_MS } from "../../model/time";
import type { Session, SiteContext } from "../../provider/session";
import type { node } from "../../systems/okd/attributes";
import { isOnlyMaster } from "../../systems/okd/restart";
import { createOperationContext } from "../context";
import { isUnfinished } from "../guards/control-plane";
import { storedResources } from "../guards/ownership";
import { planRestart, readNodes, restartNodes } from "../restart";
import { listDeployedNodes } from "../restart/machines";
import { RESTARTING } from "../restart/marks";
import type { RestartContext } from "../restart/node";
import { Pools } from "../restart/pools";
import { moveWhileOff } from ".";
import { type Escort, findQueuedMove, readMisplacement } from "./follower";

type Node = State<typeof node.attributes>;

const nodesKey = ({ installation }: Node): string[] => ["nodes", installation];

/** Also finds a node that has arrived, but that an interrupted run has not put back into service. */
export async function readNodeMisplacement(state: Node, session: Session): Promise<Node["misplaced"]> {
  if (!state.vm) return null;
  const [misplaced, nodes] = await Promise.all([
    readMisplacement(state, session),
    session.once(nodesKey(state), () => readNodes({ client: session.kubernetes(state, PROBE_MS) })),
  ]);
  const unfinished = nodes ? RESTARTING.read(nodes.get(state.name))?.isMove : state.misplaced?.unfinished;
  return unfinished ? { host: null, disks: {}, ...misplaced, unfinished } : misplaced;
}

async function createRestartContext(state: Node, context: SiteContext): Promise<RestartContext> {
  const { provider } = context;
  const operation = createOperationContext(state, context, state.vm?.proxmox);
  return {
    ...operation,
    nodes: listDeployedNodes(await storedResources(provider), state.installation),
    pools: Pools.connect(operation.topology, provider.projectDir),
    // A restart first finishes the nodes that an interrupted run has left, and those may have a move waiting too.
    findMove: ({ vm }) => {
      const request = vm && findQueuedMove(vm.id, provider);
      return request ? () => moveWhileOff(operation, vm.id, request) : undefined;
    },
  };
}

export function escortNode(state: Node, context: SiteContext): Escort {
  const open = async (): Promise<[RestartContext, RestartContext["nodes"]]> => {
    if (state.role === "bootstrap" || (await isUnfinished(state, context.provider))) {
      throw new SiteError(
        `${state.name} would have to be shut down for its move, and the cluster is still being installed. [cannot-migrate]`,
        "Finish the install first, or raise its generation to build it anew in that place.",
      );
    }
    const restart = await createRestartContext(state, context);
    return [restart, restart.nodes.filter(({ name }) => name === state.name)];
  };
  return {
    async checkShutdown() {
      const [restart, asked] = await open();
      // Terraform plans again during the apply, without a refresh. Other nodes may be away then, and the turn has a gate.
      if (context.provider.knows(nodesKey(state))) await planRestart(restart, asked);
      return isOnlyMaster(state, restart.nodes)
        ? "It is the only control-plane node, so the API is down until it is back."
        : "It is drained behind the health gate, and put back into service before the next VM moves.";
    },
    async prepare() {
      if (state.misplaced?.unfinished) await restartNodes(await createRestartContext(state, context), []);
    },
    async cycle() {
      await restartNodes(...(await open()), { isPatient: true });
    },
  };
}
