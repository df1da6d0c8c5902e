/** This check reports what would make the health gate refuse, before a step that needs the gate is tried. */
import { CannotTell, type Check, NotYet, risk } from "../../../../checks/check";
import { type Survey, kubernetes } from "../../../../checks/survey";
import { excerpt } from "../../../../checks/words";
import { type HealthFacts, findHealthProblems } from "../../health";
import { holds } from "../../kubernetes";
import type { KubernetesClient } from "../client/client";
import { readHealthFacts } from "../client/health";
import { progress } from "./questions";

/** Returns the client of a cluster that has been installed. */
export async function installedCluster(survey: Survey): Promise<KubernetesClient> {
  const [client, { phase, version }, { install }] = await Promise.all([
    survey.ask(kubernetes),
    survey.ask(progress),
    survey.deployment(),
  ]);
  if (client && holds(version, "Available")) return client;
  if (phase === "waiting for the API" && !install?.bootstrapping)
    throw new CannotTell("The cluster's API does not answer.");
  throw new NotYet();
}

export async function healthFacts(survey: Survey): Promise<HealthFacts> {
  return readHealthFacts(await survey.ask(installedCluster));
}

export const clusterUnhealthy: Check = {
  gates: [],
  async *findProblems(survey) {
    for (const { kind, message, remedy, mayPass } of findHealthProblems(await survey.ask(healthFacts))) {
      // Other rules report a lost node and a stale member.
      if (mayPass || kind === "node" || kind === "member") continue;
      yield risk("", `${excerpt(message)}. Until that is mended, no other node is restarted or removed.`, remedy);
    }
  },
};
