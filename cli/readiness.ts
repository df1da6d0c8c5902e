/** A deploy waits only for the nodes that it adds, so `up` looks at all of them before it reports success. */
import { status } from "../checks";
import { type Survey, kubernetes } from "../checks/survey";
import { excerpt, listed } from "../checks/words";
import { SiteError, describeCause } from "../model/errors";
import { describe } from "../model/findings";
import type { Node } from "../model/topology";
import { type KubeNode, PATHS, findCondition, holds } from "../systems/okd/kubernetes";
import { printable } from "./output";

interface Unready {
  readonly node: Node;
  /** What the API says, or why it says nothing. */
  readonly cause: string;
}

async function findUnready(survey: Survey): Promise<Unready[]> {
  const { masters, workers, apiVip } = survey.topology;
  const declared = [...masters, ...workers];
  const client = await survey.ask(kubernetes);
  let joined: KubeNode[];
  try {
    joined = (await client?.list<KubeNode>(PATHS.nodes)) ?? [];
  } catch (error) {
    return declared.map((node) => ({
      node,
      cause: `the API at ${apiVip}:6443 does not answer (${describeCause(error)})`,
    }));
  }
  return declared.flatMap((node) => {
    const found = joined.find(({ metadata }) => metadata.name === node.fqdn);
    if (holds(found, "Ready")) return [];
    const message = excerpt(findCondition(found, "Ready")?.message) || "its kubelet has reported nothing";
    return [{ node, cause: found ? message : "the cluster has no such Node" }];
  });
}

/** Throws unless every declared node is Ready, with the diagnosis of `status`. */
export async function requireReadyNodes(survey: Survey): Promise<void> {
  if ((await findUnready(survey)).length === 0) return;
  const { findings, drift } = await status(survey);
  // The diagnosis takes a moment, in which a load balancer that the deploy restarted comes back.
  const unready = await findUnready(survey.again());
  if (unready.length === 0) return;
  const names = (entries: readonly Unready[]): string => listed(entries.map(({ node }) => node.name));
  const causes = [...new Set(unready.map(({ cause }) => cause))].map(
    (cause) => `${names(unready.filter((each) => each.cause === cause))}: ${cause}`,
  );
  throw new SiteError(
    `The deploy of ${survey.topology.domain} is done, but ${names(unready)} ${unready.length > 1 ? "are" : "is"} not Ready.`,
    printable(
      [...causes, ...[...findings, ...drift].map(describe), "`okd-site status --watch` follows the nodes."].join("\n"),
    ),
  );
}
