import type { State } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { valueAt } from "../../../../model/json";
import { hasLeftTimeServer } from "../../../../operations/time-servers";
import { type Planned, UNKNOWN, isKnown } from "../../../../provider/protocol/types";
import { firewallRules } from "../../attributes";
import { designRules } from "../../interfaces";
import { type RuleSet, allRules, findInstalledDomain, isTimeRule, keepRules } from "../../kept-rules";
import { markOn, uuidFor } from "../../ownership";
import { TABLES } from "../../tables";
import type { OpnsenseClient } from "../client/client";
import { readRows } from "../client/tables";
import { ownedObjects } from "./owned-objects";

type Rules = State<typeof firewallRules.attributes>;

/**
 * OPNsense would refuse an unknown interface only when the rule is saved. The rule's form lists the valid interfaces
 * and groups.
 */
async function requireInterfaces(client: OpnsenseClient, { rules }: Rules): Promise<void> {
  if (Object.keys(rules).length === 0) return;
  const choices = Object.keys(valueAt(await client.read("firewall/filter/get_rule"), "rule.interface") ?? {});
  const stray = Object.entries(rules).find(([, rule]) => !choices.includes(rule.interface));
  if (!stray || choices.length === 0) return;
  throw new SiteError(
    `OPNsense has no interface ${stray[1].interface}, which the pass rule ${stray[0]} is for. [missing-interface]`,
    `Use one of its identifiers: ${choices.join(", ")}.`,
  );
}

/** A value that is still unknown may hold rules. */
const isEmpty = ({ rules, kept }: Rules): boolean =>
  [rules, kept].every((set) => typeof set === "object" && Object.keys(set).length === 0);

const objects = ownedObjects(firewallRules, {
  service: () => "filter",
  // A site without pass rules needs no privilege for them.
  tables: (state) => (isEmpty(state) ? [] : [TABLES.rule]),
  design: (state, view) => designRules({ rules: allRules(state), peer: state.peer }, view),
  require: requireInterfaces,
  // The filter has no status of its own: the answer to loading it is the only evidence.
  notLive: () => Promise.resolve({}),
  activation: (client) => ({
    async activate() {
      const { status = "" } = await client.write<{ status?: string }>("firewall/filter/apply");
      if (status.trim().toLowerCase() === "ok") return;
      throw new SiteError(
        `OPNsense did not load the firewall rules: ${status.trim()}`,
        "Read System: Log Files: General on the firewall.",
      );
    },
  }),
});

export const firewallRulesResource: typeof objects = {
  ...objects,
  upgrades: { 1: (stored) => ({ ...stored, kept: {} }) },
  async read(state, context) {
    const client = context.provider.opnsense(state.opnsense);
    if (!client || Object.keys(state.kept).length === 0) return objects.read(state, context);
    // Deleting a kept rule on the firewall is how an operator says that no node needs it any more.
    const rows = await readRows(client, TABLES.rule);
    const isSaved = (key: string): boolean =>
      rows.some((row) => {
        const mark = markOn(TABLES.rule, row);
        return row.uuid === uuidFor(state.owner, TABLES.rule, key) || (mark?.owner === state.owner && mark.key === key);
      });
    // A rule that leaves `kept` here is left over on the firewall, so the plan removes it.
    const kept: Rules["kept"] = {};
    for (const [key, rule] of Object.entries(state.kept)) {
      const domain = findInstalledDomain(state);
      const isOver = isTimeRule(rule) && (await hasLeftTimeServer(domain, rule.destination, context.provider));
      if (isSaved(key) && !isOver) kept[key] = rule;
    }
    return objects.read({ ...state, kept }, context);
  },
  async plan(change, context) {
    const { prior, planned } = change;
    const wanted: Planned<Omit<RuleSet, "kept">> = { rules: planned.rules, lasting: planned.lasting };
    if (!prior || !wanted.lasting) planned.kept = {};
    else if (!isKnown(wanted)) planned.kept = UNKNOWN;
    else {
      const kept = keepRules(prior, wanted);
      planned.kept = kept;
      const domain = findInstalledDomain(wanted);
      const isManaged = context.provider.clusters().some((each) => each.domain === domain && each.manage_cluster);
      for (const [name, rule] of Object.entries(kept))
        context.warn(
          `The pass rule ${name} stays on OPNsense, although the site no longer asks for it`,
          `The installed nodes may still use port ${rule.port} of ${rule.destination}. Once none does, ${isManaged && isTimeRule(rule) ? "a deploy removes the rule" : "delete the rule on the firewall"}.`,
        );
    }
    await objects.plan(change, context);
  },
};
