/** A state belongs to the clusters that it holds, and consent to destroy one unlocks no other. */
import { parse } from "yaml";
import { SiteError } from "../../model/errors";
import { valueAt } from "../../model/json";
import { poll } from "../../net/retry";
import { type Stored, readResources, listStates } from "../../project/stacks";
import type { Session } from "../../provider/session";
import { installation } from "../../systems/okd/attributes";

/** What a stored resource says of the cluster that it belongs to. */
export interface Owned {
  readonly cluster: string;
  readonly kubeconfig: string;
  readonly allow_destroy: boolean;
}

const REWRITE_MS = 1000;

/** The state as it was first read in this run. While Terraform rewrites a local state, it reads as empty for a moment. */
export function storedResources(session: Session): Promise<Stored[]> {
  const read = async (): Promise<Stored[] | undefined> => {
    const resources = await readResources(process.cwd());
    return resources.length > 0 ? resources : undefined;
  };
  return session.once(["resources"], async () => (await poll(read, REWRITE_MS)) ?? []);
}

/** The cluster's full name. The key `cluster` cannot tell it, since every site file has the same one. */
export function storedDomain({ kubeconfig }: Owned, session: Session): string {
  return session.once(["domain", kubeconfig], () => {
    const server = valueAt(parse(kubeconfig, { logLevel: "silent" }), "clusters.0.cluster.server");
    return new URL(String(server)).hostname.replace(/^api\./, "");
  });
}

/** Undefined when the cluster has left the configuration, even if another has taken its place. */
export function declaredCluster(state: Owned, session: Session): ReturnType<Session["cluster"]> {
  const settings = session.cluster(state.cluster);
  return settings?.domain === storedDomain(state, session) ? settings : undefined;
}

/** A cluster that the stack declares speaks for itself. Any other can be unlocked by name. */
function findConsent(domain: string, session: Session): "given" | "withheld" | "unspoken" {
  const all = session.clusters();
  const own = all.filter((settings) => settings.domain === domain);
  const speakers = own.length > 0 ? own : all;
  if (own.some((each) => each.allow_destroy) || speakers.some((each) => each.allow_destroy_named === domain))
    return "given";
  return own.length > 0 ? "withheld" : "unspoken";
}

/** The configuration decides, so that allowDestroy works on a cluster that can no longer be deployed to. */
export function mayDestroy(state: Owned, session: Session): boolean {
  const consent = findConsent(storedDomain(state, session), session);
  if (consent !== "unspoken") return consent === "given";
  return state.allow_destroy && session.cluster(state.cluster) === undefined;
}

/** The clusters for which this run has refused another's file. */
const refused = (session: Session): Set<string> => session.once(["other-cluster"], () => new Set<string>());

/** For a plan that would put the cluster `declared` in the place of the cluster `stored`. */
export function requireSameCluster(stored: string, declared: string, session: Session): void {
  if (stored === declared || findConsent(stored, session) === "given") return;
  refused(session).add(stored);
  throw new SiteError(
    `This state holds ${stored}, this file is ${declared}. [other-cluster]`,
    [
      `The plan would destroy ${stored} and all its disks. A cluster cannot be renamed.`,
      `To keep both sites, give each its own state: another folder, or another OKD_SITE_STACK for ${declared}.`,
      `To destroy ${stored} and install ${declared} in its place, set allowDestroy: ${stored}`,
    ].join("\n"),
  );
}

/**
 * For a resource of the cluster `stored` that the plan removes. A cluster that leaves the stack as a new one arrives is
 * the wrong file, whatever their constructs are called. "refused": this plan has already failed for that reason.
 */
export async function checkNotDisplaced(stored: string, session: Session): Promise<"passed" | "refused"> {
  if (findConsent(stored, session) !== "unspoken") return "passed";
  const held = listStates(await storedResources(session), installation).map(({ identity }) => identity.domain);
  if (refused(session).has(stored)) return "refused";
  const newcomer = session.clusters().find(({ domain }) => !held.includes(domain));
  if (newcomer) requireSameCluster(stored, newcomer.domain, session);
  return "passed";
}
