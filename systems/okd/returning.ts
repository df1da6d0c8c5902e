/**
 * Decides whether a node is back after it was off, and which of its certificate requests may be approved.
 * A client request for an existing Node hands out that node's identity, and anyone who reaches port 22623 can send one.
 */
import { type NodeAddresses, objectionToForm, parseRequest } from "./csr";
import {
  CLIENT_SIGNER,
  type Csr,
  type KubeNode,
  findCondition,
  holds,
  isKubeletRequest,
  isPending,
} from "./kubernetes";
import { shortName } from "./restart";

export type Power =
  | { readonly state: "physical" | "off" }
  /** The VM started at `since` or a moment later, in milliseconds since the epoch. */
  | { readonly state: "on"; readonly since: number };

/** A declared node, with what Proxmox and the cluster say of it. */
export interface ReturningNode extends NodeAddresses {
  readonly name: string;
  readonly power: Power;
  readonly node?: KubeNode;
}

export interface Verdict {
  readonly csr: Csr;
  /** The node that the request names, or "". */
  readonly node: string;
  /** It is absent for a request that may be approved. */
  readonly objection?: string;
}

/** A kubelet waits 15 minutes for an answer before it asks again, so two requests closer than this have two senders. */
const RIVAL_MS = 10 * 60_000;
/** A kubelet without a serving certificate asks within seconds of getting its client certificate. */
const SERVING_WAIT_MS = 5 * 60_000;

const createdAt = ({ metadata }: Csr): number => Date.parse(metadata.creationTimestamp);
const isClient = ({ spec }: Csr): boolean => spec.signerName === CLIENT_SIGNER;

/** The controller that marks a Node as lost leaves its last heartbeat, so this tells a stale Ready from a fresh one. */
export function hasReportedSince(node: KubeNode | undefined, since: number): boolean {
  const ready = findCondition(node, "Ready");
  return Date.parse(ready?.lastHeartbeatTime ?? ready?.lastTransitionTime ?? "") >= since;
}

/** The kubelets' requests, and the node that each names. */
export class Requests {
  private readonly entries;

  constructor(csrs: readonly Csr[]) {
    this.entries = csrs.filter(isKubeletRequest).map((csr) => ({ csr, request: parseRequest(csr) }));
  }

  /** Gives a verdict on each pending request. A VM may ask for `windowMinutes` after its start. */
  decide(nodes: readonly ReturningNode[], windowMinutes: number): Verdict[] {
    return this.entries
      .filter(({ csr }) => isPending(csr))
      .map(({ csr, request }) => {
        const declared = nodes.find(({ name }) => name === request?.node);
        const objection =
          objectionToForm(csr, request, declared) ?? (declared && this.objectToReturn(csr, declared, windowMinutes));
        return { csr, node: request?.node ?? "", objection };
      });
  }

  /** Without a serving certificate a node is Ready, but `oc logs`, `oc exec` and a backup fail on it. */
  awaitsServingCertificate(node: ReturningNode, now: number): boolean {
    const approved = this.listOwn(node).filter((csr) => holds(csr, "Approved"));
    const renewal = approved
      .filter(isClient)
      .toSorted((a, b) => createdAt(a) - createdAt(b))
      .at(-1);
    if (!renewal) return false;
    const approvedAt = Date.parse(findCondition(renewal, "Approved")?.lastUpdateTime ?? "") || createdAt(renewal);
    const hasServing = approved.some(
      (csr) => !isClient(csr) && csr.status?.certificate && createdAt(csr) >= createdAt(renewal),
    );
    return !hasServing && now - approvedAt < SERVING_WAIT_MS;
  }

  private listOwn(node: ReturningNode): Csr[] {
    return this.entries
      .filter(({ csr, request }) => request?.node === node.name && !objectionToForm(csr, request, node))
      .map(({ csr }) => csr);
  }

  private objectToReturn(csr: Csr, returning: ReturningNode, minutes: number): string | undefined {
    const { name, power, node } = returning;
    // Only the holder of the node's client certificate can ask for a serving one.
    if (!isClient(csr)) return node ? undefined : `the Node ${name} does not exist`;
    const byHand = `if it is that machine's, run \`oc adm certificate approve ${csr.metadata.name}\``;
    if (holds(node, "Ready")) return `${name} is Ready, so it needs no new identity`;
    if (power.state === "physical") return `${name} is a physical machine, whose start nobody here can see; ${byHand}`;
    if (power.state !== "on") return `the VM of ${name} is off`;

    const again = "if its certificate has expired, shut its VM down on Proxmox and run `okd-site start`";
    if (hasReportedSince(node, power.since))
      return `the VM of ${name} has not started since it last reported; ${again}`;
    if (createdAt(csr) < power.since) return `it was made before the VM of ${name} started`;
    if (createdAt(csr) > power.since + minutes * 60_000)
      return `it was made more than ${minutes} minutes after the VM of ${name} started; ${again}`;

    const others = this.listOwn(returning).filter(
      (other) => other !== csr && isClient(other) && createdAt(other) >= power.since && !holds(other, "Denied"),
    );
    const taken = others.find((other) => holds(other, "Approved"));
    if (taken) return `${taken.metadata.name} has been approved for this start of ${name} already`;
    const rival = others.find((other) => Math.abs(createdAt(other) - createdAt(csr)) < RIVAL_MS);
    if (rival) return `${rival.metadata.name} asks for ${name} too, and only one can be the node's; ${byHand}`;
    const isOutdated = others.some((other) => createdAt(other) > createdAt(csr));
    return isOutdated ? `${name} has asked again since` : undefined;
  }
}

/** A refresh finds a node away for one of these reasons. A physical machine counts only when its cluster is off. */
export type Absence = "cluster off" | "physical" | "off" | "returning";

/** Words what a deploy does to a cluster that is shut down. It returns undefined for a cluster that runs. */
export function describeClusterStart(away: Readonly<Record<string, unknown>>): string[] | undefined {
  if (!Object.values(away).includes("cluster off")) return undefined;
  const physical = Object.keys(away).filter((name) => away[name] === "physical");
  return [
    "Its VMs are powered on, and the deploy waits until every node is Ready.",
    "Certificates that have expired meanwhile are renewed, and the cordons that `okd-site stop` set are lifted.",
    ...(physical.length > 0 ? [`Power on the physical machines yourself: ${physical.map(shortName).join(", ")}.`] : []),
    "To keep the cluster off, do not deploy.",
  ];
}
