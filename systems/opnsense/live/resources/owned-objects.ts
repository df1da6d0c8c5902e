/** This module reads, plans and applies a resource that stands for a set of objects on OPNsense. */
import { isDeepStrictEqual } from "node:util";
import type { Attributes, Declaration, State } from "../../../../model/attributes";
import { exclusively } from "../../../../net/lock";
import { type Planned, type Resource, UNKNOWN, isKnown } from "../../../../provider/protocol/types";
import { type Session, type SiteContext, known } from "../../../../provider/session";
import type { ownedAttributes } from "../../attributes";
import { reconcile } from "../../reconcile";
import { isPeerEntry } from "../../sync";
import { findWriters, onlyMarks } from "../../writers";
import { loadView } from "../client/view";
import type { Kind } from "./kind";
import { type Owned, currentStateId, requireOwnership } from "./ownership";
import { requireReadyPair, reviewPair } from "./pair-guard";
import { PeerUpdate, readPeerDrift } from "./peer";
import { type Transition, planChange, intentFor } from "./plan-change";
import { commit } from "./transaction";

/** Blanks the attributes that only steer the provider or concern the peer, which leaves those that the service runs. */
function withoutProviderSettings(state?: Owned): unknown {
  const drift = Object.entries(state?.drift ?? {}).filter(([entry]) => !isPeerEntry(entry));
  return (
    state && {
      ...state,
      adopt: null,
      opnsense: null,
      construct: null,
      state_id: null,
      lasting: null,
      peer: null,
      drift,
    }
  );
}

/** Another resource's sync may have saved the objects on such a peer, but no service there has loaded them. */
function isPeerBehind(next?: Owned, former?: Owned): boolean {
  return former !== undefined && (former.peer !== next?.peer || Object.keys(former.drift).some(isPeerEntry));
}

export function ownedObjects<A extends typeof ownedAttributes>(
  declaration: Declaration<A>,
  given: Kind<State<A>>,
): Resource<A, Session> & Required<Pick<Resource<A, Session>, "read" | "plan">> & { readonly kind: Kind<State<A>> } {
  type S = State<A> & Owned;
  const kind = given as Kind<S>;
  const owned = (state: State<A> | Planned<State<A>>): S => state as S;

  /** Lists the states of a transition. There are none when the resource leaves its service alone. */
  function listStates({ next, former }: Transition<S>): S[] {
    const states = [next, former].filter((state) => state !== undefined);
    return states.some((state) => kind.tables(state).length > 0) ? states : [];
  }

  async function reviewPeer(context: SiteContext, transition: Transition<S>): Promise<void> {
    const { provider } = context;
    const states = listStates(transition);
    const [state] = states;
    if (!state || !provider.opnsense(state.opnsense)) return;
    const pair = provider.pair(state.opnsense, kind.service(state));
    if (pair) return reviewPair(context, pair, states);
    const left = transition.former?.peer;
    if (!left) return;
    provider.once(["peer is left", left], () =>
      context.warn(
        `The peer at ${left} is no longer kept in step`,
        "It keeps the objects that it has, the virtual IPs included, until someone synchronizes the pair.",
      ),
    );
  }

  async function review(context: SiteContext, transition: Transition<S>): Promise<void> {
    const client = context.provider.opnsense(((transition.next ?? transition.former) as S).opnsense);
    if (!client) return;
    const { warnings } = await planChange(kind, context.provider, client, transition);
    for (const { summary, detail } of warnings) context.warn(summary, detail);
  }

  /** While values are unknown there is no design to compare, but the marks already tell whose the objects are. */
  async function reviewMarks(session: Session, { next, former, replaced }: Transition<S> & { next: S }): Promise<void> {
    const client = isKnown<unknown>([next.owner, kind.service(next)]) && session.opnsense(next.opnsense);
    if (!client) return;
    const tables = kind.tables(next);
    const writers = findWriters(next.owner, tables, (await loadView(client, tables))(""));
    const held = [former, replaced].find((each) => each?.owner === next.owner);
    requireOwnership(session, writers, { next, held, rewrites: false });
  }

  async function apply(session: Session, next: S | undefined, former: S | undefined): Promise<void> {
    const states = listStates({ next, former });
    const [state] = states;
    if (!state) return;
    const client = known(session.opnsense(state.opnsense));
    const pair = session.pair(state.opnsense, kind.service(state));
    await exclusively(client.endpoint.origin, async () => {
      client.forget();
      pair?.peer.forget();
      const { steps, intents, isInherited, isLeft } = await planChange(kind, session, client, { next, former });
      if (isLeft) return;
      if (pair) await requireReadyPair(session, pair, states);
      if (pair && next) await kind.requireOfPeer?.(pair.peer, next);
      const notLive = async (): Promise<Record<string, string>> => (next ? kind.notLive(client, next) : {});
      // An empty list of steps may still need a restart, since a killed run may have saved its objects without
      // activating them.
      const isRunning =
        steps.every(onlyMarks) &&
        (isInherited
          ? Object.keys(await notLive()).length === 0
          : isDeepStrictEqual(withoutProviderSettings(next), withoutProviderSettings(former)));
      const mustRestart = !isRunning || isPeerBehind(next, former);
      const peer = pair && new PeerUpdate(pair, { kind, next, former, intents, mustRestart });
      if (isRunning && steps.length === 0) return peer?.follow();
      const activation = kind.activation(client, next, former);
      await commit(client, steps, isRunning ? { ...activation, activate: async () => {} } : activation, notLive, peer);
    });
  }

  return {
    declaration,
    kind: given,
    async read(state, context) {
      const { provider } = context;
      const client = provider.opnsense(owned(state).opnsense);
      if (!client) return state;
      const tables = kind.tables(owned(state));
      const [viewFor, notLive] = await Promise.all([
        loadView(client, [...tables, ...(kind.consults ?? [])]),
        kind.notLive(client, owned(state)),
      ]);
      const intent = intentFor(kind, owned(state), viewFor);
      const { drift } = reconcile(tables, viewFor(""), intent, undefined, owned(state).adopt === true);
      // A peer that the objects have not been brought to yet has not drifted.
      const pair =
        owned(state).peer && tables.length > 0 && provider.pair(owned(state).opnsense, kind.service(owned(state)));
      const onPeer = pair
        ? await readPeerDrift(context, pair, { kind, state: owned(state), intents: { tables, next: intent } })
        : {};
      return { ...state, drift: { ...notLive, ...drift, ...onPeer } };
    },
    async plan({ prior, planned }, context) {
      const session = context.provider;
      const [draft, former] = [owned(planned), prior ? owned(prior) : undefined];
      Object.assign(draft, { drift: {}, state_id: former?.state_id ?? currentStateId(session) });
      // Terraform plans a replacement in two calls, and gives the second no prior state.
      const replaced = session.once(["planned from", declaration.type, draft.construct], () => former);
      if (isDeepStrictEqual(prior, planned)) return;
      const settled = Object.fromEntries(
        Object.entries(planned).filter(
          ([name, value]) => value !== UNKNOWN || (declaration.attributes as Attributes)[name]?.mode !== "computed",
        ),
      ) as Planned<State<A>>;
      const transition = { next: owned(settled), former, replaced };
      await reviewPeer(context, transition);
      await (isKnown<State<A>>(settled) ? review(context, transition) : reviewMarks(session, transition));
    },
    async planDelete(state, context) {
      await reviewPeer(context, { former: owned(state) });
      await review(context, { former: owned(state) });
    },
    async create(planned, { provider }) {
      await apply(provider, owned(planned), undefined);
      return planned;
    },
    async update(planned, prior, { provider }) {
      await apply(provider, owned(planned), owned(prior));
      return planned;
    },
    delete: (state, { provider }) => apply(provider, undefined, owned(state)),
  };
}
