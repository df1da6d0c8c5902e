/**
 * What a resource that follows a VM does to keep it in its place. bpg/proxmox would migrate all VMs at once, past the
 * health gate, and moves no disk of a running VM. So it ignores a VM's host and datastores, and the follower moves them.
 */
import { isDeepStrictEqual } from "node:util";
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { mapValues } from "../../model/json";
import { announceStep } from "../../net/progress";
import { type Planned, UNKNOWN, isKnown } from "../../provider/protocol/types";
import { type Session, type SiteContext, known } from "../../provider/session";
import type { moveAttributes, vmAttributes } from "../../systems/boot-host/attributes";
import type { VmSummary } from "../../systems/proxmox/live/client";
import { VmMover } from "../../systems/proxmox/live/client/moves";
import { CannotMove, isMisplaced, listDrives } from "../../systems/proxmox/moves";
import { findWantedDrive, isAnotherGuest } from "../../systems/proxmox/vm-changes";
import { findVm } from "../guards/existing-vm";
import { type MoveContext, type PowerCycle, cyclePower, moveVm } from ".";
import { type Examined, type MoveRequest, examineMove } from "./examine";

type Vm = State<typeof vmAttributes>;
export type Follower = State<typeof moveAttributes> & { readonly vm: Vm | null };

/** A plan starts from these values. */
export const NO_MOVE = { misplaced: null, cold_move: null } as const;

/** The ways in which a cluster's node differs from any other VM. */
export interface Escort {
  /** Throws if the VM may not be shut down now. Otherwise it says what happens to it, as a sentence. */
  checkShutdown(): Promise<string>;
  /** Runs in the VM's turn, before it moves. */
  prepare(): Promise<void>;
  readonly cycle: PowerCycle;
}

/** Tells where a refresh finds the VM, if that is not where it was put. HA may run its VMs wherever it likes. */
export async function readMisplacement({ vm }: Follower, session: Session): Promise<Follower["misplaced"]> {
  const found = vm && (await findVm(vm, session));
  if (!vm || !found || isAnotherGuest(vm.name, vm.hardware, found.config)) return null;
  // A person may have put the VM under HA.
  const isStray = async (): Promise<boolean> => !(await known(session.proxmox(vm.proxmox)).status(found)).ha?.managed;
  const host = found.node !== vm.proxmox_node && !vm.ha && (await isStray()) ? found.node : null;
  const disks = listDrives(found.config, { hardware: vm.hardware, movesCloudInit: false }).filter(isMisplaced);
  if (!host && disks.length === 0) return null;
  return { host, disks: Object.fromEntries(disks.map(({ slot, datastore }) => [slot, datastore])), unfinished: false };
}

function hasNewDatastore({ hardware: before }: Vm, { hardware: after }: Vm): boolean {
  const places = (hardware: Vm["hardware"]): object =>
    mapValues({ ...before.drives, ...after.drives }, (_, slot) => findWantedDrive(hardware, slot)?.datastore);
  return before.datastore !== after.datastore || !isDeepStrictEqual(places(before), places(after));
}

const isAsked = (prior: Vm, vm: Vm): boolean => prior.proxmox_node !== vm.proxmox_node || hasNewDatastore(prior, vm);

function createRequest(prior: Follower, vm: Vm, found: VmSummary, session: Session): MoveRequest {
  const changesHost = prior.vm?.proxmox_node !== vm.proxmox_node || (Boolean(prior.misplaced?.host) && !vm.ha);
  return {
    name: vm.name,
    host: changesHost ? vm.proxmox_node : found.node,
    hardware: vm.hardware,
    movesCloudInit: prior.vm?.hardware.datastore !== vm.hardware.datastore,
    skipsMemoryCheck: session
      .clusterKeys()
      .some((key) => session.topology(key)?.site.skipChecks.includes("low-memory")),
  };
}

function describeRoute({ move }: Examined, from: string): string {
  const moves = [...move.before, ...move.after].map(({ drive, to }) => `${drive.datastore} to ${to}`);
  const mapped = [...(move.migration?.datastores ?? [])].map((pair) => pair.join(" to "));
  const routes = new Set([...(move.migration ? [`${from} to ${move.migration.target}`] : []), ...moves, ...mapped]);
  return `from ${[...routes].join(" and from ")}`;
}

/** bpg/proxmox changes the VM before it moves, so what that change needs must be on its present host. */
async function requireChangeFits(prior: Vm, vm: Vm, found: VmSummary, session: Session): Promise<void> {
  const proxmox = known(session.proxmox(vm.proxmox));
  const [before, after] = [prior.hardware, vm.hardware];
  const lacks = async (path: string, key: string, id: string): Promise<boolean> =>
    !(await proxmox.get<Record<string, unknown>[]>(`/nodes/${found.node}/${path}`)).some(
      (row) => row[key] === id && row.enabled !== 0,
    );
  const refuse = (cause: string, remedy: string): CannotMove =>
    new CannotMove(vm.name, `the same deploy ${cause}, which ${found.node} does not have`, "move-in-two-steps", remedy);
  const addsDisk =
    after.disks_gib.length > before.disks_gib.length || (after.firmware === "uefi" && before.firmware !== "uefi");
  if (addsDisk && (await lacks("storage", "storage", after.datastore)))
    throw refuse(`gives it a new disk on ${after.datastore}`, "Deploy the move first, and the new disk after it.");
  if (after.bridge !== before.bridge && (await lacks("network?type=any_bridge", "iface", after.bridge)))
    throw refuse(`plugs it into ${after.bridge}`, "Give both hosts that bridge for the time of the move.");
}

/** For a plan that keeps the VM. It refuses a move that cannot work, and says what any other will do. */
export async function planMove(
  prior: Follower,
  planned: Planned<Follower>,
  context: SiteContext,
  escort?: Pick<Escort, "checkShutdown">,
): Promise<void> {
  const { provider } = context;
  const { vm } = planned;
  if (!prior.vm || !vm || vm === UNKNOWN || !isKnown<Vm>(vm)) return;
  const asked = isAsked(prior.vm, vm);
  const found = (asked || prior.misplaced) && (await findVm(vm, provider));
  if (!found) return;
  const request = createRequest(prior, vm, found, provider);
  const arrivals = provider.once(["arrivals", vm.proxmox, request.host], () => new Map<number, number>());
  const strayed = `${vm.name} has been moved outside Terraform`;
  try {
    const examined = await examineMove(known(provider.proxmox(vm.proxmox)), found, { ...request, arrivals });
    if (!examined) return;
    if (examined.move.migration) await requireChangeFits(prior.vm, vm, found, provider);
    const { coldReason } = examined.move;
    let how = vm.stays_off ? "It is off." : "It keeps running.";
    if (coldReason && !vm.stays_off) {
      how = `It must be off for that, because ${coldReason}. ${(await escort?.checkShutdown()) ?? "It is shut down, moved and started again."}`;
      planned.cold_move = UNKNOWN;
    }
    const route = describeRoute(examined, found.node);
    context.warn(
      asked ? `${vm.name} moves ${route}, with its disks` : `${strayed}, and moves back ${route} [vm-moved]`,
      asked ? how : `${how} To leave it there, name that place as its proxmoxNode or datastore.`,
    );
    for (const [summary, remedy] of examined.warnings) context.warn(summary, remedy);
  } catch (error) {
    // Someone may have emptied a host to repair it, which must not stop every other change.
    if (asked || prior.misplaced?.unfinished || !(error instanceof SiteError)) throw error;
    planned.misplaced = prior.misplaced;
    context.warn(`${strayed}, and stays there for now [vm-moved]`, `${error.summary}\n${error.remedy}`);
  }
}

interface Queue {
  last: Promise<unknown>;
  /** This names a VM whose move has failed. */
  failed?: string;
  /** The moves that wait or are under way, by the VM's id. */
  readonly requests: Map<number, MoveRequest>;
}

const findQueue = (session: Session): Queue =>
  session.once(["moves"], () => ({ last: Promise.resolve(), requests: new Map() }));

export const findQueuedMove = (id: number, session: Session): MoveRequest | undefined =>
  findQueue(session).requests.get(id);

const findFollowUps = (session: Session): Map<number, () => Promise<void>> =>
  session.once(["after moves"], () => new Map<number, () => Promise<void>>());

/** For a resource that Terraform applies before the follower. The work is dropped if this run does not move the VM. */
export function runAfterMove(id: number, session: Session, work: () => Promise<void>): void {
  findFollowUps(session).set(id, work);
}

/** Terraform updates resources side by side, so their moves wait here for their turn. The first failure stops the rest. */
export async function applyMove<F extends Follower>(
  planned: F,
  prior: F,
  { provider, signal }: SiteContext,
  escort?: Omit<Escort, "checkShutdown">,
): Promise<F> {
  const { vm } = planned;
  const done = { ...planned, cold_move: null };
  if (!vm || !prior.vm || planned.misplaced || !(isAsked(prior.vm, vm) || prior.misplaced)) return done;
  const proxmox = known(provider.proxmox(vm.proxmox));
  const context: MoveContext = { proxmox: () => proxmox, report: announceStep, signal };
  const request = createRequest(prior, vm, await new VmMover(proxmox, vm.id).locate(), provider);
  const queue = findQueue(provider);
  queue.requests.set(vm.id, request);
  const turn = queue.last.then(async () => {
    if (queue.failed)
      throw new SiteError(`${vm.name} stays where it is, because ${queue.failed} has not moved.`, "Deploy again.");
    try {
      await escort?.prepare();
      await moveVm(context, vm.id, request, escort?.cycle ?? (() => cyclePower(context, vm.id, request)));
    } catch (error) {
      queue.failed = vm.name;
      if (!signal.aborted) throw error;
      throw new SiteError(`The move of ${vm.name} was interrupted.`, "Deploy again to finish it.");
    } finally {
      provider.forget(["vms", vm.proxmox]);
      provider.forget(["config", vm.proxmox, vm.id]);
    }
  });
  queue.last = turn.catch(() => undefined);
  await turn;
  await findFollowUps(provider).get(vm.id)?.();
  return done;
}
