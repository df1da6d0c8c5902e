/** Some pass rules stay after the site file has dropped them, because the installed nodes still use them. */
import type { State } from "../../model/attributes";
import type { firewallRules } from "./attributes";

export type RuleSet = Pick<State<typeof firewallRules.attributes>, "rules" | "lasting" | "kept">;
type Rules = State<typeof firewallRules.attributes>["rules"];
type Rule = Rules[string];

/** Returns every rule that the firewall is to have, the kept ones included. */
export const allRules = ({ rules, kept }: Pick<RuleSet, "rules" | "kept">): Rules => ({ ...kept, ...rules });

const opensSameService = (a: Rule, b: Rule): boolean =>
  a.destination === b.destination && a.port === b.port && a.protocol === b.protocol;

export const isTimeRule = ({ protocol, port }: Rule): boolean => protocol === "UDP" && port === 123;

/** The name of an install starts with its cluster's domain. */
export const findInstalledDomain = ({ lasting }: Pick<RuleSet, "lasting">): string =>
  lasting?.install.split(" ")[0] ?? "";

/** Returns the rules to keep. A state that 0.1.0 wrote names no install, and counts as the same install. */
export function keepRules(prior: RuleSet, { rules, lasting }: Omit<RuleSet, "kept">): Rules {
  if (!lasting || (prior.lasting && prior.lasting.install !== lasting.install)) return {};
  const used = [
    ...Object.entries(prior.kept),
    ...Object.entries(prior.rules).filter(([name]) => lasting.rules.includes(name)),
  ];
  const kept = used
    .filter(([, rule]) => !Object.values(rules).some((each) => opensSameService(each, rule)))
    .map(([name, rule]): [string, Rule] => [
      name in rules ? `${name}-to-${rule.destination}` : name,
      { ...rule, interface: lasting.interface },
    ]);
  return Object.fromEntries(kept);
}
