import { gate } from "../../../../checks";
import { deploymentAtBoot, deploymentAtStart } from "../../../../checks/survey/deployment";
import type { State } from "../../../../model/attributes";
import { createSurvey } from "../../../../operations/diagnosis";
import { requirePassed } from "../../../../operations/guards/gates";
import { requireSameCluster } from "../../../../operations/guards/ownership";
import { checkRoomForReinstall } from "../../../../operations/guards/reinstall";
import { type Resource, UNKNOWN } from "../../../../provider/protocol/types";
import type { Session, SiteContext } from "../../../../provider/session";
import { preflight } from "../../attributes";
import { deadlineAfter } from "../../certificates";
import { requireAccessFiles } from "./access";

type Preflight = State<typeof preflight.attributes>;

async function pass(planned: Preflight, context: SiteContext): Promise<Preflight> {
  const topology = context.provider.topology(planned.cluster);
  if (!topology) return planned;
  const { expect } = planned;
  if (!expect) requireAccessFiles(topology, context.provider.projectDir);
  const deployment = expect
    ? deploymentAtBoot(topology, { ...expect, bootstrapping: true, boot_deadline: deadlineAfter(expect.created_at) })
    : deploymentAtStart(topology);
  const survey = createSurvey(context.provider, topology, { deployment: () => deployment, patient: true, deep: true });
  const { findings } = await gate(survey, expect ? "boot" : "surroundings");
  requirePassed(findings, expect ? "the first node starts" : "anything is written", planned.cluster, context);
  return planned;
}

/**
 * This resource is a gate: what depends on it is not touched until its checks have passed once for this installation.
 */
export const preflightResource: Resource<typeof preflight.attributes, Session> = {
  declaration: preflight,
  // Everything else depends on this resource, so another cluster's file is refused before the rest is planned.
  async plan({ prior, planned: { identity }, replace }, context) {
    if (!prior || identity === UNKNOWN || identity.domain === UNKNOWN) return;
    requireSameCluster(prior.identity.domain, identity.domain, context.provider);
    if (prior.stage === "surroundings" && replace.has("identity")) await checkRoomForReinstall(prior.cluster, context);
  },
  create: pass,
  update: (planned, prior, context) =>
    planned.expect?.installation === prior.expect?.installation ? planned : pass(planned, context),
};
