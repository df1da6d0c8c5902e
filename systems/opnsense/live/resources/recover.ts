/** This module proves that a set of objects on OPNsense is the site's, and writes nothing. */
import type { State } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { isDenied } from "../../../../net/credentials";
import { type SiteContext, known } from "../../../../provider/session";
import type { firewallRules, haproxy } from "../../attributes";
import { markOn } from "../../ownership";
import { type Step, reconcile } from "../../reconcile";
import { TABLES } from "../../tables";
import { findWriters } from "../../writers";
import { readRows } from "../client/tables";
import { loadView } from "../client/view";
import type { Kind } from "./kind";
import { type Owned, currentStateId } from "./ownership";
import { intentFor } from "./plan-change";

type Haproxy = State<typeof haproxy.attributes>;
type Rules = State<typeof firewallRules.attributes>;

/** These fields hold the addresses and MACs that tell one site's objects from those of another with the same name. */
const IDENTIFYING = ["server", "address", "bind", "subnet", "ip", "ip_address", "hwaddr", "hw_address"];

const AS_IT_RUNS = "Check opnsense.endpoint, and recover with the site file that was last deployed.";

function listMismatches(steps: readonly Step[]): string[] {
  return steps.flatMap(({ table, uuid, entry, fields }) => {
    // A row that would be made anew has its old fields in the step that removes it.
    const before = steps.find((step) => step.uuid === uuid && step.before)?.before;
    if (!fields || !before || !markOn(table, before)) return [];
    return IDENTIFYING.filter((field) => fields[field] && before[field] && fields[field] !== before[field]).map(
      (field) => `- The ${table.label} ${entry} has ${before[field]}, and the site has ${fields[field]}.`,
    );
  });
}

/** The state takes the id that the objects' marks name, so they are its own wherever it is kept from now on. */
export async function recoverObjects<S extends Owned>(
  kind: Kind<S>,
  declared: S,
  { provider: session }: SiteContext,
): Promise<S> {
  const client = known(session.opnsense(declared.opnsense));
  const tables = kind.tables(declared);
  const viewFor = await loadView(client, [...tables, ...(kind.consults ?? [])]);
  const intent = intentFor(kind, declared, viewFor);
  const writers = findWriters(declared.owner, tables, viewFor(""), intent.design.wanted);
  const place = `OPNsense at ${client.endpoint.origin}`;
  // Pass rules prove nothing, since a site may have had none so far.
  if (writers.length === 0 && intent.design.wanted.some(({ table }) => table !== TABLES.rule))
    throw new SiteError(`${place} has no object of ${declared.owner}. [not-this-site]`, AS_IT_RUNS);
  const mismatches = listMismatches(reconcile(tables, viewFor(""), intent, undefined, false).steps);
  if (mismatches.length > 0) {
    throw new SiteError(
      `${place} has objects of ${declared.owner} with other addresses than this site's. [not-this-site]`,
      [...mismatches.slice(0, 10), `${AS_IT_RUNS} If someone edited them by hand, undo that first.`].join("\n"),
    );
  }
  const ids = new Set(writers.flatMap((writer) => writer?.stateId ?? []));
  if (ids.size > 1) {
    throw new SiteError(
      `The objects of ${declared.owner} belong to ${ids.size} Terraform states. [other-state]`,
      "A deploy that was taking them over did not end. Repeat it from that state.",
    );
  }
  const [markedId] = ids;
  // What 0.1.0 wrote names no state. The next deploy marks it, as it would have with the lost state.
  return { ...declared, drift: {}, state_id: markedId ?? (writers.length > 0 ? null : currentStateId(session)) };
}

export async function recoverHaproxy(kind: Kind<Haproxy>, declared: Haproxy, context: SiteContext): Promise<Haproxy> {
  const services = await readRows(known(context.provider.opnsense(declared.opnsense)), TABLES.frontend);
  const servesOthers = services.some((row) => row.enabled === "1" && !markOn(TABLES.frontend, row));
  return { ...(await recoverObjects(kind, declared, context)), switched_on: !servesOthers };
}

/** The rules that an earlier deploy has kept for the installed nodes stay kept. */
export async function recoverRules(kind: Kind<Rules>, declared: Rules, context: SiteContext): Promise<Rules> {
  const client = known(context.provider.opnsense(declared.opnsense));
  const rows = await readRows(client, TABLES.rule).catch((error: unknown) => {
    // A site without pass rules needs no privilege for them.
    if (isDenied(error) && Object.keys(declared.rules).length === 0) return [];
    throw error;
  });
  const isLasting = (key: string): boolean => declared.lasting?.rules.includes(key.replace(/-to-.*/, "")) ?? false;
  const kept = rows.flatMap((row): [string, Rules["kept"][string]][] => {
    const mark = markOn(TABLES.rule, row);
    if (mark?.owner !== declared.owner || mark.key in declared.rules || !isLasting(mark.key)) return [];
    const { interface: on = "", protocol = "", source_net: source = "", destination_net: destination = "" } = row;
    return [[mark.key, { interface: on, protocol, source, destination, port: Number(row.destination_port) }]];
  });
  return recoverObjects(kind, { ...declared, kept: Object.fromEntries(kept) }, context);
}
