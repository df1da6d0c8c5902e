import { findLostState } from "../checks";
import { SiteError } from "../model/errors";
import { findInstallation, readSealedResources } from "../project/stacks";
import { createSurvey } from "./live";
import type { Target } from "./target";

/** Without its state, a deploy would install a second cluster over one that runs. The stack must be initialised. */
export async function requireStateIsNotLost({ project, stack, sites }: Target, skip: readonly string[]): Promise<void> {
  const resources = await readSealedResources(stack.dir);
  for (const site of sites.filter(({ topology }) => !findInstallation(resources, topology.domain))) {
    const [lost] = await findLostState(createSurvey(project, site, { skip }));
    if (lost) throw new SiteError(`${lost.message} Nothing was deployed. [${lost.rule}]`, lost.fix);
  }
}
