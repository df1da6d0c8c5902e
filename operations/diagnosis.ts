/** What `okd-site status` would say, for the error of a wait that has run out. */
import { status } from "../checks";
import { Survey, type SurveyProps } from "../checks/survey";
import { type Deployment, NOT_DEPLOYED, readDeployment } from "../checks/survey/deployment";
import { SiteError, describeCause } from "../model/errors";
import { describe } from "../model/findings";
import type { Topology } from "../model/topology";
import { findInstallation, readResources } from "../project/stacks";
import type { Session, SiteContext } from "../provider/session";
import { isBootstrapDone } from "../systems/okd/certificates";

/** What a resource knows of its cluster without the state. */
export interface Awaiting {
  readonly cluster: string;
  readonly installation: string;
  readonly kubeconfig: string;
  readonly boot_deadline: string;
  readonly nodes?: Readonly<Record<string, { readonly started_at: string }>>;
}

export function createSurvey(
  session: Session,
  topology: Topology,
  props: Omit<SurveyProps, "topology" | "projectDir">,
): Survey {
  const skip = process.env.OKD_SITE_SKIP_CHECKS?.split(/[\s,]+/);
  return new Survey({ topology, projectDir: session.projectDir, skip, ...props });
}

/** The provider runs in the stack's folder. Terraform stores its state only now and then, so that may lag behind. */
async function loadDeployment(known: Awaiting, topology: Topology): Promise<Deployment> {
  const { kubeconfig, boot_deadline, nodes = {} } = known;
  const resources = await readResources(process.cwd()).catch(() => []);
  const isCurrent = findInstallation(resources, topology.domain)?.id === known.installation;
  const stored = isCurrent ? readDeployment(resources, topology) : NOT_DEPLOYED;
  const starts = Object.entries(nodes).map(([name, { started_at }]) => [name, started_at] as const);
  return {
    ...stored,
    install: stored.install ?? { kubeconfig, boot_deadline, bootstrapping: !isBootstrapDone(boot_deadline) },
    started: new Map([...stored.started, ...starts]),
  };
}

/** One text for each finding. A cluster that belongs to no `OkdSite` gets none. */
export async function diagnose(known: Awaiting, session: Session, timedOut: boolean): Promise<string[]> {
  const topology = session.topology(known.cluster);
  if (!topology) return [];
  try {
    const survey = createSurvey(session, topology, { timedOut, deployment: () => loadDeployment(known, topology) });
    return (await status(survey)).findings.map(describe);
  } catch (error) {
    return [`No diagnosis could be made: ${describeCause(error)}`];
  }
}

export interface Wait {
  /** What has yet to happen, as a clause. */
  readonly missing?: string;
  readonly minutes: number;
  /** Its key under `timeouts`. */
  readonly limit: string;
  readonly notes?: readonly string[];
}

/** The error of a wait that was interrupted or has run out. */
export async function failedWait(
  known: Awaiting,
  { provider, signal }: SiteContext,
  { missing, minutes, limit, notes = [] }: Wait,
): Promise<SiteError> {
  const carryOn = "Nothing is lost: deploy again to carry on waiting";
  if (signal.aborted) return new SiteError(`The wait was interrupted: ${missing}.`, `${carryOn}.`);
  return new SiteError(
    `After ${minutes} minutes, ${missing}.`,
    [...(await diagnose(known, provider, true)), ...notes, `${carryOn}, or raise timeouts.${limit}.`].join("\n"),
  );
}
