/** These checks compare a cluster's logins, certificates and registry with the site. */
import { randomUUID } from "node:crypto";
import { type Check, type Checks, type Problem, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listed } from "../../../../checks/words";
import type { NOTE_RULES } from "../../../../model/rules/live-catalog";
import { REGISTRY, isRunning } from "../../access/registry";
import { deriveCertificates, deriveLogins, deriveStorage } from "../../access/settings";
import { certificatesSubject } from "../access/certificates";
import { loginsSubject } from "../access/logins";
import { registrySubject } from "../access/registry";
import { type Subject, createDigest, listDifferences } from "../access/subject";
import { ClusterObjects } from "../client/objects";
import { installedCluster } from "./health";

async function* compare<S, W>(
  survey: Survey,
  path: string,
  subject: Subject<S, W>,
  settings: S | undefined,
): AsyncIterable<Problem> {
  if (!settings) return;
  const objects = new ClusterObjects(await survey.ask(installedCluster), subject.owner);
  const digest = createDigest(randomUUID());
  const wanted = subject.summarize(subject.load(settings, survey.props.projectDir), digest);
  const differing = listDifferences(wanted, await subject.observe(objects, settings, digest));
  if (differing.length > 0)
    yield risk(
      path,
      `The site and the cluster differ in ${subject.title}: ${listed(differing)}.`,
      "Run `okd-site up`.",
    );
}

export const accessDiffers: Check = {
  gates: [],
  applies: ({ site, domain }) => Boolean(deriveLogins(site) ?? deriveCertificates(site, domain) ?? deriveStorage(site)),
  async *findProblems(survey) {
    const { site, domain } = survey.topology;
    yield* compare(survey, "registry", registrySubject, deriveStorage(site));
    yield* compare(survey, "identityProviders", loginsSubject, deriveLogins(site));
    yield* compare(survey, "certificates", certificatesSubject, deriveCertificates(site, domain));
  },
};

export const noteChecks: Checks<typeof NOTE_RULES> = {
  "registry-off": {
    gates: [],
    async *findProblems(survey) {
      const config = await new ClusterObjects(await survey.ask(installedCluster), registrySubject.owner).get(REGISTRY);
      if (!config || isRunning(config)) return;
      yield risk(
        "registry",
        "The image registry has no storage, so a build cannot push its image.",
        survey.topology.site.registry ? "Run `okd-site up`." : "Set registry.storage.",
      );
    },
  },
};
