/** One look at a site. Each question is asked at most once, however many checks want the answer. */
import type { Machine, Topology } from "../../model/topology";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { type Bootstrap, readBootstrap } from "../../systems/okd/live/client/progress";
import type { Deployment } from "./deployment";

/** What the site's machines hold now, and give up before their successors start. */
export interface Handover {
  /** The VMs that the plan removes. */
  readonly vmIds: ReadonlySet<number>;
  readonly addresses: ReadonlySet<string>;
  /** The full names of the machines that get another address. */
  readonly moving: ReadonlySet<string>;
}

export interface SurveyProps {
  readonly topology: Topology;
  /** Where the site's relative paths start. */
  readonly projectDir: string;
  readonly deployment: (survey: Survey) => Deployment | Promise<Deployment>;
  /** Hashes boot images of any size. */
  readonly deep?: boolean;
  /** Repeats failed calls, as a deploy does, where a passing hiccup must not stop one. */
  readonly patient?: boolean;
  /** Rules to switch off, besides the site's `skipChecks`. */
  readonly skip?: readonly string[];
  /** A deploy has just given up waiting, so whatever is still missing is overdue. */
  readonly timedOut?: boolean;
  /** For a plan on a deployed site. */
  readonly handover?: Handover;
  readonly now?: () => number;
}

/** A question about a site. The function itself is the key under which its answer is kept. */
export type Question<T> = (survey: Survey) => T;

export class Survey {
  readonly topology: Topology;
  /** For one probe of the network. */
  readonly probeMs: number;
  /** For one call to an API, some of which run a program to answer. Absent where calls are repeated. */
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

  /** A new look, with no answer kept. */
  again(): Survey {
    return new Survey(this.props);
  }
}

/** Undefined until the state holds a kubeconfig. */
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

/** Whether the bootstrap node has its work still ahead. The state learns of the end only at the next deploy. */
export async function needsBootstrap(survey: Survey): Promise<boolean> {
  const { install } = await survey.deployment();
  if (install && !install.bootstrapping) return false;
  return ["running", "unknown"].includes((await survey.ask(bootstrap)).state);
}

/** Of these machines, the ones that the site still needs. */
export async function needed<M extends Machine>(survey: Survey, machines: readonly M[]): Promise<M[]> {
  const withBootstrap = await survey.ask(needsBootstrap);
  return machines.filter(({ path }) => withBootstrap || path !== "bootstrap");
}
