/** A reinstall destroys the old cluster before its first gate runs, so the plan must find what would stop it there. */
import { CHECKS } from "../../checks";
import { examine } from "../../checks/examine";
import { deploymentAtStart } from "../../checks/survey/deployment";
import type { LiveRule } from "../../model/rules/live-catalog";
import { listStates } from "../../project/stacks";
import type { SiteContext } from "../../provider/session";
import { bootHost } from "../../systems/boot-host/attributes";
import { admission, node } from "../../systems/okd/attributes";
import { createSurvey } from "../diagnosis";
import { requirePassed } from "./gates";
import { storedResources } from "./ownership";

const TAKEN: readonly LiveRule[] = ["address-in-use", "mac-taken"];

/** Refuses an address or a MAC that a machine outside this state has. That includes bootstrap's, unused since the install. */
export async function checkRoomForReinstall(cluster: string, context: SiteContext): Promise<void> {
  const { provider } = context;
  const topology = provider.topology(cluster);
  const resources = await storedResources(provider);
  // Without the state, the old cluster's machines would be taken for someone else's.
  if (!topology || resources.length === 0) return;
  const [hosts, admitted] = [listStates(resources, bootHost), listStates(resources, admission)];
  const handover = {
    vmIds: new Set([...hosts, ...admitted, ...listStates(resources, node)].flatMap(({ vm }) => vm?.id ?? [])),
    addresses: new Set([...hosts.map(({ host }) => host), ...admitted.map(({ ip }) => ip)]),
    moving: new Set<string>(),
  };
  const survey = createSurvey(provider, topology, { deployment: () => deploymentAtStart(topology), handover });
  const checks = CHECKS.filter(([rule]) => TAKEN.includes(rule));
  requirePassed((await examine(survey, checks)).findings, "the cluster is installed anew", cluster, context);
}
