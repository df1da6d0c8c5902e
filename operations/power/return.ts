/** Waits for nodes whose machines were powered on, renews expired certificates, and lifts the cordons of `stop`. */
import { listed, moment } from "../../checks/words";
import { SiteError, describeCause } from "../../model/errors";
import { MINUTE_MS } from "../../model/time";
import { AccessError } from "../../net/credentials";
import { poll } from "../../net/retry";
import { CLIENT_SIGNER, type Csr, type KubeNode, PATHS, holds } from "../../systems/okd/kubernetes";
import { approve } from "../../systems/okd/live/client/approver";
import { readShutdownLimit } from "../../systems/okd/live/client/shutdown-limit";
import { isMaster, shortName } from "../../systems/okd/restart";
import { Requests, type ReturningNode, type Verdict, hasReportedSince } from "../../systems/okd/returning";
import { Unhealthy, isApiFailure, waitForHealth } from "../health";
import { readBootId } from "../new-boot";
import { type Machine, type PowerContext, isOff, isShutDown, readPower } from "./machines";
import { STOPPED, isMarked, release, tryToReleaseAll } from "./marks";

export interface ReturnRequest {
  /** These nodes are waited for, and only their requests are approved. */
  readonly awaited: readonly string[];
  /** This run started these VMs itself, at these times. Proxmox knows a start less exactly. */
  readonly startedAt?: ReadonlyMap<string, number>;
  /** A VM may ask for a new certificate for this long after its start. */
  readonly windowMinutes: number;
}

export interface ReturnOutcome {
  /** These nodes got a new client certificate. */
  readonly renewed: readonly string[];
  /** There is one line for each request that was left pending. */
  readonly refusals: readonly string[];
}

type Returning = ReturningNode & { readonly isMaster: boolean };

export function joinFacts(machines: readonly Machine[], found: readonly KubeNode[]): Returning[] {
  const objects = new Map(found.map((node) => [node.metadata.name, node]));
  return machines.map(({ node, power }) => {
    return {
      name: node.name,
      ip: node.ip,
      furtherIps: node.furtherIps,
      isMaster: isMaster(node),
      power,
      node: objects.get(node.name),
    };
  });
}

export async function bringBack(context: PowerContext, request: ReturnRequest): Promise<ReturnOutcome> {
  const { client, minutes, signal } = context;
  const wait = new Return(context, request);
  try {
    const isDone = await poll(async () => (await wait.look()) || undefined, minutes.ready * MINUTE_MS, signal);
    if (!isDone) throw await wait.explainFailure();
  } catch (error) {
    // After an interrupt the marks stay, so that the next deploy carries on. A node that is lost must not hold up each.
    if (wait.hasSeenApi) await tryToReleaseAll(client, { keepsMarks: signal.aborted });
    throw error;
  }
  if (wait.canBeHealthy) await awaitHealth(context);
  return wait.outcome;
}

/** The nodes are back, so a cluster that was unwell before it stopped is only reported. */
async function awaitHealth({ client, nodes, minutes, report, signal }: PowerContext): Promise<void> {
  const alsoLeaving = nodes.map(({ name }) => name);
  try {
    await waitForHealth(client, { alsoLeaving, timeoutMs: minutes.drain * MINUTE_MS, report, signal });
  } catch (error) {
    if (!(error instanceof Unhealthy)) throw error;
    report(`The cluster is not healthy yet: ${error.problems[0]?.message}. \`okd-site status\` follows it.`);
  }
}

class Return {
  /** The whole control plane is awaited, and nobody else keeps one of its nodes cordoned. */
  canBeHealthy = false;
  private readonly renewed = new Set<string>();
  private readonly said = new Set<string>();
  private refused: Verdict[] = [];
  private firstAnswerAt?: number;
  private missing: string[] = [];

  constructor(
    private readonly context: PowerContext,
    private readonly request: ReturnRequest,
  ) {}

  get hasSeenApi(): boolean {
    return this.firstAnswerAt !== undefined;
  }

  get outcome(): ReturnOutcome {
    return { renewed: [...this.renewed].sort(), refusals: this.refused.map(describeRefusal) };
  }

  /** Does what can be done now, and says whether all is done. The API comes and goes while a cluster starts. */
  async look(): Promise<boolean> {
    try {
      return await this.advance(await this.readMachines());
    } catch (error) {
      const isProxmox = error instanceof AccessError && error.kind !== "credentials" && error.kind !== "privilege";
      if (!isProxmox && !isApiFailure(error)) throw error;
      this.missing = [`${isProxmox ? "Proxmox" : "the API"} does not answer (${describeCause(error)})`];
      this.sayOnce(`Waiting for ${isProxmox ? "Proxmox" : "the cluster's API"}.`);
      return false;
    }
  }

  async explainFailure(): Promise<SiteError> {
    const { client, minutes, signal, now = Date.now } = this.context;
    const missing = listed(this.missing, 5);
    const again = "Run the same command again to carry on waiting";
    if (signal.aborted) return new SiteError(`The wait was interrupted: ${missing}.`, `${again}.`);
    const deadline = this.hasSeenApi ? await readShutdownLimit(client).catch(() => undefined) : undefined;
    const overdue =
      deadline !== undefined && deadline < now()
        ? [`The cluster had to be on again by ${moment(deadline)}. OKD does not promise that it recovers after that.`]
        : [];
    return new SiteError(
      `After ${minutes.ready} minutes, ${missing}.`,
      [
        ...overdue,
        ...this.outcome.refusals.map((line) => `Left pending: ${line}`),
        `Look at the nodes' consoles, and at \`okd-site status\`. ${again}, or raise timeouts.readyMinutes.`,
      ].join("\n"),
    );
  }

  private async readMachines(): Promise<Machine[]> {
    const machines = await readPower(this.context);
    // A host that cannot be asked may answer the next time.
    if (isShutDown(machines) && !machines.some(({ fault }) => fault))
      throw new SiteError(
        "The cluster cannot come back, because half of its control-plane VMs or more are off.",
        "Run `okd-site start`.",
      );
    return machines.map((machine) => {
      const { node, power } = machine;
      if (power.state !== "on") return machine;
      const since = Math.max(power.since, this.request.startedAt?.get(node.name) ?? -Infinity);
      return { ...machine, power: { ...power, since } };
    });
  }

  private async advance(machines: readonly Machine[]): Promise<boolean> {
    const { client, minutes, now = Date.now } = this.context;
    const { awaited, windowMinutes } = this.request;
    const found = await client.list<KubeNode>(PATHS.nodes);
    this.firstAnswerAt ??= performance.now();
    const requests = new Requests(await client.list<Csr>(PATHS.csrs));
    const all = joinFacts(machines, found);
    const verdicts = requests.decide(all, windowMinutes);
    const due = verdicts.filter(({ node, objection }) => !objection && awaited.includes(node));
    this.refused = verdicts.filter(({ objection }) => objection);
    for (const verdict of due) await this.approve(verdict);

    const lacking = all
      .filter(({ name }) => awaited.includes(name))
      .flatMap((each) => {
        const isServing = !requests.awaitsServingCertificate(each, now());
        const lack = this.describeLack(each, all) ?? (isServing ? undefined : "has no serving certificate");
        return lack ? [{ ...each, lack }] : [];
      });
    this.missing = lacking.map(({ name, lack }) => `${name} ${lack}`);
    this.canBeHealthy = all
      .filter((each) => each.isMaster)
      .every(({ name, node }) => awaited.includes(name) && (!node?.spec?.unschedulable || isMarked(node)));
    this.describeWait(lacking, machines);

    // Pods would crowd the first node that is back, so the cordons go together, unless a node takes too long.
    const isOverdue = performance.now() - this.firstAnswerAt > minutes.drain * MINUTE_MS;
    if (isOverdue || lacking.every(({ power }) => power.state === "physical")) {
      const back = found.filter(({ metadata }) => !lacking.some(({ name }) => name === metadata.name));
      await release(client, back);
    }
    return lacking.length === 0 && due.length === 0;
  }

  private async approve({ csr, node }: Verdict): Promise<void> {
    await approve(this.context.client, csr);
    const isClient = csr.spec.signerName === CLIENT_SIGNER;
    if (isClient) this.renewed.add(node);
    const kind = isClient ? "client" : "serving";
    this.context.report(`Approved a new ${kind} certificate for ${shortName(node)} (${csr.metadata.name}).`);
  }

  /** A Node still reads Ready from before the shutdown until the control plane has missed its heartbeats. */
  private describeLack({ name, node, power }: Returning, all: readonly Returning[]): string | undefined {
    if (power.state === "off") return "has no running VM";
    if (!node) return "has not joined";
    if (!holds(node, "Ready")) return "is not Ready";
    const masterStarts = all.flatMap((each) => (each.isMaster && each.power.state === "on" ? each.power.since : []));
    const since = power.state === "on" ? power.since : masterStarts.length > 0 ? Math.min(...masterStarts) : -Infinity;
    const oldBoot = this.request.startedAt?.has(name) ? STOPPED.read(node)?.bootId : undefined;
    const isFresh = hasReportedSince(node, since) && (oldBoot === undefined || oldBoot !== readBootId(node));
    return isFresh ? undefined : "has not reported since the start";
  }

  private describeWait(lacking: readonly Returning[], machines: readonly Machine[]): void {
    if (lacking.length > 0) this.sayOnce(`Waiting for ${listed(lacking.map(({ name }) => shortName(name)))}.`);
    for (const { name } of lacking.filter(({ power }) => power.state === "physical"))
      this.sayOnce(`${shortName(name)} is a physical machine. Power it on, if it is off.`);
    for (const { node, fault } of machines.filter(isOff))
      if (fault && lacking.some(({ name }) => name === node.name)) this.sayOnce(`${node.name}: ${fault}.`);
    // A request beside a stale Ready is approved a moment later, so it is no news.
    for (const verdict of this.refused)
      if (lacking.some(({ name, node }) => name === verdict.node && !holds(node, "Ready")))
        this.sayOnce(`Left pending: ${describeRefusal(verdict)}`);
  }

  private sayOnce(line: string): void {
    if (!this.said.has(line)) this.context.report(line);
    this.said.add(line);
  }
}

const describeRefusal = ({ csr, objection }: Verdict): string => `${csr.metadata.name}: ${objection}.`;
