/** This check compares the nodes' labels, taints and kernel arguments, and the routers' placement, with the site. */
import { CannotTell, type Problem, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { resolveSiteWanted } from "../../node-settings/declared";
import { readSettingsDrift } from "../client/settings-drift";
import { installedCluster } from "./health";

const DEPLOY = "Run `okd-site up`.";

export async function* findOtherSettings(survey: Survey): AsyncIterable<Problem> {
  const { topology } = survey;
  const { nodes, routers } = await readSettingsDrift(await survey.ask(installedCluster), resolveSiteWanted(topology));
  const problems = topology.nodes.flatMap(({ name, fqdn, path, vm }) => {
    const { faults = [], restartFor } = nodes.get(fqdn) ?? {};
    if (faults.length > 0) return [risk(path, `${name} ${faults.join(", and ")}.`, DEPLOY)];
    const fix = `Run \`okd-site restart ${vm ? "--pending" : `--node ${name}`}\`.`;
    return restartFor ? [risk(path, `${name} waits for a restart: kernel arguments ${restartFor}.`, fix)] : [];
  });
  if (routers.length > 0) problems.push(risk("pools", `The routers ${routers.join(", and ")}.`, DEPLOY));
  const failure = [...nodes.values()].find((node) => node.failure)?.failure;
  if (failure && problems.length === 0) throw new CannotTell(failure.summary);
  yield* problems;
}
