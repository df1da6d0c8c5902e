/** While a plan is applied, lets a replaced worker leave only once the one before it is Ready again. */
import { SiteError } from "../../model/errors";
import { listFurtherIps } from "../../model/node-network";
import { MINUTE_MS } from "../../model/time";
import { poll } from "../../net/retry";
import { listStates } from "../../project/stacks";
import { type Session, type SiteContext, known } from "../../provider/session";
import { cluster } from "../../systems/okd/attributes";
import { NO_DEADLINE } from "../../systems/okd/certificates";
import { joinWindow } from "../../systems/okd/csr";
import { Approver } from "../../systems/okd/live/client/approver";
import { type WantedNode, resolveSiteWanted, resolveWanted } from "../../systems/okd/node-settings/declared";
import type { Member } from "../departure";
import { diagnose } from "../diagnosis";
import { isServing } from "../drain";
import { storedResources } from "../guards/ownership";
import { prepareNode } from "../node-settings/nodes";

/** An absentee is a worker that has left the cluster to be rebuilt. */
export interface Absentee {
  readonly name: string;
  readonly ip: string;
  /** The time is absent until the worker's new machine is started. */
  readonly startedAt?: string;
}

/** The plan passes a ticket to the removal of each worker that takes turns with others. */
export interface Ticket {
  readonly ip: string;
  /** An earlier deploy left these workers unfinished. */
  readonly absentees: readonly Absentee[];
}

interface Turns {
  /** This promise settles when the last worker in the queue has had its turn. */
  last: Promise<unknown>;
  readonly absentees: Map<string, Absentee>;
  /** This names a worker that has not come back, so that the rest of the queue does not wait for it anew. */
  overdue?: string;
}

const PROBE_MS = 10_000;
/** Terraform gets this long to swap a drained worker's VM. The provider is not told when that fails. */
const SWAP_MINUTES = 10;

const turnsFor = ({ installation }: Member, session: Session): Turns =>
  session.once(["turns", installation], () => ({ last: Promise.resolve(), absentees: new Map() }));

/** The map holds the time at which this run started each node's machine. */
const starts = (session: Session): Map<string, string> => session.once(["starts"], () => new Map<string, string>());

export function issueTicket(ticket: Ticket, { memo }: SiteContext): void {
  memo.ticket = JSON.stringify(ticket);
}

export function noteStart(name: string, startedAt: string, session: Session): void {
  starts(session).set(name, startedAt);
}

/** A cluster that is made of single constructs has no topology, so its nodes return with the settings last applied. */
async function findWantedNode(name: string, member: Member, session: Session): Promise<WantedNode | undefined> {
  const topology = session.topology(member.cluster);
  if (topology) return session.once(["wanted", member.cluster], () => resolveSiteWanted(topology)).nodes.get(name);
  const stored = listStates(await storedResources(session), cluster).find(({ nodes }) => name in nodes);
  return resolveWanted([name], stored?.node_settings).nodes.get(name);
}

async function findFurtherIps(name: string, member: Member, session: Session): Promise<string[]> {
  const declared = session.topology(member.cluster)?.workers.find(({ fqdn }) => fqdn === name);
  if (declared) return listFurtherIps(declared.network);
  const stored = listStates(await storedResources(session), cluster).find(({ nodes }) => name in nodes);
  return stored?.nodes[name]?.further_ips ?? [];
}

/** Approves an absentee's certificate requests until it is Ready. The wait for the cluster starts too late for that. */
async function awaitReturn(name: string, waiting: Member, turns: Turns, context: SiteContext): Promise<void> {
  const { provider, signal } = context;
  const { minutes } = known(provider.cluster(waiting.cluster));
  const client = provider.kubernetes(waiting, PROBE_MS);
  const startedAt = (): string | undefined => starts(provider).get(name) ?? turns.absentees.get(name)?.startedAt;
  const hasReturned = async (): Promise<true | undefined> => {
    const [start, absentee] = [startedAt(), turns.absentees.get(name)];
    if (!start || !absentee) return undefined;
    const furtherIps = await findFurtherIps(name, waiting, provider);
    const expected = { ip: absentee.ip, furtherIps, window: joinWindow(start, minutes.csr_window) };
    const wanted = await findWantedNode(name, waiting, provider);
    const prepare = wanted && ((): Promise<void> => prepareNode(client, name, wanted, true));
    await new Approver(client, new Map([[name, expected]]), prepare).sweep();
    if (!(await isServing(client, name))) return undefined;
    // The node may have registered since the sweep, and the next worker's pods need its labels.
    await prepare?.();
    return true;
  };

  const isStarted = await poll(() => Promise.resolve(startedAt()), SWAP_MINUTES * MINUTE_MS, signal);
  // An API failure does not end the wait, since it may pass.
  if (isStarted && (await poll(() => hasReturned().catch(() => undefined), minutes.ready * MINUTE_MS, signal))) return;
  turns.overdue = name;
  const stays = `${waiting.name} stays as it is`;
  if (signal.aborted)
    throw new SiteError(`The wait for ${name} was interrupted, so ${stays}.`, "Deploy again to carry on.");
  if (!isStarted) {
    throw new SiteError(
      `After ${SWAP_MINUTES} minutes, the new VM of ${name} has not been started, so ${stays}.`,
      "Mend any other error and deploy again. If there is none, Terraform could not rebuild one worker while another waited: change one worker in each deploy, or leave -parallelism at 10.",
    );
  }
  const diagnosis = await diagnose({ ...waiting, boot_deadline: NO_DEADLINE }, provider, true);
  throw new SiteError(
    `After ${minutes.ready} minutes, the rebuilt ${name} is not Ready, so ${stays}.`,
    [...diagnosis, "Deploy again to carry on waiting, or raise timeouts.readyMinutes."].join("\n"),
  );
}

/** Runs `leave` in the worker's turn, or at once if the plan gave it no ticket. */
export async function takeTurn(worker: Member, context: SiteContext, leave: () => Promise<void>): Promise<void> {
  const { provider, memo } = context;
  if (typeof memo.ticket !== "string") return leave();
  const ticket = JSON.parse(memo.ticket) as Ticket;
  const turns = turnsFor(worker, provider);
  for (const each of ticket.absentees) if (!turns.absentees.has(each.name)) turns.absentees.set(each.name, each);
  const go = async (): Promise<void> => {
    await leave();
    turns.absentees.set(worker.name, { name: worker.name, ip: ticket.ip });
  };
  // A worker that is down goes at once: it serves nothing, and the others may be waiting for its rebuild.
  if (!(await isServing(provider.kubernetes(worker), worker.name))) return go();

  const turn = turns.last.then(async () => {
    if (turns.overdue)
      throw new SiteError(
        `${worker.name} stays as it is, because ${turns.overdue} has not come back.`,
        "Deploy again.",
      );
    for (const name of turns.absentees.keys())
      if (name !== worker.name) await awaitReturn(name, worker, turns, context);
    await go();
  });
  turns.last = turn.catch(() => undefined);
  return turn;
}
