/** A state belongs to the clusters that it holds, and consent to destroy one unlocks no other. */
import { parse } from "yaml";
import { SiteError } from "../../model/errors";
import { valueAt } from "../../model/json";
import { poll } from "../../net/retry";
import { type Stored, readResources, listStates } from "../../project/stacks";
import type { Session } from "../../provider/session";
import { installation } from "../../systems/okd/attributes";

/** A stored resource records these facts about the cluster that it belongs to. */
export interface Owned {
  readonly cluster: string;
  readonly kubeconfig: string;
  readonly allow_destroy: boolean;
}

const REWRITE_MS = 1000;

/**
 * Returns the state as this run first read it. An empty one is read again, since a local state is empty for a moment
 * while Terraform rewrites it.
 */
export function storedResources(session: Session): Promise<Stored[]> {
  const read = async (): Promise<Stored[] | undefined> => {
    const resources = await readResources(process.cwd());
    return resources.length > 0 ? resources : undefined;
  };
  return session.once(["resources"], async () => (await poll(read, REWRITE_MS)) ?? []);
}

/**
 * Reads the cluster's full name from its kubeconfig. The key `cluster` cannot tell it, since every site file has the
 * same one.
 */
export function storedDomain({ kubeconfig }: Owned, session: Session): string {
  return session.once(["domain", kubeconfig], () => {
    const server = valueAt(parse(kubeconfig, { logLevel: "silent" }), "clusters.0.cluster.server");
    return new URL(String(server)).hostname.replace(/^api\./, "");
  });
}

/** Returns undefined when the cluster has left the configuration, even if another has taken its place. */
export function declaredCluster(state: Owned, session: Session): ReturnType<Session["cluster"]> {
  const settings = session.cluster(state.cluster);
  return settings?.domain === storedDomain(state, session) ? settings : undefined;
}

/** Only its own settings unlock a cluster that the stack declares. Any other is unlocked by a setting that names it. */
function findConsent(domain: string, session: Session): "given" | "withheld" | "unspoken" {
  const all = session.clusters();
  const own = all.filter((settings) => settings.domain === domain);
  const deciding = own.length > 0 ? own : all;
  if (own.some((each) => each.allow_destroy) || deciding.some((each) => each.allow_destroy_named === domain))
    return "given";
  return own.length > 0 ? "withheld" : "unspoken";
}

/** The configuration overrides the state, so that allowDestroy works on a cluster that can no longer be deployed to. */
export function mayDestroy(state: Owned, session: Session): boolean {
  const consent = findConsent(storedDomain(state, session), session);
  if (consent !== "unspoken") return consent === "given";
  return state.allow_destroy && session.cluster(state.cluster) === undefined;
}

/** This run has already refused another cluster's file for the clusters in this set. */
const refused = (session: Session): Set<string> => session.once(["other-cluster"], () => new Set<string>());

/**
 * Refuses a plan that would put the cluster `declared` in the place of the cluster `stored`, unless that one is
 * unlocked.
 */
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
 * This guards a resource of the cluster `stored` that the plan removes. If one cluster leaves the stack as a new one
 * arrives, the site file is the wrong one, whatever their constructs are called. The result is "refused" when this plan
 * has already failed for that reason.
 */
export async function checkNotDisplaced(stored: string, session: Session): Promise<"passed" | "refused"> {
  if (findConsent(stored, session) !== "unspoken") return "passed";
  const held = listStates(await storedResources(session), installation).map(({ identity }) => identity.domain);
  if (refused(session).has(stored)) return "refused";
  const newcomer = session.clusters().find(({ domain }) => !held.includes(domain));
  if (newcomer) requireSameCluster(stored, newcomer.domain, session);
  return "passed";
}
