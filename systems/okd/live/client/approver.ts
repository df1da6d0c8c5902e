import { setTimeout as sleep } from "node:timers/promises";
import { type ExpectedNode, isTooLate, objectionTo, parseRequest } from "../../csr";
import {
  type Csr,
  type KubeNode,
  NODE_PREFIX,
  PATHS,
  SERVING_SIGNER,
  holds,
  isKubeletRequest,
  isPending,
} from "../../kubernetes";
import { isReserved } from "../../node-settings/node";
import type { KubernetesClient } from "./client";

/** A kubelet without a serving certificate asks within seconds of registering. */
const SETTLED_MS = 300_000;

/** The object's resourceVersion makes this write fail if the request has changed since it was checked. */
export function approve(client: KubernetesClient, csr: Csr): Promise<Csr> {
  const approval = { type: "Approved", status: "True", reason: "DeclaredNode", message: "Approved by cdktf-okd-site." };
  return client.request<Csr>("PUT", `${PATHS.csrs}/${csr.metadata.name}/approval`, {
    ...csr,
    apiVersion: "certificates.k8s.io/v1",
    kind: "CertificateSigningRequest",
    status: { conditions: [approval] },
  });
}

/** Approves the certificate requests of declared nodes as they appear, and remembers why others stay pending. */
export class Approver {
  private readonly seen = new Map<string, Csr>();
  private readonly objections = new Map<string, string>();
  private readonly late = new Map<string, string>();

  constructor(
    private readonly client: KubernetesClient,
    private readonly expected: ReadonlyMap<string, ExpectedNode>,
    /** This runs with a node's name before each of its requests is approved. */
    private readonly prepare?: (node: string) => Promise<void>,
  ) {}

  /** Runs until the signal is aborted. The API comes and goes during an install, so failures only pause it. */
  async watch(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        for await (const csr of this.client.watch<Csr>(PATHS.csrs, signal)) await this.consider(csr);
      } catch {
        // The next round lists the requests again.
      }
      await sleep(250, undefined, { signal }).catch(() => undefined);
    }
  }

  /** Looks at every request once more: an objection may have lapsed, or the watch may lag. */
  async sweep(): Promise<void> {
    const csrs = await this.client.list<Csr>(PATHS.csrs);
    const names = new Set(csrs.map(({ metadata }) => metadata.name));
    for (const known of [this.seen, this.objections])
      for (const name of known.keys()) if (!names.has(name)) known.delete(name);
    for (const csr of csrs) await this.consider(csr);
  }

  /** Without a serving certificate a node is Ready, but `oc logs` and `oc exec` fail on it. */
  hasServingCertificate({ metadata }: KubeNode): boolean {
    const requests = [...this.seen.values()].filter(
      (csr) =>
        csr.spec.signerName === SERVING_SIGNER &&
        csr.spec.username === NODE_PREFIX + metadata.name &&
        csr.metadata.creationTimestamp >= metadata.creationTimestamp,
    );
    // Kubernetes deletes approved requests after an hour.
    return (
      requests.some((csr) => holds(csr, "Approved")) ||
      (requests.length === 0 && Date.now() - Date.parse(metadata.creationTimestamp) > SETTLED_MS)
    );
  }

  /** Returns one line for each request that was left pending. */
  refusals(): string[] {
    return [...this.objections].map(([name, objection]) => `${name}: ${objection}.`);
  }

  /** Returns the line of a request that this node made after its window had closed, if there is one. */
  lateRequestOf(node: string): string | undefined {
    return this.late.get(node);
  }

  private async consider(csr: Csr): Promise<void> {
    if (!isKubeletRequest(csr)) return;
    const { name } = csr.metadata;
    this.seen.set(name, csr);
    if (!isPending(csr)) return void this.objections.delete(name);
    const request = parseRequest(csr);
    const expected = request && this.expected.get(request.node);
    const node = expected && (await this.client.find<KubeNode>(`${PATHS.nodes}/${request.node}`));
    const nodeExists = node !== undefined && !isReserved(node);
    const objection = objectionTo(csr, request, expected, nodeExists);
    if (objection) {
      // The watch and a sweep can hold the same request; the slower one must not report what the faster approved.
      if (isPending(this.seen.get(name) ?? csr)) this.objections.set(name, objection);
      if (request && expected && isTooLate(csr, objection, expected))
        this.late.set(request.node, `${name}: ${objection}.`);
      return;
    }
    if (request) await this.prepare?.(request.node);
    this.seen.set(name, await approve(this.client, csr));
    this.objections.delete(name);
  }
}
