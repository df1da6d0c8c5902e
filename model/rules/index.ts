import { distance } from "fastest-levenshtein";
import { type Finding, warning } from "../findings";
import type { Topology } from "../topology";
import { accessRules } from "./access";
import { addressRules } from "./addresses";
import { OFFLINE_RULES, ruleNamed, withoutSkipped } from "./catalog";
import { furtherNetworkRules } from "./further-networks";
import { installRules } from "./install";
import { limitRules } from "./limits";
import { LIVE_RULES } from "./live-catalog";
import { networkRules } from "./networks";
import { nodeRules } from "./nodes";
import { overrideRules } from "./overrides";
import { poolRules } from "./pools";
import { proxmoxRules } from "./proxmox";
import { pairRules } from "./pair";
import { releaseRules } from "./release";
import { serviceRules } from "./services";

const NAMES = Object.keys({ ...OFFLINE_RULES, ...LIVE_RULES });

/** An unknown name that resembles no rule is accepted, since it may belong to another version of the library. */
function* skipRules({ site }: Topology): Generator<Finding> {
  for (const [index, name] of site.skipChecks.entries()) {
    const path = `skipChecks.${index}`;
    const rule = ruleNamed(name);
    const guess = !NAMES.includes(name) && name.length > 6 && NAMES.find((each) => distance(each, name) <= 2);
    if (guess) yield warning("skip-checks", path, `${name} is not a rule.`, `Did you mean ${guess}?`);
    if (rule?.severity === "error" && !rule.overridable)
      yield warning("skip-checks", path, `${name} finds what cannot work, and stays on.`, "Remove it from the list.");
  }
}

/** Applies the offline rules to a site whose single values are valid. */
export function applyRules(topology: Topology): Finding[] {
  const groups = [
    addressRules,
    networkRules,
    furtherNetworkRules,
    nodeRules,
    poolRules,
    serviceRules,
    proxmoxRules,
    pairRules,
    releaseRules,
    installRules,
    overrideRules,
    limitRules,
    accessRules,
    skipRules,
  ];
  return withoutSkipped(
    groups.flatMap((rules) => [...rules(topology)]),
    topology.site.skipChecks,
  );
}
