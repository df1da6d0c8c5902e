/** Logins, certificates and the registry are three resources that plan, refresh and fail in the same way. */
import { isDeepStrictEqual } from "node:util";
import type { Attributes, Declaration, State } from "../../../../model/attributes";
import { SiteError, describeCause } from "../../../../model/errors";
import { PROBE_MS } from "../../../../model/time";
import type { Topology } from "../../../../model/topology";
import { type AccessContext, createSteps, outlastRestarts } from "../../../../operations/access";
import { createOperationContext } from "../../../../operations/context";
import { isApiFailure } from "../../../../operations/health";
import { isAbsentFile } from "../../../../project/local-files";
import { type Change, type Resource, UNKNOWN, Unfinished, isKnown } from "../../../../provider/protocol/types";
import type { Session, SiteContext } from "../../../../provider/session";
import { type Summary, type accessAttributes, certificates, logins, registry } from "../../access/attributes";
import { deriveCertificates, deriveLogins } from "../../access/settings";
import { certificatesSubject } from "../access/certificates";
import { loginsSubject } from "../access/logins";
import { registrySubject } from "../access/registry";
import { type Subject, createDigest, listDifferences } from "../access/subject";
import { ClusterObjects } from "../client/objects";
import { requireClusterRuns } from "./cluster-power";

type Access<Settings> = State<typeof accessAttributes> & { settings: Settings };

const createDueTest =
  (now: Summary, wanted: Summary) =>
  (word: string): boolean =>
    listDifferences(now, wanted).some((key) => key.split(" ")[0] === word);

class AccessResource<Settings extends object, Wanted> {
  constructor(
    readonly declaration: Declaration,
    private readonly subject: Subject<Settings, Wanted>,
  ) {}

  /** A cluster that does not answer keeps what the state last knew of it. */
  readonly read = async (state: Access<Settings>, context: SiteContext): Promise<Access<Settings>> => {
    const found = await this.observe(state, context, PROBE_MS);
    if ("summary" in found) return { ...state, in_effect: found.summary };
    context.warn(
      `Whether ${this.subject.title} changed on the cluster was not checked`,
      `Its API fails: ${found.cause}. The plan goes by the last deploy.`,
    );
    return state;
  };

  /** It reads only files, since Terraform plans again during the apply and wants the same answer. */
  readonly plan = ({ prior, planned }: Change<Access<Settings>>, context: SiteContext): void => {
    const { subject } = this;
    const { settings, kubeconfig } = planned as Access<Settings> | Record<keyof Access<Settings>, typeof UNKNOWN>;
    Object.assign(planned, { unfinished: null, in_effect: UNKNOWN });
    if (settings === UNKNOWN || !isKnown<unknown>(settings)) return;
    let wanted: Wanted;
    try {
      wanted = subject.load(settings, context.provider.projectDir);
    } catch (error) {
      if (!(error instanceof SiteError && isAbsentFile(error))) throw error;
      // A machine that only plans may lack the secrets.
      context.warn(
        `The files of ${subject.title} were not compared`,
        `${error.summary} A deploy that changes them needs it.`,
      );
      if (prior && !prior.unfinished && isDeepStrictEqual(prior.settings, settings))
        Object.assign(planned, { in_effect: prior.in_effect });
      return;
    }
    const summary = kubeconfig === UNKNOWN ? undefined : subject.summarize(wanted, createDigest(kubeconfig));
    subject.validateChange?.(wanted, prior && summary ? createDueTest(prior.in_effect, summary) : () => true);
    if (summary) Object.assign(planned, { in_effect: summary });
  };

  readonly create = (planned: Access<Settings>, context: SiteContext): Promise<Access<Settings>> =>
    this.write(planned, undefined, context);

  /** A file that has only moved changes nothing on the cluster, which may be off. */
  readonly update = async (
    planned: Access<Settings>,
    prior: Access<Settings>,
    context: SiteContext,
  ): Promise<Access<Settings>> =>
    !prior.unfinished && isDeepStrictEqual(planned.in_effect, prior.in_effect)
      ? planned
      : this.write(planned, prior, context);

  readonly planDelete = async (state: Access<Settings>, context: SiteContext): Promise<void> => {
    const cluster = context.provider.cluster(state.cluster);
    if (!cluster || cluster.allow_destroy || cluster.keeps?.includes(this.declaration.type)) return;
    await requireClusterRuns(state.installation, this.subject.title, context);
  };

  /** When the configuration still has the resource, or has lost its cluster, it goes only because the cluster does. */
  readonly delete = async (state: Access<Settings>, context: SiteContext): Promise<void> => {
    const { subject } = this;
    const cluster = context.provider.cluster(state.cluster);
    if (!cluster || cluster.keeps?.includes(this.declaration.type)) return;
    const found = await this.observe(state, context, PROBE_MS);
    if ("summary" in found) {
      const isOurs = Object.keys(state.in_effect).length > 0 && !state.unfinished;
      return this.converge(subject.withdraw(state.settings), state, {
        ...context,
        adopt: isOurs,
        isDue: () => true,
        mayBeResumed: true,
      });
    }
    if (!cluster.allow_destroy) throw this.unreachable(found.cause);
    // Otherwise a dead cluster could not be reinstalled by a deploy that also removes a key.
    context.warn(
      `The cluster keeps ${subject.title}, because its API fails: ${found.cause}`,
      "If this cluster runs again, put the keys back, deploy, and remove them once more.",
    );
  };

  private async write(
    planned: Access<Settings>,
    prior: Access<Settings> | undefined,
    context: SiteContext,
  ): Promise<Access<Settings>> {
    const { subject } = this;
    const wanted = subject.load(planned.settings, context.provider.projectDir);
    const summary = subject.summarize(wanted, createDigest(planned.kubeconfig));
    const before = await this.observe(planned, context);
    if (!("summary" in before)) throw this.unreachable(before.cause);
    // The state knows of a change that was cut off, and the cluster of one that was made since the plan.
    const [byState, byCluster] = [
      createDueTest(prior?.in_effect ?? {}, summary),
      createDueTest(before.summary, summary),
    ];
    const mayBeResumed = prior?.unfinished === true;
    const isDue = (word: string): boolean => mayBeResumed || byState(word) || byCluster(word);
    try {
      await this.converge(wanted, planned, { ...context, adopt: prior !== undefined, isDue, mayBeResumed });
      const after = await this.observe(planned, context);
      if (!("summary" in after)) throw this.unreachable(after.cause);
      const undone = listDifferences(after.summary, summary);
      if (undone.length > 0) {
        throw new SiteError(
          `Something on the cluster has undone the change of ${subject.title}: ${undone.join(", ")}.`,
          "Look for another tool that manages the same objects, and deploy again.",
        );
      }
    } catch (error) {
      throw new Unfinished({ ...planned, in_effect: before.summary, unfinished: true }, error);
    }
    return { ...planned, in_effect: summary };
  }

  private converge(
    wanted: Wanted,
    state: Access<Settings>,
    context: SiteContext & Pick<AccessContext, "adopt" | "isDue" | "mayBeResumed">,
  ): Promise<void> {
    const operation = { ...context, ...createOperationContext(state, context), apiAddress: state.api_address };
    const steps = createSteps(this.subject.owner, operation);
    return outlastRestarts(() => this.subject.converge(wanted, steps), operation);
  }

  private async observe(
    state: Access<Settings>,
    { provider }: SiteContext,
    impatientMs?: number,
  ): Promise<{ summary: Summary } | { cause: string }> {
    const objects = new ClusterObjects(provider.kubernetes(state, impatientMs), this.subject.owner);
    try {
      return { summary: await this.subject.observe(objects, state.settings, createDigest(state.kubeconfig)) };
    } catch (error) {
      if (!isApiFailure(error)) throw error;
      return { cause: describeCause(error).replace(/\.$/, "") };
    }
  }

  private unreachable(cause: string): SiteError {
    return new SiteError(
      `The change of ${this.subject.title} cannot be made, because the cluster's API fails: ${cause}.`,
      "Run `okd-site start` and deploy again, or take that change back to deploy the others.",
    );
  }
}

export const accessResources = [
  new AccessResource(logins, loginsSubject),
  new AccessResource(certificates, certificatesSubject),
  new AccessResource(registry, registrySubject),
] as unknown as readonly Resource<Attributes, Session>[];

/** A plan only warns of an absent file. An install must not run for an hour before it needs that file. */
export function requireAccessFiles({ site, domain }: Topology, projectDir: string): void {
  const [loginSettings, certificateSettings] = [deriveLogins(site), deriveCertificates(site, domain)];
  if (loginSettings) loginsSubject.load(loginSettings, projectDir);
  if (certificateSettings) certificatesSubject.load(certificateSettings, projectDir);
}
