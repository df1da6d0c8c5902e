/** Decides whether this state may write or remove an owner's objects. */
import type { State } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { sha256 } from "../../../../model/hash";
import { locateState } from "../../../../project/backend";
import type { Session } from "../../../../provider/session";
import type { ownedAttributes } from "../../attributes";
import type { Writer, Mark } from "../../ownership";
import { type Found, TAKE_OVER, classify, otherStateError, writerFor, isStillOurs, namesOwner } from "../../writers";

export type Owned = Omit<State<typeof ownedAttributes>, "state_id"> & { state_id: string | null };
type Writers = readonly (Writer | undefined)[];

/**
 * Returns the id for new resources. It is derived from where the state is kept, so a deploy that was killed before it
 * saved anything finds its objects again. Terraform starts a provider in the stack's folder.
 */
export function currentStateId(session: Session): string {
  return session.once(["state id"], () => sha256(locateState(process.cwd())).slice(0, 8));
}

export const stateIdFor = (session: Session, state: Owned): string => state.state_id ?? currentStateId(session);

/** Finds the constructs of the current configuration that declare the same objects. */
function findDeclarers(
  session: Session,
  { opnsense, owner }: Pick<Owned, "opnsense" | "owner">,
  service: string,
): string[] {
  const origin = (key: string): string | undefined => session.opnsense(key)?.endpoint.origin;
  return session
    .owners()
    .filter(
      ([, each]) => each.owner === owner && each.service === service && origin(each.opnsense) === origin(opnsense),
    )
    .map(([construct]) => construct);
}

/**
 * Finds the construct that takes over a resource's objects after a rename. Terraform may create it before or after the
 * delete.
 */
export function findSuccessor(session: Session, state: Owned, service: string): string | undefined {
  return state.construct ? findDeclarers(session, state, service).find((each) => each !== state.construct) : undefined;
}

export function requireSoleDeclarer(session: Session, state: Owned, service: string): void {
  const declarers = findDeclarers(session, state, service);
  if (declarers.length < 2) return;
  throw new SiteError(
    `${declarers.join(" and ")} have the same owner, ${state.owner}, and would overwrite each other's objects.`,
    "Give each its own owner.",
  );
}

/** Tells whether another resource of this same state wrote a row. */
export function isSibling(session: Session, state: Owned, service: string, { owner, writer }: Mark): boolean {
  if (writer && [stateIdFor(session, state), currentStateId(session)].includes(writer.stateId)) return true;
  return (!writer && !state.state_id) || findDeclarers(session, { ...state, owner }, service).length > 0;
}

/**
 * Throws unless `next` may write its owner's objects. `held` is the same resource in the state, if it had that owner.
 * `rewrites` tells whether it would change objects that exist.
 */
export function requireOwnership(
  session: Session,
  writers: Writers,
  { next, held, rewrites }: { next: Owned; held?: Owned; rewrites: boolean },
): Found | "held" {
  if (held && isStillOurs(writers, stateIdFor(session, held))) return "held";
  const found = classify(writers, writerFor(stateIdFor(session, next), next.construct));
  const isRefused = found === "foreign" || (found === "unsaved" && rewrites);
  if (!isRefused || namesOwner(process.env[TAKE_OVER], next.owner)) return found;
  throw otherStateError(next.owner, held ? "taken" : found === "foreign" ? "foreign" : "lost");
}
