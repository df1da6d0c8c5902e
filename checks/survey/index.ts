/** A survey is one look at a site. It asks each question at most once, however many checks want the answer. */
import type { Machine, Topology } from "../../model/topology";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { type Bootstrap, readBootstrap } from "../../systems/okd/live/client/progress";
import type { Deployment } from "./deployment";

/** A handover lists what the site's machines hold now, and give up before their successors start. */
export interface Handover {
  /** The plan removes these VMs. */
  readonly vmIds: ReadonlySet<number>;
  readonly addresses: ReadonlySet<string>;
  /** The machines with these full names get another address. */
  readonly moving: ReadonlySet<string>;
}

export interface SurveyProps {
  readonly topology: Topology;
  /** The site's relative paths start in this folder. */
  readonly projectDir: string;
  readonly deployment: (survey: Survey) => Deployment | Promise<Deployment>;
  /** If this is true, boot images of any size are hashed. */
  readonly deep?: boolean;
  /** If this is true, failed calls are repeated, so that a brief fault does not stop a deploy. */
  readonly patient?: boolean;
  /** These rules are switched off, besides the site's `skipChecks`. */
  readonly skip?: readonly string[];
  /** If this is true, a deploy has just given up waiting, so whatever is still missing is overdue. */
  readonly timedOut?: boolean;
  /** Only a plan on a deployed site has a handover. */
  readonly handover?: Handover;
  readonly now?: () => number;
}

/** A question finds out one thing about a site. The function itself is the key under which its answer is kept. */
export type Question<T> = (survey: Survey) => T;

export class Survey {
  readonly topology: Topology;
  /** This limit applies to one probe of the network. */
  readonly probeMs: number;
  /** This limit applies to one API call, which may run a program to answer. It is absent where calls are repeated. */
  readonly callMs?: number;
  readonly now: () => number;
  private readonly answers = new Map<Question<unknown>, unknown>();

  constructor(readonly props: SurveyProps) {
    this.topology = props.topology;
    this.now = props.now ?? (() => Date.now());
    const given = Number(process.env.OKD_SITE_CHECK_SECONDS) * 1000;
    this.probeMs = given > 0 ? given : props.patient || props.timedOut ? 9000 : 3000;
    this.callMs = props.patient ? undefined : 2 * this.probeMs;
  }

  ask<T>(question: Question<T>): T {
    if (!this.answers.has(question)) this.answers.set(question, question(this));
    return this.answers.get(question) as T;
  }

  async deployment(): Promise<Deployment> {
    return this.ask(this.props.deployment);
  }

  /** Returns a new survey of the same site, with no answer kept. */
  again(): Survey {
    return new Survey(this.props);
  }
}

/** Returns undefined until the state holds a kubeconfig. */
export async function kubernetes(survey: Survey): Promise<KubernetesClient | undefined> {
  const kubeconfig = (await survey.deployment()).install?.kubeconfig;
  return kubeconfig
    ? new KubernetesClient(kubeconfig, survey.topology.apiVip, survey.callMs ?? survey.probeMs)
    : undefined;
}

export async function bootstrap(survey: Survey): Promise<Bootstrap> {
  const client = await survey.ask(kubernetes);
  return client ? readBootstrap(client) : { state: "unknown", cause: "the state holds no kubeconfig" };
}

/**
 * Tells whether the bootstrap node is still needed. It asks the cluster, since the state learns that only at the next
 * deploy.
 */
export async function needsBootstrap(survey: Survey): Promise<boolean> {
  const { install } = await survey.deployment();
  if (install && !install.bootstrapping) return false;
  return ["running", "unknown"].includes((await survey.ask(bootstrap)).state);
}

/** Keeps the machines that the site still needs, which leaves out a bootstrap node that has done its work. */
export async function needed<M extends Machine>(survey: Survey, machines: readonly M[]): Promise<M[]> {
  const withBootstrap = await survey.ask(needsBootstrap);
  return machines.filter(({ path }) => withBootstrap || path !== "bootstrap");
}
