/** These checks find out why the API does not answer. */
import { CannotTell, type Check, NotYet, fault, faultIf } from "../../../../checks/check";
import { type Survey, bootstrap, kubernetes } from "../../../../checks/survey";
import { duration, listed } from "../../../../checks/words";
import { Untrusted } from "../../../../net/http";
import { PATHS } from "../../kubernetes";
import { KubernetesClient, KubernetesError } from "../client/client";
import { type Wait, createWaitRater } from "./patience";
import { type Started, progress, startedNodes } from "./questions";

/** Lists the started nodes that may serve the API. */
async function servers(survey: Survey): Promise<Started[]> {
  const found = (await survey.ask(startedNodes)).filter(({ role }) => role !== "worker");
  if (found.length === 0) throw new NotYet();
  return found;
}

/** Returns the wait for the API once it has lasted too long. The installer itself allows it 20 minutes. */
async function overdueApiWait(survey: Survey): Promise<Wait | undefined> {
  const [nodes, { phase }, { install }] = await Promise.all([
    servers(survey),
    survey.ask(progress),
    survey.deployment(),
  ]);
  if (phase !== "waiting for the API") return undefined;
  if ((await survey.ask(bootstrap)).state !== "unknown")
    throw new CannotTell("The API answers, but fails to list the nodes or the operators.");
  if (!install?.bootstrapping) return { ms: 0, isError: true };
  return (await survey.ask(createWaitRater))(Math.min(...nodes.map(({ startedAt }) => startedAt)), [20, Infinity]);
}

async function certificateFailure(survey: Survey): Promise<Untrusted | undefined> {
  await servers(survey);
  if ((await survey.ask(progress)).phase !== "waiting for the API") return undefined;
  const failure: unknown = await (await survey.ask(kubernetes))?.find(PATHS.version).catch((error: unknown) => error);
  return failure instanceof Untrusted ? failure : undefined;
}

/** Finds the nodes whose API is healthy when it is asked directly, without the load balancer. */
async function healthyServers(survey: Survey): Promise<Started[]> {
  const [nodes, { install }] = await Promise.all([servers(survey), survey.deployment()]);
  // A healthy API answers "ok", which is no JSON, so the client throws an error with the status 200.
  const isOk = (error: unknown): boolean => error instanceof KubernetesError && error.status === 200;
  const answers = await Promise.all(
    nodes.map(({ ip }) =>
      new KubernetesClient(install?.kubeconfig ?? "", ip, survey.probeMs).request("GET", "/readyz").catch(isOk),
    ),
  );
  return nodes.filter((_, index) => answers[index]);
}

export const foreignCluster: Check = {
  gates: [],
  twice: true,
  async *findProblems(survey) {
    const failure = await survey.ask(certificateFailure);
    if (!failure) return;
    yield fault(
      "network.apiVip",
      `${survey.topology.apiVip}:6443 presents a certificate that this installation's kubeconfig does not accept (${failure.message}).`,
      /EXPIRED|NOT_YET/.test(failure.message)
        ? "Compare the clocks here and on the nodes. A cluster that was long switched off renews it some minutes after it starts."
        : "Look for a machine of an earlier attempt that still answers there, or a load balancer that ends TLS.",
    );
  },
};

export const poolMissesMember: Check = {
  gates: [],
  twice: true,
  async *findProblems(survey) {
    const wait = await survey.ask(overdueApiWait);
    const nodes = wait ? await survey.ask(healthyServers) : [];
    if (!wait || nodes.length === 0) return;
    yield faultIf(
      wait.isError,
      "loadBalancer",
      `The API is healthy on ${listed(nodes.map(({ name, ip }) => `${name} (${ip})`))}, and does not answer at ${survey.topology.apiVip}:6443.`,
      "See that the pools of 6443 and 22623 hold those addresses, and that the load balancer's health checks reach them.",
    );
  },
};

export const apiDown: Check = {
  gates: [],
  twice: true,
  async *findProblems(survey) {
    const wait = await survey.ask(overdueApiWait);
    if (!wait || (await survey.ask(certificateFailure)) || (await survey.ask(healthyServers)).length > 0) return;
    const [state, [first]] = await Promise.all([survey.ask(bootstrap), servers(survey)]);
    const cause = state.state === "unknown" ? ` (${state.cause})` : "";
    yield faultIf(
      wait.isError,
      "network.apiVip",
      `${wait.ms > 0 ? `${duration(wait.ms)} after the start, the` : "The"} API answers neither at ${survey.topology.apiVip}:6443${cause} nor on any node.`,
      first?.role === "bootstrap"
        ? journalHint(survey)
        : `See that most of the control plane is running, then read \`ssh core@${first?.ip} journalctl -b -u kubelet\`.`,
    );
  },
};

export function journalHint({ topology }: Survey): string {
  return `\`okd-site status\` reads the journal of the bootstrap node, core@${topology.site.bootstrap.ip}. To ask others, post what \`okd-site status --report report.md\` writes.`;
}
