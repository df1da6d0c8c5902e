/** The one gate before every step that takes a node away. It only reads. */
import { SiteError, describeCause } from "../model/errors";
import { Unreachable } from "../net/connect";
import { Untrusted } from "../net/http";
import { pollOften } from "../net/retry";
import { type HealthProblem, type HealthQuestion, findHealthProblems } from "../systems/okd/health";
import { type KubernetesClient, KubernetesError } from "../systems/okd/live/client/client";
import { readHealthFacts } from "../systems/okd/live/client/health";

export interface Health {
  readonly isHealthy: boolean;
  readonly problems: readonly HealthProblem[];
}

export interface GateOptions extends HealthQuestion {
  /** Starts the error, such as "master-0 is not restarted". @default - "NODE stays as it is" */
  readonly refusal?: string;
}

export interface WaitOptions extends GateOptions {
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
  /** Told what the wait is for, whenever that changes. */
  readonly report?: (line: string) => void;
}

const SHOWN = 6;

/** The gate's refusal. */
export class Unhealthy extends SiteError {
  constructor(
    readonly problems: readonly HealthProblem[],
    { node, refusal = node ? `${node} stays as it is` : "Nothing more is changed" }: GateOptions,
  ) {
    const lines = problems.slice(0, SHOWN).map(({ message, remedy }) => `- ${message}. ${remedy}`);
    if (problems.length > SHOWN) lines.push(`- And ${problems.length - SHOWN} more.`);
    super(
      `${refusal}, because the cluster is not healthy enough: ${problems[0]?.message}. [cluster-unhealthy]`,
      [...lines, "Then run the same command again."].join("\n"),
    );
  }
}

export function isApiFailure(error: unknown): boolean {
  return error instanceof Unreachable || error instanceof Untrusted || error instanceof KubernetesError;
}

/** Asks once. An API that fails is a problem like any other. */
export async function checkHealth(client: KubernetesClient, question: HealthQuestion = {}): Promise<Health> {
  try {
    const problems = findHealthProblems(await readHealthFacts(client), question);
    return { isHealthy: problems.length === 0, problems };
  } catch (error) {
    if (!isApiFailure(error)) throw error;
    const message = `The cluster's API fails: ${describeCause(error).replace(/\.$/, "")}`;
    const remedy = "Start the control-plane nodes that are off: the API stops once half of them are.";
    return { isHealthy: false, problems: [{ kind: "api", message, remedy }] };
  }
}

/** Asks once, and throws `Unhealthy` if the answer is no. */
export async function requireHealth(client: KubernetesClient, options: GateOptions = {}): Promise<void> {
  const { isHealthy, problems } = await checkHealth(client, options);
  if (!isHealthy) throw new Unhealthy(problems, options);
}

/** Asks until the answer is yes. Throws `Unhealthy` when the time is up or the signal is aborted. */
export async function waitForHealth(client: KubernetesClient, options: WaitOptions): Promise<void> {
  let problems: readonly HealthProblem[] = [];
  const ask = async (): Promise<true | undefined> => {
    const before = problems[0]?.message;
    ({ problems } = await checkHealth(client, options));
    const [first] = problems;
    if (first && first.message !== before) options.report?.(`Waiting for the cluster: ${first.message}.`);
    return first ? undefined : true;
  };
  if (!(await pollOften(ask, options.timeoutMs, options.signal))) throw new Unhealthy(problems, options);
}
